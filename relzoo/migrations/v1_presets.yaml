# The presets of format version 1, with which a stored study trains its remaining runs. Never edit this file.
tuned:
  model.optimizer: adamw
  model.lr: 0.003
  model.weight_decay: 0.2
  model.schedule: linear
  model.warmup: 0.05
  model.word_dropout: 0.04
  semeval: {model.entity_dropout: 0.1}
datasets:
  files: {class: relzoo.data.Files, family: semeval}
  retacred: {class: relzoo.data.ReTacred, family: tacred}
  sample:
    class: relzoo.data.Sample
    family: semeval
    settings: {data.batch_size: 16}
  semeval: {class: relzoo.data.SemEval, family: semeval}
  tacred: {class: relzoo.data.Tacred, family: tacred}
  tacrev: {class: relzoo.data.TacRev, family: tacred}
models:
  aggcn:
    family: graph
    class: relzoo.models.AGGCN
    settings:
      model.word_dropout: 0.04
      semeval: {model.hidden_size: 360, model.ner_size: 0, model.graph_dropout: 0.3}
    tuned: {model.lr: 0.001, model.dropout: 0.3, trainer.max_epochs: 8}
    paper:
      model.freeze_vectors: false
      model.average: 0.0
      model.optimizer: sgd
      model.schedule: plateau
      model.lr: 0.7
      trainer.max_epochs: 100
      semeval: {model.lr: 0.5, model.lr_grace: 6, trainer.max_epochs: 150}
  att-blstm:
    family: recurrent
    class: relzoo.models.AttBLSTM
    tuned:
      model.lr: 0.005
      model.dropout: 0.4
      trainer.max_epochs: 20
      semeval: {model.loss: ranking}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.clip_norm: null, model.word_size: 100, model.optimizer: adadelta,
      model.lr: 1.0, model.weight_decay: 1.0e-05, data.batch_size: 10, trainer.max_epochs: 30}
  blstm:
    family: recurrent
    class: relzoo.models.BLSTM
    tuned: {model.lr: 0.0015, model.dropout: 0.4, trainer.max_epochs: 10}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.clip_norm: null, model.word_size: 100, model.optimizer: adadelta,
      model.lr: 1.0, data.batch_size: 20, trainer.max_epochs: 30}
  brnn:
    family: recurrent
    class: relzoo.models.BRNN
    tuned:
      model.hidden_size: 300
      model.dropout: 0.25
      model.lr: 0.002
      trainer.max_epochs: 20
      semeval: {model.loss: ranking}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.lr: 0.001, trainer.max_epochs: 30}
  c-aggcn:
    family: graph
    class: relzoo.models.AGGCN
    settings:
      model.word_dropout: 0.04
      model.lstm_size: 300
      semeval: {model.hidden_size: 360, model.ner_size: 0, model.graph_dropout: 0.3}
    tuned:
      model.lr: 0.001
      model.dropout: 0.3
      trainer.max_epochs: 8
      semeval: {model.hidden_size: 144, model.lstm_size: 100, model.lr: 0.002, trainer.max_epochs: 12}
    paper:
      model.freeze_vectors: false
      model.average: 0.0
      model.optimizer: sgd
      model.schedule: plateau
      model.lr: 0.7
      trainer.max_epochs: 100
      semeval: {model.lr: 0.5, model.lr_grace: 6, trainer.max_epochs: 150}
  c-gcn:
    family: graph
    class: relzoo.models.GCN
    settings:
      model.word_dropout: 0.04
      model.lstm_size: 200
      semeval: {model.lstm_size: 100, model.layers: 1}
    tuned: {model.dropout: 0.4, trainer.max_epochs: 16}
    paper:
      model.freeze_vectors: false
      model.average: 0.0
      model.optimizer: sgd
      model.schedule: plateau
      model.lr: 0.3
      trainer.max_epochs: 100
      semeval: {model.lr: 0.5, model.lr_decay: 0.95, trainer.max_epochs: 150}
  cnn:
    family: convolutional
    class: relzoo.models.CNN
    tuned:
      model.dropout: 0.3
      trainer.max_epochs: 20
      semeval: {model.loss: ranking}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.clip_norm: null, model.word_size: 50, model.lr: 0.001,
      model.weight_decay: 1.0e-05, data.batch_size: 128, trainer.max_epochs: 20}
  cr-cnn:
    family: convolutional
    class: relzoo.models.CRCNN
    tuned: {model.lr: 0.002, trainer.max_epochs: 12}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.word_size: 400, model.optimizer: sgd, model.lr: 1.0,
      model.schedule: plateau, model.lr_decay: 0.95, data.batch_size: 128, trainer.max_epochs: 100}
  entity-markers:
    family: transformer
    class: relzoo.models.EntityMarkerModel
    settings: {data.mask_entities: false}
    tuned: {data.batch_size: 32, trainer.max_epochs: 5}
    paper: {model.encoder: google-bert/bert-large-uncased, model.markers: tokens, model.freeze_pieces: false, model.optimizer: adam,
      model.lr: 3.0e-05, data.batch_size: 64, trainer.max_epochs: 5}
  entity-pair-gru:
    family: recurrent
    class: relzoo.models.EntityPairGRU
    tuned:
      model.attention_scale: 0.15
      model.pair_dropout: 0.4
      model.final_dropout: 0.4
      model.dropout: 0.5
      model.lr: 0.005
      trainer.max_epochs: 24
      semeval: {model.loss: ranking, model.position_size: 40, model.attention_scale: 0.05, model.dropout: 0.35,
        model.pair_dropout: 0.2, model.final_dropout: 0.2, model.word_dropout: 0.02, model.entity_dropout: 0.15,
        model.lr: 0.007, trainer.max_epochs: 20}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.optimizer: adadelta, model.lr: 1.0, model.weight_decay: 1.0e-05,
      model.max_norm: 3.0, model.clip_norm: null, data.batch_size: 20, trainer.max_epochs: 100}
  fcgcn:
    family: graph
    class: relzoo.models.FCGCN
    tuned:
      model.attention_scale: 0.05
      model.global_weight: 0.15
      model.dropout: 0.35
      model.rdrop: 1.0
      model.lr: 0.004
      trainer.max_epochs: 15
      semeval: {model.reverse_pairs: true, model.position_size: 50, model.dropout: 0.15, model.word_dropout: 0.02,
        model.entity_dropout: 0.05, model.label_smoothing: 0.1, model.rdrop: 0.5, model.weight_decay: 0.4, trainer.max_epochs: 10}
      files: {trainer.max_epochs: 15}
      sample: {model.word_size: 96, model.dropout: 0.2, model.lr: 0.005, trainer.max_epochs: 20}
    paper:
      model.freeze_vectors: false
      model.average: 0.0
      model.optimizer: sgd
      model.schedule: plateau
      model.lr: 1.0
      trainer.max_epochs: 100
      tacred: {model.lr: 0.5, model.lr_decay: 0.95, data.mask_entities: false}
  gcn:
    family: graph
    class: relzoo.models.GCN
    settings: {model.word_dropout: 0.04}
    tuned: {model.dropout: 0.3, trainer.max_epochs: 16}
    paper:
      model.freeze_vectors: false
      model.average: 0.0
      model.optimizer: sgd
      model.schedule: plateau
      model.lr: 0.3
      trainer.max_epochs: 100
      semeval: {model.lr: 0.5, model.lr_decay: 0.95, trainer.max_epochs: 150}
  logistic:
    family: features
    class: relzoo.models.Logistic
    settings: {model.lr: 0.005, trainer.max_epochs: 15}
    paper: {model.dropout: 0.0, model.average: 0.0}
  multi-cnn:
    family: convolutional
    class: relzoo.models.MultiCNN
    tuned:
      model.lr: 0.002
      trainer.max_epochs: 12
      semeval: {model.loss: ranking}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.clip_norm: null, model.optimizer: adadelta, model.lr: 1.0,
      model.max_norm: 3.0, model.dropout: 0.0, trainer.max_epochs: 30}
  mv-rnn:
    family: tree
    class: relzoo.models.MVRNN
    tuned: {trainer.max_epochs: 12}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.word_size: 50, model.lr: 0.001, model.dropout: 0.0,
      model.weight_decay: 0.0001, trainer.max_epochs: 30}
  pa-lstm:
    family: recurrent
    class: relzoo.models.PALSTM
    settings: {model.word_dropout: 0.04}
    tuned: {model.lr: 0.004, model.dropout: 0.3, trainer.max_epochs: 16}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.optimizer: sgd, model.schedule: plateau, model.lr: 1.0,
      model.lr_grace: 10, trainer.max_epochs: 30}
  pcnn:
    family: convolutional
    class: relzoo.models.PCNN
    tuned:
      trainer.max_epochs: 16
      semeval: {model.loss: ranking}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.clip_norm: null, model.word_size: 50, model.optimizer: adadelta,
      model.lr: 1.0, model.dropout: 0.0, trainer.max_epochs: 30}
  r-bert:
    family: transformer
    class: relzoo.models.RBERT
    settings: {data.mask_entities: false}
    tuned: {model.lr: 8.0e-05, data.batch_size: 32, trainer.max_epochs: 2}
    paper: {model.freeze_pieces: false, model.max_pieces: 128, model.optimizer: adam, model.lr: 2.0e-05, model.schedule: constant,
      model.warmup: 0.0, data.batch_size: 16, trainer.max_epochs: 5}
  sdp-lstm:
    family: tree
    class: relzoo.models.SDPLSTM
    tuned: {trainer.max_epochs: 15}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.word_size: 200, model.optimizer: sgd, model.schedule: plateau,
      model.lr: 1.0, model.lr_grace: 10, model.weight_decay: 1.0e-05, trainer.max_epochs: 30}
  svm:
    family: features
    class: relzoo.models.SVM
    settings: {model.lr: 0.005, trainer.max_epochs: 15}
    paper: {model.dropout: 0.0, model.average: 0.0}
  tree-lstm:
    family: tree
    class: relzoo.models.TreeLSTM
    settings: {model.word_dropout: 0.04}
    tuned: {trainer.max_epochs: 12}
    paper: {model.freeze_vectors: false, model.average: 0.0, model.optimizer: sgd, model.schedule: plateau, model.lr: 0.3,
      trainer.max_epochs: 30}
  typed-markers:
    family: transformer
    class: relzoo.models.EntityMarkerModel
    settings:
      model.markers: typed
      data.mask_entities: false
      data.batch_size: 32
      trainer.max_epochs: 5
      semeval: {model.markers: punctuation}
    paper: {model.encoder: FacebookAI/roberta-large, model.freeze_pieces: false, model.max_pieces: 512, model.lr: 3.0e-05,
      trainer.accumulate_grad_batches: 2}

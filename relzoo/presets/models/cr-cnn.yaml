class: relzoo.models.CRCNN
family: convolutional
summary: Convolution trained with a ranking loss
citation:
  authors: dos Santos, Xiang and Zhou
  year: 2015
  title: "Classifying Relations by Ranking with Convolutional Neural Networks"
  url: https://aclanthology.org/P15-1061
published: {semeval: 84.1}
notes: >-
  The paper trained its own 400-wide word vectors.
tuned:
  model.lr: 2.0e-3
  trainer.max_epochs: 12
  semeval:
    model.loss: soft-ranking
    model.context_words: 2
    model.dropout: 0.3
    model.word_dropout: 0.02
    model.entity_dropout: 0.05
    model.lr: 3.0e-3
    model.weight_decay: 0.4
    trainer.max_epochs: 16
  files:
    model.context_words: 0
paper:  # the paper's per-example SGD does not carry over to batches; these are a public reimplementation's
  model.freeze_vectors: false
  model.average: 0.0
  model.word_size: 400
  model.optimizer: sgd
  model.lr: 1.0
  model.schedule: plateau
  model.lr_decay: 0.95
  data.batch_size: 128
  trainer.max_epochs: 100

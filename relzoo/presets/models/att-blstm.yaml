class: relzoo.models.AttBLSTM
family: recurrent
summary: BiLSTM pooled by attention
citation:
  authors: Zhou et al.
  year: 2016
  title: "Attention-Based Bidirectional Long Short-Term Memory Networks for Relation Classification"
  url: https://aclanthology.org/P16-2034
published: {semeval: 84.0}
notes: >-
  The LSTM has no peepholes.
tuned:
  model.lr: 5.0e-3
  model.dropout: 0.4
  trainer.max_epochs: 20
  semeval:
    model.loss: soft-ranking
    model.context_words: 4
    model.reverse_pairs: true
    model.rdrop: 0.7
    model.hidden_size: 160
    model.dropout: 0.3
    model.final_dropout: 0.2
    model.lr: 7.0e-3
    model.weight_decay: 0.3
  files:
    model.context_words: 0
paper:
  model.freeze_vectors: false
  model.average: 0.0
  model.clip_norm: null
  model.word_size: 100
  model.optimizer: adadelta
  model.lr: 1.0
  model.weight_decay: 1.0e-5
  data.batch_size: 10
  trainer.max_epochs: 30

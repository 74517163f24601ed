class: relzoo.models.PALSTM
family: recurrent
summary: One-way LSTM with position-aware attention
citation:
  authors: Zhang et al.
  year: 2017
  title: "Position-aware Attention and Supervised Data Improve Slot Filling"
  url: https://aclanthology.org/D17-1004
published: {semeval: 82.7, tacred: 65.1}
notes: >-
  The SemEval score is from Zhang et al. (2018), and has not been checked against that paper.
settings:
  model.word_dropout: 0.04
tuned:
  model.lr: 4.0e-3
  model.dropout: 0.3
  trainer.max_epochs: 16
paper:
  model.reference_init: true
  model.freeze_vectors: false
  model.average: 0.0
  model.optimizer: sgd
  model.schedule: plateau
  model.lr: 1.0
  model.lr_grace: 10
  trainer.max_epochs: 30

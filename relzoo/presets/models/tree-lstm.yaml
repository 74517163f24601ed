class: relzoo.models.TreeLSTM
family: tree
summary: Child-sum Tree-LSTM over the pruned tree
citation:
  authors: Tai, Socher and Manning
  year: 2015
  title: "Improved Semantic Representations From Tree-Structured Long Short-Term Memory Networks"
  url: https://aclanthology.org/P15-1150
published: {tacred: 62.4}
notes: >-
  The score is from Zhang et al. (2018), who released no code for it; pruning, pooling and rate are
  those of their GCN.
settings:
  model.word_dropout: 0.04
tuned:
  trainer.max_epochs: 12
paper:
  model.reference_init: true
  model.freeze_vectors: false
  model.average: 0.0
  model.optimizer: sgd
  model.schedule: plateau
  model.lr: 0.3
  trainer.max_epochs: 30

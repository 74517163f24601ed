class: relzoo.models.GCN
family: graph
summary: Graph convolution over the pruned tree
citation:
  authors: Zhang, Qi and Manning
  year: 2018
  title: "Graph Convolution over Pruned Dependency Trees Improves Relation Extraction"
  url: https://aclanthology.org/D18-1244
published: {tacred: 64.0}
notes: >-
  The score has not been checked against the paper.
settings:
  model.word_dropout: 0.04
tuned:
  model.dropout: 0.3
  trainer.max_epochs: 16
paper:
  model.reference_init: true
  model.freeze_vectors: false
  model.average: 0.0
  model.optimizer: sgd
  model.schedule: plateau
  model.lr: 0.3
  trainer.max_epochs: 100
  semeval:
    model.lr: 0.5
    model.lr_decay: 0.95
    trainer.max_epochs: 150

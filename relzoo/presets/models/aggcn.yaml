class: relzoo.models.AGGCN
family: graph
summary: Densely connected graph layers over the tree and over self-attention
citation:
  authors: Guo, Zhang and Lu
  year: 2019
  title: "Attention Guided Graph Convolutional Networks for Relation Extraction"
  url: https://aclanthology.org/P19-1024
published: {tacred: 65.1}
settings:
  model.word_dropout: 0.04
  semeval:
    model.hidden_size: 360
    model.ner_size: 0
    model.graph_dropout: 0.3
tuned:
  model.lr: 1.0e-3
  model.dropout: 0.3
  trainer.max_epochs: 8
paper:
  model.reference_init: true
  model.freeze_vectors: false
  model.average: 0.0
  model.optimizer: sgd
  model.schedule: plateau
  model.lr: 0.7
  trainer.max_epochs: 100
  semeval:
    model.lr: 0.5
    model.lr_grace: 6
    trainer.max_epochs: 150

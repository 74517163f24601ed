class: relzoo.models.PCNN
family: convolutional
summary: Convolution pooled over three segments of the sentence
citation:
  authors: Zeng et al.
  year: 2015
  title: "Distant Supervision for Relation Extraction via Piecewise Convolutional Neural Networks"
  url: https://aclanthology.org/D15-1203
published: {}
notes: >-
  Applied to single sentences, without the paper's multi-instance bags.
tuned:
  trainer.max_epochs: 16
  semeval:
    model.loss: ranking
paper:
  model.freeze_vectors: false
  model.average: 0.0
  model.clip_norm: null
  model.word_size: 50
  model.optimizer: adadelta
  model.lr: 1.0
  model.dropout: 0.0
  trainer.max_epochs: 30

class: relzoo.models.MultiCNN
family: convolutional
summary: Convolutions of four window sizes
citation:
  authors: Nguyen and Grishman
  year: 2015
  title: "Relation Extraction: Perspective from Convolutional Neural Networks"
  url: https://aclanthology.org/W15-1506
published: {semeval: 82.8, tacred: 61.2}
notes: >-
  The TACRED score is from Zhang et al. (2017); without position features it is 58.3. Only that last
  figure has been checked against a paper.
tuned:
  model.lr: 2.0e-3
  trainer.max_epochs: 12
  semeval:
    model.loss: soft-ranking
    model.context_words: 2
    model.reverse_pairs: true
    model.rdrop: 0.7
    model.dropout: 0.25
    model.final_dropout: 0.25
    model.weight_decay: 0.3
    trainer.max_epochs: 10
  files:
    model.context_words: 0
paper:
  model.freeze_vectors: false
  model.average: 0.0
  model.clip_norm: null
  model.optimizer: adadelta
  model.lr: 1.0
  model.max_norm: 3.0
  model.dropout: 0.0
  trainer.max_epochs: 30

class: relzoo.models.CNN
family: convolutional
summary: Convolution over words and position features, with the entities' vectors
citation:
  authors: Zeng et al.
  year: 2014
  title: "Relation Classification via Convolutional Deep Neural Network"
  url: https://aclanthology.org/C14-1220
published: {semeval: 82.7}
notes: >-
  The paper scores 78.9 with no lexical features at all.
settings:
  model.wordnet_size: 60
tuned:
  model.dropout: 0.3
  trainer.max_epochs: 20
  semeval:
    model.loss: ranking
paper:  # the paper's per-example SGD does not carry over to batches; these are a public reimplementation's
  model.freeze_vectors: false
  model.average: 0.0
  model.clip_norm: null
  model.word_size: 50
  model.lr: 1.0e-3
  model.weight_decay: 1.0e-5
  data.batch_size: 128
  trainer.max_epochs: 20

class: relzoo.models.BLSTM
family: recurrent
summary: BiLSTM over words, tags and dependency features
citation:
  authors: Zhang et al.
  year: 2015
  title: "Bidirectional Long Short-Term Memory Networks for Relation Classification"
  url: https://aclanthology.org/Y15-1009
published: {semeval: 84.3}
notes: >-
  NER tags come only from files that contain them. The paper scores
  82.7 with words alone.
settings:
  model.wordnet_size: 20
tuned:
  model.lr: 1.5e-3
  model.dropout: 0.4
  trainer.max_epochs: 10
paper:
  model.freeze_vectors: false
  model.average: 0.0
  model.clip_norm: null
  model.word_size: 100
  model.optimizer: adadelta
  model.lr: 1.0
  data.batch_size: 20
  trainer.max_epochs: 30

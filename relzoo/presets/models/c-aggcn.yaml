class: relzoo.models.AGGCN
family: graph
summary: BiLSTM, then AGGCN
citation:
  authors: Guo, Zhang and Lu
  year: 2019
  title: "Attention Guided Graph Convolutional Networks for Relation Extraction"
  url: https://aclanthology.org/P19-1024
published: {semeval: 85.7, tacred: 69.0}
notes: >-
  The authors' SemEval code scores ten undirected labels, so 85.7 is not the official metric. Five
  TACRED runs of their code average 68.2.
settings:
  model.word_dropout: 0.04
  model.lstm_size: 300
  semeval:
    model.hidden_size: 360
    model.ner_size: 0
    model.graph_dropout: 0.3
tuned:
  model.lr: 1.0e-3
  model.dropout: 0.3
  trainer.max_epochs: 8
  semeval:  # as good on validation data as the paper's sizes, and over twice as fast
    model.hidden_size: 144
    model.lstm_size: 100
    model.lr: 2.0e-3
    trainer.max_epochs: 12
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

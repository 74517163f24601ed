class: relzoo.models.BRNN
family: recurrent
summary: Plain bidirectional RNN with max pooling
citation:
  authors: Zhang and Wang
  year: 2015
  title: "Relation Classification via Recurrent Neural Network"
  url: https://arxiv.org/abs/1508.01006
published: {semeval: 82.5}
notes: >-
  The paper used word2vec vectors.
tuned:
  model.hidden_size: 300
  model.dropout: 0.25
  model.lr: 2.0e-3
  trainer.max_epochs: 20
  semeval:
    model.loss: ranking
paper:  # the paper's per-example SGD does not carry over to batches
  model.freeze_vectors: false
  model.average: 0.0
  model.lr: 1.0e-3
  trainer.max_epochs: 30

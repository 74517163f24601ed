class: relzoo.models.Logistic
family: features
summary: Logistic regression over hashed features
citation:
  authors: Zhang et al.
  year: 2017
  title: "Position-aware Attention and Supervised Data Improve Slot Filling"
  url: https://aclanthology.org/D17-1004
published: {tacred: 59.4}
notes: >-
  Logistic-regression-style. The features of svm, with bigrams and types, stand in for the original's,
  so the score is context only.
settings:
  model.lr: 5.0e-3
  trainer.max_epochs: 15
tuned:
  files:
    auto_epochs.min_steps: 600
    auto_epochs.max_steps: 6000
paper:  # the loss and the L2 penalty alone
  model.dropout: 0.0
  model.average: 0.0

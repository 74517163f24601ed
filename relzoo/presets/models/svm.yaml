class: relzoo.models.SVM
family: features
summary: Linear model over hashed features, with a hinge loss
citation:
  authors: Rink and Harabagiu
  year: 2010
  title: "UTD: Classifying Semantic Relations by Combining Lexical and Semantic Resources"
  url: https://aclanthology.org/S10-1057
published: {semeval: 82.2}
notes: >-
  SVM-style. The entities' word vectors replace FrameNet and the paper's other
  resources, so the score is context only.
settings:
  model.wordnet_size: 60
  model.lr: 5.0e-3
  trainer.max_epochs: 15
tuned:
  files:
    auto_epochs.min_steps: 600
    auto_epochs.max_steps: 6000
paper:  # the loss and the L2 penalty alone
  model.dropout: 0.0
  model.average: 0.0

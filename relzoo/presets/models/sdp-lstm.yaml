class: relzoo.models.SDPLSTM
family: tree
summary: LSTMs along the shortest dependency path
citation:
  authors: Xu et al.
  year: 2015
  title: "Classifying Relations via Long Short Term Memory Networks along Shortest Dependency Paths"
  url: https://aclanthology.org/D15-1206
published: {semeval: 83.7, tacred: 58.7}
notes: >-
  POS tags are the parser's own, not coarse ones. The paper
  scores 82.4 with words alone. The TACRED score is from Zhang et al. (2017).
settings:
  model.wordnet_size: 50
tuned:
  trainer.max_epochs: 15
paper:  # the paper gives no schedule; this is PA-LSTM's
  model.freeze_vectors: false
  model.average: 0.0
  model.word_size: 200
  model.optimizer: sgd
  model.schedule: plateau
  model.lr: 1.0
  model.lr_grace: 10
  model.weight_decay: 1.0e-5
  trainer.max_epochs: 30

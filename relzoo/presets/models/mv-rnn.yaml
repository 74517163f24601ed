class: relzoo.models.MVRNN
family: tree
summary: Matrix-vector recursive network
citation:
  authors: Socher et al.
  year: 2012
  title: "Semantic Compositionality through Recursive Matrix-Vector Spaces"
  url: https://aclanthology.org/D12-1110
published: {semeval: 79.1}
notes: >-
  MV-RNN-style. A binarised dependency subtree replaces the constituency tree, so the score is
  context only. The paper scores 79.1 with no features, and 82.4 with POS, NER and WordNet.
settings:
  model.wordnet_size: 60
tuned:
  trainer.max_epochs: 12
  semeval:
    model.prune: 0
    model.dropout: 0.2
paper:  # Adam stands in for the paper's L-BFGS
  model.freeze_vectors: false
  model.average: 0.0
  model.word_size: 50
  model.lr: 1.0e-3
  model.dropout: 0.0
  model.weight_decay: 1.0e-4
  trainer.max_epochs: 30

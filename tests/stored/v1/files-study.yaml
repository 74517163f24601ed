preset: cnn/files
seeds: 1
settings:
  data.train: inputs/brat
  data.test: inputs/abstracts.jsonl
  data.val_share: 0.2
  model.vectors: random
  model.word_size: 4
  model.filters: 4
  model.hidden_size: 4
  trainer.max_epochs: 2
  trainer.precision: 32-true
variants:
  full: {}

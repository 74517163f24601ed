preset: cnn/sample
seeds: 2
settings:
  model.word_size: 8
  model.filters: 8
  model.hidden_size: 8
  model.lr: 0.05
  trainer.max_epochs: 3
  trainer.precision: 32-true
variants:
  full: {}
  no-lexical: {model.lexical: false}

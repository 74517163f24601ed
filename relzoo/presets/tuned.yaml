# The settings that all tuned recipes start from, except those of transformers and linear models.
model.optimizer: adamw
model.lr: 3.0e-3
model.weight_decay: 0.2
model.schedule: linear
model.warmup: 0.05
model.word_dropout: 0.04
semeval:  # on TACRED the entities are masks, which must stay
  model.entity_dropout: 0.1
files:
  data.batch_size: 32
  auto_epochs.min_steps: 600
  auto_epochs.max_steps: 6000

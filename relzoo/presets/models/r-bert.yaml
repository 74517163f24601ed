class: relzoo.models.RBERT
family: transformer
summary: BERT's first token and the mean of each marked entity
citation:
  authors: Wu and He
  year: 2019
  title: "Enriching Pre-trained Language Model with Entity Information for Relation Classification"
  url: https://arxiv.org/abs/1905.08284
published: {semeval: 89.25}
settings:
  data.mask_entities: false
tuned:
  model.lr: 8.0e-5
  data.batch_size: 32
  trainer.max_epochs: 2
  semeval:  # the settings that were chosen for fcgcn-roberta's encoder
    model.context_words: 5
    model.lr: 5.0e-5
    trainer.max_epochs: 5
  files:
    model.context_words: 0
    model.lr: 8.0e-5
    trainer.max_epochs: 2
    auto_epochs.min_steps: 300
    auto_epochs.max_steps: 6000
paper:
  model.freeze_pieces: false
  model.max_pieces: 128
  model.optimizer: adam
  model.lr: 2.0e-5
  model.schedule: constant
  model.warmup: 0.0
  data.batch_size: 16
  trainer.max_epochs: 5

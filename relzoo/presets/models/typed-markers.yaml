class: relzoo.models.EntityMarkerModel
family: transformer
summary: Entity markers that spell out each entity's type
citation:
  authors: Zhou and Chen
  year: 2021
  title: "An Improved Baseline for Sentence-level Relation Extraction"
  url: https://arxiv.org/abs/2102.01373
published: {tacred: 74.6, tacrev: 83.2, retacred: 91.1}
notes: >-
  The scores are RoBERTa-large's; the one on TACREV has not been checked against the paper. On
  data without entity types the markers are plain punctuation.
settings:
  model.markers: typed
  data.mask_entities: false
  data.batch_size: 32
  trainer.max_epochs: 5
  semeval:  # it has no entity types
    model.markers: punctuation
  files:
    model.markers: auto
tuned:
  files:
    auto_epochs.min_steps: 300
    auto_epochs.max_steps: 6000
paper:
  model.encoder: FacebookAI/roberta-large
  model.freeze_pieces: false
  model.max_pieces: 512
  model.lr: 3.0e-5
  trainer.accumulate_grad_batches: 2

class: relzoo.models.SpanPair
family: transformer
summary: Finds the entities and classifies all their pairs in one pass
citation:
  authors: Eberts and Ulges
  year: 2020
  title: "Span-based Joint Entity and Relation Extraction with Transformer Pre-training"
  url: https://arxiv.org/abs/1909.07755
published: {}
notes: >-
  It follows SpERT, and adds entity types, distances and attention to each pair. SpERT's published
  strict end-to-end F1 on CoNLL04 is 71.5.
settings:
  data.mask_entities: false
  data.batch_size: 8
  data.eval_batch_size: 32
tuned:
  model.lr: 2.0e-3
  model.weight_decay: 0.01
  model.word_masking: 0.05
  model.entity_masking: 0.1
  model.boundary_smoothing: 0.1
  model.wrong_span_weight: 0.5
  trainer.max_epochs: 12
  auto_epochs.min_steps: 600
  auto_epochs.max_steps: 4000
  conll04:
    model.max_width: 10
  scierc:
    model.max_width: 10
paper:
  model.encoder: google-bert/bert-base-cased
  model.freeze_pieces: false
  model.lr: 5.0e-5
  model.encoder_lr: 5.0e-5
  model.weight_decay: 0.01
  model.max_width: 10
  model.heads: 0
  data.batch_size: 2
  trainer.max_epochs: 20

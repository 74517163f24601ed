class: relzoo.models.FCGCN
family: graph
summary: Graph convolution with global entity nodes and attention-weighted messages
citation:
  authors: Long et al.
  year: 2021
  title: "Entity-Centric Fully Connected GCN for Relation Classification"
  url: https://doi.org/10.3390/app11041377
published: {semeval: 86.0, tacred: 67.1}
notes: >-
  No public code or reproduction confirms the published scores. The TACRED score is with entities
  unmasked.
tuned:
  model.attention_scale: 0.05
  model.global_weight: 0.15
  model.dropout: 0.35
  model.rdrop: 1.0
  model.lr: 4.0e-3
  trainer.max_epochs: 15
  semeval:
    model.reverse_pairs: true
    model.position_size: 50
    model.dropout: 0.15
    model.word_dropout: 0.02
    model.entity_dropout: 0.05
    model.label_smoothing: 0.1
    model.rdrop: 0.5
    model.weight_decay: 0.4
    trainer.max_epochs: 10
  sample:  # few sentences, and random vectors
    model.word_size: 96
    model.dropout: 0.2
    model.lr: 5.0e-3
    trainer.max_epochs: 20
paper:
  model.freeze_vectors: false
  model.average: 0.0
  model.optimizer: sgd
  model.schedule: plateau
  model.lr: 1.0
  trainer.max_epochs: 100
  tacred:
    model.lr: 0.5
    model.lr_decay: 0.95
    data.mask_entities: false

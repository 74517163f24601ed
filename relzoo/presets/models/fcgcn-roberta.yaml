class: relzoo.models.FCGCN
family: transformer
summary: The layers of fcgcn-plus, over RoBERTa-base in place of word vectors
citation:
  authors: Long et al.
  year: 2021
  title: "Entity-Centric Fully Connected GCN for Relation Classification"
  url: https://doi.org/10.3390/app11041377
published: {}
notes: >-
  This goes beyond the paper's model, which is `fcgcn`. No paper has its settings, so both recipes have the same ones.
settings:
  model.encoder: FacebookAI/roberta-base
  model.skip_connections: true
  model.pos_size: 30
  model.deprel_size: 30
  model.path_size: 20
  model.wordnet_size: 60
  model.position_size: 25
  model.attention: false
  model.attention_scale: 0.05
  model.global_weight: 0.15
  model.difference_loss: 0.0
  model.layers: 1
  model.lstm_size: 160
  model.hidden_size: 320
  model.dropout: 0.1
  model.final_dropout: 0.1
  model.optimizer: adamw
  model.lr: 1.0e-3
  model.encoder_lr: 5.0e-5
  model.weight_decay: 0.1
  model.clip_norm: 1.0
  model.schedule: linear
  model.warmup: 0.1
  model.average: 0.0
  data.mask_entities: false
  data.batch_size: 32
  trainer.max_epochs: 5
  semeval:
    model.loss: soft-ranking
    model.context_words: 5
  files:
    model.context_words: 0
    auto_epochs.min_steps: 600
    auto_epochs.max_steps: 6000
tuned: {}
paper: {}

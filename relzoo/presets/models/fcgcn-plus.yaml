class: relzoo.models.FCGCN
family: graph
summary: FCGCN with skip connections, tag and path embeddings, and WordNet
citation:
  authors: Long et al.
  year: 2021
  title: "Entity-Centric Fully Connected GCN for Relation Classification"
  url: https://doi.org/10.3390/app11041377
published: {}
notes: >-
  This goes beyond the paper's model, which is `fcgcn`.
settings:
  model.skip_connections: true
  model.pos_size: 30
  model.deprel_size: 30
  model.path_size: 20
  model.wordnet_size: 60
  model.attention_scale: 0.05
  model.global_weight: 0.15
tuned:
  model.attention: false  # the block nearly doubles the training time, and a wider BiLSTM gains more
  model.difference_loss: 0.0
  model.layers: 1
  model.lstm_size: 160
  model.hidden_size: 320
  model.dropout: 0.33
  model.final_dropout: 0.3
  model.rdrop: 0.5
  model.lr: 4.0e-3
  trainer.max_epochs: 12
  semeval:
    model.loss: soft-ranking
    model.reverse_pairs: true
    model.position_size: 25
    model.word_dropout: 0.02
    model.entity_dropout: 0.05
    model.weight_decay: 0.4
paper:
  model.freeze_vectors: false
  model.average: 0.0
  model.optimizer: sgd
  model.schedule: plateau
  model.lr: 1.0
  trainer.max_epochs: 100

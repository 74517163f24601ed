class: relzoo.models.EntityPairGRU
family: recurrent
summary: Bi-GRU whose attention is steered by the entity pair
citation:
  authors: Qin, Xu and Guo
  year: 2017
  title: "Providing Definitive Learning Direction for Relation Classification System"
  url: https://doi.org/10.1155/2017/3924641
published: {semeval: 84.7}
notes: >-
  The paper used GoogleNews word2vec vectors.
tuned:
  model.attention_scale: 0.15
  model.pair_dropout: 0.4
  model.final_dropout: 0.4
  model.dropout: 0.5
  model.lr: 5.0e-3
  trainer.max_epochs: 24
  semeval:
    model.loss: ranking
    model.position_size: 40
    model.attention_scale: 0.05
    model.dropout: 0.35
    model.pair_dropout: 0.2
    model.final_dropout: 0.2
    model.word_dropout: 0.02
    model.entity_dropout: 0.15
    model.lr: 7.0e-3
    trainer.max_epochs: 20
paper:
  model.freeze_vectors: false
  model.average: 0.0
  model.optimizer: adadelta
  model.lr: 1.0  # printed as 10, which is very likely a lost decimal point
  model.weight_decay: 1.0e-5  # the paper gives no value
  model.max_norm: 3.0
  model.clip_norm: null
  data.batch_size: 20
  trainer.max_epochs: 100

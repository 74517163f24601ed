description: >-
  Four ways to steer a Bi-GRU by the entity pair, from Table 2 of Qin, Xu and Guo (2017), and two
  controls that do without the pair.
preset: entity-pair-gru
variants:
  eatt-sum: {model.variant: eatt-sum}
  eatt-max: {model.variant: eatt-max}
  in-concat: {model.variant: in-concat}
  out-concat: {model.variant: out-concat}
  plain-attention: {model.variant: att}
  plain-max-pooling: {model.variant: max}

description: >-
  What each part of FCGCN is worth: Table 4 of Long et al. (2021), and the two parts that it leaves
  untested, the global nodes and the entity-difference loss.
preset: fcgcn
settings:
  data.mask_entities: false  # as in the paper, on TACRED too
variants:
  full: {}
  no-pruning: {model.prune: null}
  no-bilstm: {model.lstm_size: 0}
  no-attention: {model.attention: false}
  masked-entities: {data.mask_entities: true}
  no-global-nodes: {model.global_nodes: false}
  no-difference-loss: {model.difference_loss: 0.0}

description: >-
  What each addition of fcgcn-plus contributes, and whether the graph layers are still needed.
preset: fcgcn-plus
variants:
  full: {}
  no-skip-connections: {model.skip_connections: false}
  no-tags: {model.pos_size: 0, model.deprel_size: 0}
  no-path-distances: {model.path_size: 0}
  no-wordnet: {model.wordnet_size: 0}
  no-graph-layers: {model.layers: 0}

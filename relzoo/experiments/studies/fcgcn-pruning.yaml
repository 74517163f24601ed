description: >-
  How far from the path between the entities FCGCN should keep the tree: Figure 3 of Long et al. (2021).
preset: fcgcn
settings:
  data.mask_entities: false
variants:
  K=0: {model.prune: 0}
  K=1: {model.prune: 1}
  K=2: {model.prune: 2}
  whole-tree: {model.prune: null}
base: K=1

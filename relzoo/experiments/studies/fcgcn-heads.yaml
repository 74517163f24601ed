description: >-
  The number of attention heads in FCGCN: Figure 5a of Long et al. (2021).
preset: fcgcn
settings:
  data.mask_entities: false
grid:
  model.heads: [1, 2, 3, 4, 5, 6]
base: heads=3

description: >-
  The number of graph layers in FCGCN: Figure 5b of Long et al. (2021).
preset: fcgcn
settings:
  data.mask_entities: false
grid:
  model.layers: [1, 2, 3, 4, 5]
base: layers=2

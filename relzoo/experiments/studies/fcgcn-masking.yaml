description: >-
  How much FCGCN gains from seeing the entities' words: Figure 4 of Long et al. (2021).
preset: fcgcn
variants:
  unmasked: {data.mask_entities: false}
  masked: {data.mask_entities: true}

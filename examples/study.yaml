# relzoo ablate examples/study.yaml --out runs/losses
description: Does the ranking loss help a CNN, and does the answer depend on dropout?
preset: cnn/sample
seeds: 3
settings:
  trainer.max_epochs: 10
variants:
  softmax: {model.loss: cross-entropy}
  ranking: {model.loss: ranking}
grid:
  model.dropout: [0.5, 0.2]

# A W&B sweep. `wandb sweep --project PROJECT examples/sweep.yaml` prints the `wandb agent` command to run.
program: relzoo
method: bayes
run_cap: 30
metric:
  name: best_val_f1
  goal: maximize
parameters:
  model.lr: {distribution: log_uniform_values, min: 0.0003, max: 0.01}
  model.dropout: {min: 0.2, max: 0.7}
  model.layers: {values: [1, 2, 3]}
command:
  - ${env}
  - ${program}
  - fit
  - --preset=fcgcn/semeval
  - --wandb=relzoo  # the sweep's own project takes the place of this one
  - ${args}

# The AIMS South Africa study's own recipe (2025), to compare with south-africa-hres
#
# Its loss is in physical units, in which humidity counts for nothing: see docs/regional.md. The
# study names no training years. Relative paths start from this file's folder.
output_dir: runs/south-africa-study
seed: 0
model:
  preset: small
data:
  source: weatherbench2-hres
  files: [data/south-africa-hres/*.nc]
  region: {north: -22, south: -37.75, west: 15.25, east: 35}
lora: {rank: 16, alpha: 4, targets: [all-linear], init_bound: 0.25}
train:
  period: [2019-01-01, 2020-12-31]
  validation: [2021-01-01, 2021-12-31]
  rollout_steps: 8
  rollout_schedule: []        # the full length from the first step
  loss_steps: last            # at 48 hours only
  loss_units: physical
  batch_size: 8
  epochs: 10
  hours: 8                    # the study took 8 hours an epoch: `null` lifts the cap
  learning_rate: 1.0e-4       # plain Adam, times 0.95 each epoch
  decay_per_epoch: 0.95
  warmup_steps: 0
  weight_decay: 0
  clip_norm: 0
forecast:
  period: [2022-01-01, 2022-12-31]
  steps: 8

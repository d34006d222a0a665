# The small model, tuned for Kenya within a ring of boundary cells, on ERA5
#
# The ring is driven by the analyses here, so the forecasts are hindcasts. For a real forecast, see
# docs/regional.md. Relative paths start from this file's folder.
output_dir: runs/kenya-nested
seed: 0
model:
  preset: small
data:
  source: cds                 # `australis download` needs your key in ~/.cdsapirc
  files: [data/kenya-nested/*.nc]
  region: kenya
  variables: [2t, 10u, 10v, msl, tp, z, u, v, t, q]
boundary:
  width: 8                    # 2 degrees, outside the region
  driver: analysis
lora:
  rank: 16
  alpha: 4
  targets: [attention, mlp]
  trained: [decoder.*_heads.*]
train:
  period: [2019-01-01, 2020-12-31]
  validation: [2021-01-01, 2021-12-31]
  rollout_steps: 8            # 48 hours
  batch_size: 8
  epochs: 10
  hours: 8                    # one night: the run is shortened to fit
ensemble:
  members: 8                  # for the chance of rain; 1 gives a single forecast
forecast:
  start_hours: [0]            # one start a day, so that a year is scored in a night
  period: [2022-01-01, 2022-12-21]
  steps: 20                   # 5 days

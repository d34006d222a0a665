# The small model, tuned for South Africa on HRES T0 from WeatherBench 2, as in the study
#
# The box and the test year are those of the AIMS South Africa study (2025), which names no
# training years. Relative paths start from this file's folder.
output_dir: runs/south-africa-hres
seed: 0
model:
  preset: small
data:
  source: weatherbench2-hres  # needs no account, but tens of gigabytes of traffic a year of data
  files: [data/south-africa-hres/*.nc]
  region: {north: -22, south: -37.75, west: 15.25, east: 35}
lora: {rank: 16, alpha: 4, targets: [attention, mlp]}
train:
  period: [2019-01-01, 2020-12-31]
  validation: [2021-01-01, 2021-12-31]
  rollout_steps: 8            # 48 hours
  batch_size: 8
  epochs: 10
  hours: 8                    # one night: the run is shortened to fit
forecast:
  period: [2022-01-01, 2022-12-31]
  steps: 8

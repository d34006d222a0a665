# Scores the pretrained model over South Africa, the USA and Europe
#
# A figure of the AIMS South Africa study (2025). It needs no training.
output_dir: runs/study-pretrained-regions
model:
  preset: small
data:
  source: weatherbench2-hres  # needs no account, but tens of gigabytes of traffic a year of data
  files: [data/south-africa-hres/*.nc]
  region: south-africa
forecast:
  period: [2022-01-01, 2022-12-31]
  steps: 8
  adapter: none
score:
  models: [pretrained]
  baselines: []
  regions:                    # each runs as its own crop
    - south-africa
    - {name: usa, files: [data/usa-hres/*.nc]}
    - {name: europe, files: [data/europe-hres/*.nc]}

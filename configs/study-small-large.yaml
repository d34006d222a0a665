# Scores the fine-tuned small model against the pretrained large one
#
# A figure of the AIMS South Africa study (2025). Keep it beside south-africa-hres.yaml, whose
# data and adapter it uses, and train that first.
output_dir: runs/study-small-large
model:
  preset: small
data:
  source: weatherbench2-hres  # needs no account, but tens of gigabytes of traffic a year of data
  files: [data/south-africa-hres/*.nc]
  region: south-africa
forecast:
  period: [2022-01-01, 2022-12-31]
  steps: 8
  adapter: runs/south-africa-hres/adapter
score:
  models: [finetuned]
  baselines: [large]          # a download of 5 GB

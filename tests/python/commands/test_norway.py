"""The full-size small model, with random weights, on real ERA5."""

import os

import pytest
import xarray as xr

from .program import australis, read_rows

CONFIG = """
model: {{preset: small, checkpoint: random}}
data:
  files: ["{data}/era5-norway/*.nc"]
  levels: [700, 850, 925, 1000]
train:
  period: [2025-06-01, 2025-06-05]
  validation: [2025-06-06, 2025-06-06]
  rollout_steps: 2
  batch_size: 1
  max_steps: 12
forecast:
  period: [2025-06-07T00, 2025-06-07T06]
  steps: 2
  check: false
"""


def test_trains_forecasts_and_scores(tmp_path):
    data = os.environ.get("AUSTRALIS_TEST_DATA") or pytest.skip("AUSTRALIS_TEST_DATA is not set")
    config = tmp_path / "norway.yaml"
    config.write_text(CONFIG.format(data=data))
    for command in ["train", "forecast", "score"]:
        australis(command, config)
    out = tmp_path / "runs" / "norway"

    before, after = (float(row["loss"]) for row in read_rows(out / "validation.csv"))
    assert after < before
    with xr.open_dataset(out / "forecasts" / "2025-06-07T06.nc") as forecast:
        assert forecast.t.shape == (2, 4, 60, 60)
        assert all(field.notnull().all() for field in forecast.values())
    rows = [row for row in read_rows(out / "scores.csv") if row["metric"] == "rmse"]
    assert {row["model"] for row in rows} == {
        "finetuned",
        "pretrained",
        "persistence",
        "yesterday",
        "climatology",
    }
    assert {row["starts"] for row in rows} == {"2"}

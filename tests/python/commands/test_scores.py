"""`australis score` on real ERA5, against xarray working from the forecast files."""

import os
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import fft, stats

from .program import australis, read_rows

CONFIG = """
model: {{preset: tiny, checkpoint: random}}
data:
  files: ["{data}/*.nc"]
  levels: [700, 850]
  region: {{north: 68, south: 57.5, west: 6, east: 15.25}}
train: {{period: [2025-06-01, 2025-06-03], rollout_steps: 1, batch_size: 1, max_steps: 4}}
forecast: {{period: [2025-06-04, 2025-06-06], steps: 3, check: false}}
score:
  models: [finetuned, {{name: files, files: [base/forecasts/*.nc]}}]
  baselines: [pretrained, persistence, yesterday, climatology]
"""
NAMES = {"t2m": "2t", "u10": "10u", "v10": "10v"}
SPACE = ["latitude", "longitude"]
STARTS = np.datetime64("2025-06-04T00", "ns") + np.arange(12) * np.timedelta64(6, "h")
LEADS = [6, 12, 18]


def crop(data):
    data = data.sel(latitude=slice(68, 57.5), longitude=slice(6, 15.25), level=[700, 850])
    return data.reset_coords(drop=True).rename(NAMES).astype(float)


@pytest.fixture(scope="module")
def data():
    root = os.environ.get("AUSTRALIS_TEST_DATA") or pytest.skip("AUSTRALIS_TEST_DATA is not set")
    return Path(root) / "era5-norway"


@pytest.fixture(scope="module")
def config(data, tmp_path_factory):
    config = tmp_path_factory.mktemp("scores") / "norway.yaml"
    config.write_text(CONFIG.format(data=data) + "output_dir: tuned")
    australis("train", config)
    australis("forecast", config)
    australis("forecast", config, "forecast.adapter=none", f"output_dir={config.parent}/base")
    australis("score", config)
    return config


@pytest.fixture(scope="module")
def fields(data, config):
    """Each model's forecasts, and the truth, by start and lead."""
    surface = xr.load_dataset(data / "single_levels.nc")[[*NAMES, "msl"]]
    upper = xr.load_dataset(data / "pressure_levels.nc")[list("zuvtq")]
    era5 = crop(xr.merge([surface, upper], compat="override").rename(pressure_level="level"))
    lead = xr.DataArray(LEADS, coords={"lead": LEADS}) * np.timedelta64(1, "h")
    valid = xr.DataArray(STARTS, dims="start") + lead

    def analyses(times):
        return era5.sel(valid_time=times).drop_vars("valid_time")

    def files(folder):
        paths = sorted((config.parent / folder / "forecasts").glob("*.nc"))
        runs = [crop(xr.load_dataset(path)).assign_coords(time=LEADS) for path in paths]
        return xr.concat(runs, "start").rename(time="lead")

    climate = (
        era5.sel(valid_time=slice("2025-06-01", "2025-06-03")).groupby("valid_time.hour").mean()
    )
    return {
        "truth": analyses(valid),
        "finetuned": files("tuned"),
        "pretrained": files("base"),
        "files": files("base"),
        "persistence": analyses(valid - lead),
        "yesterday": analyses(valid - np.timedelta64(24, "h")),
        "climatology": climate.sel(hour=valid.dt.hour).drop_vars("hour"),
    }


def area_mean(data):
    return data.weighted(np.cos(np.deg2rad(data.latitude))).mean(SPACE)


def expected_metrics(forecast, truth, climate):
    def mean(data):
        return area_mean(data).mean("start")

    def spread(data):
        return np.sqrt(mean((data - area_mean(data)) ** 2))

    error, ours, theirs = forecast - truth, forecast - climate, truth - climate
    mse = mean(error**2)
    return {
        "rmse": np.sqrt(mse),
        "mae": mean(abs(error)),
        "bias": mean(error),
        "vector_rmse": {u: np.sqrt(mse[u] + mse[v]) for u, v in [("10u", "10v"), ("u", "v")]},
        "acc": mean(ours * theirs) / np.sqrt(mean(ours**2) * mean(theirs**2)),
        "activity": spread(ours) / spread(theirs),
    }


def pick(data, row):
    field = data[row["variable"]].sel(lead=int(row["lead_hours"]))
    return (field.sel(level=int(row["level"])) if row["level"] else field).values


def test_every_score_matches_xarray(config, fields):
    rows = read_rows(config.parent / "tuned" / "scores.csv")
    assert ",".join(rows[0]) == "region,model,variable,level,lead_hours,metric,value,starts,note"
    assert {row["note"] for row in rows} == {"", "files has random base weights"}
    # 14 fields by 5 metrics, and 3 winds. The climatology has no anomaly to correlate.
    assert len(rows) == len(LEADS) * (6 * (14 * 5 + 3) - 14)
    expected = {
        model: expected_metrics(fields[model], fields["truth"], fields["climatology"])
        for model in {row["model"] for row in rows}
    }
    for row in rows:
        metrics = expected[row["model"]]
        scale = 1 if row["metric"] in ("acc", "activity") else pick(metrics["rmse"], row)
        value = pick(metrics[row["metric"]], row)
        assert float(row["value"]) == pytest.approx(value, rel=1e-4, abs=1e-4 * scale), row
        assert row["starts"] == "12"


def test_intervals_match_scipy(config, fields):
    first, second = (
        area_mean((fields[model] - fields["truth"]) ** 2) for model in ["finetuned", "persistence"]
    )
    rows = read_rows(config.parent / "tuned" / "differences.csv")
    rows = [row for row in rows if (row["reference"], row["metric"]) == ("persistence", "rmse")]
    assert len(rows) == 14 * len(LEADS)
    for row in rows:
        a, b = pick(first, row), pick(second, row)
        series = a / (2 * np.sqrt(a.mean())) - b / (2 * np.sqrt(b.mean()))
        cosines = fft.dct(series, norm="ortho")[1:4]
        margin = stats.t.ppf(0.975, 3) * np.sqrt(np.mean(cosines**2) / len(series))
        assert float(row["high"]) - float(row["low"]) == pytest.approx(2 * margin, rel=1e-2), row


def test_a_rerun_reuses_what_it_can(config):
    before = (config.parent / "tuned" / "scores.csv").read_text()
    assert "Reused the sums of 60 forecasts" in australis("score", config).stderr
    assert (config.parent / "tuned" / "scores.csv").read_text() == before


def rescore(config, out, *overrides):
    adapter = f"forecast.adapter={config.parent}/tuned/adapter"
    result = australis(
        "score", config, adapter, f"output_dir={out}", "score.models=finetuned", *overrides
    )
    return result.stdout, read_rows(out / "scores.csv")


def test_each_region_is_its_own_crop(config, tmp_path):
    south = "{north: 60, south: 56.25, west: 8, east: 11.75}"
    north = "{north: 70, south: 66.25, west: 10, east: 15.75}"
    regions = f"[{{name: north, region: {north}}}, {{name: south, region: {south}}}]"
    models = "score.baselines=[{name: base, preset: tiny, checkpoint: random}]"
    _, both = rescore(config, tmp_path / "both", models, f"score.regions={regions}")
    _, alone = rescore(config, tmp_path / "alone", models, f"data.region={south}")
    assert {row["model"] for row in both} == {"finetuned", "base"}
    assert [row["value"] for row in both if row["region"] == "south"] == [
        row["value"] for row in alone
    ]
    assert "south against north" in (tmp_path / "both" / "scorecard.html").read_text()


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("forecast.period=[2025-06-03, 2025-06-04]", "training dates in 4 starts"),
        ("boundary.width=4", "future analyses"),
    ],
)
def test_flattering_scores_say_so_everywhere(config, tmp_path, override, words):
    output, rows = rescore(config, tmp_path, "score.baselines=persistence", override)
    assert words in output
    assert words in (tmp_path / "scorecard.html").read_text()
    assert all((words in row["note"]) == (row["model"] == "finetuned") for row in rows)
    assert all(words in row["note"] for row in read_rows(tmp_path / "differences.csv"))


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("score.models=[persistance]", "persistence"),
        ("score.models=[{name: x}]", "either `files`, or weights"),
        ("score.models=[{name: pretrained, preset: large}]", "named 'pretrained'"),
        ("score.models=[{name: x, files: x.nc, levels: 500}]", "data.levels lacks"),
        ("score.regions=[atlantis]", "Unknown region"),
        ("score.maps=[t]", "such as 2t or z500"),
    ],
)
def test_a_wrong_entry_is_explained(config, override, words):
    assert words in australis("score", config, override, status=2).stderr

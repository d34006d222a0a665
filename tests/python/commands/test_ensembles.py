"""An ensemble on real rain: its files as xarray reads them, and its scores against scoringrules."""

import os
from pathlib import Path

import numpy as np
import pytest
import scoringrules
import xarray as xr

from skill.telangana import prepare

from .program import australis, read_rows

MEMBERS = 5
KEYS = [
    "threads=1",
    f"ensemble.members={MEMBERS}",
    "train={max_steps: 150, rollout_steps: 1, learning_rate: 5e-3}",
    "forecast={steps: 2, check: false, start_hours: [0, 12]}",
    "score.climatology=[2023-06-01, 2023-08-31]",
]
SPACE = ["latitude", "longitude"]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    root = os.environ.get("AUSTRALIS_TEST_DATA") or pytest.skip("AUSTRALIS_TEST_DATA is not set")
    training, testing = prepare(Path(root), tmp_path_factory.mktemp("rain"), 0)
    australis("train", training, *KEYS)
    australis("forecast", testing, *KEYS)
    rival = "score.models=[finetuned, {name: files, files: run/forecasts/*.nc}]"
    australis("score", testing, *KEYS, rival, cwd=testing.parent)
    return testing


@pytest.fixture(scope="module")
def rain(config):
    """The members' rain after 12 hours, and the truth, from each start that has one."""
    truth = xr.load_dataset(config.parent / "weeks-1.nc").tp
    paths = sorted((config.parent / "run" / "forecasts").glob("*.nc"))
    files = [xr.load_dataset(path).tp for path in paths]
    assert files[0].dims == ("number", "time", *SPACE)
    whole = [tp.isel(time=1) for tp in files if tp.time.isin(truth.time).all()]
    members = xr.concat(whole, "time", coords="minimal", compat="override")
    # The baselines need the analyses of the day before too.
    scored = members.time.where(
        (members.time - np.timedelta64(30, "h")).isin(truth.time), drop=True
    )
    members = members.sel(time=scored).transpose(..., "number")
    return members, truth.sel(time=scored, latitude=members.latitude, longitude=members.longitude)


def mean(values, like):
    values = like.copy(data=np.asarray(values, dtype=float))
    return float(values.weighted(np.cos(np.deg2rad(like.latitude))).mean())


def table(config, name, model="finetuned"):
    rows = read_rows(config.parent / "run" / name)
    wanted = (model, "tp", "12")
    return [row for row in rows if (row["model"], row["variable"], row["lead_hours"]) == wanted]


@pytest.mark.parametrize("model", ["finetuned", "files"])
def test_scores_match_scoringrules(config, rain, model):
    members, truth = rain
    rows = table(config, "scores.csv", model)
    assert int(rows[0]["starts"]) == truth.sizes["time"]
    ours = {row["metric"]: float(row["value"]) for row in rows}
    x, y = members.values.astype(float), truth.values.astype(float)
    squared = mean((x.mean(-1) - y) ** 2, truth)
    wet, chance = truth.values >= np.float32(1e-3), (members.values >= np.float32(1e-3)).mean(-1)
    plain = scoringrules.brier_score(wet.astype(float), chance)
    brier = mean(plain - chance * (1 - chance) / (MEMBERS - 1), truth)
    weights = np.cos(np.deg2rad(truth.latitude))
    box = [field.weighted(weights).mean(SPACE).values for field in (truth, members)]
    expected = {
        "crps": mean(scoringrules.crps_ensemble(y, x, estimator="fair"), truth),
        "area_mean_crps": scoringrules.crps_ensemble(*box, estimator="fair").mean(),
        "rmse": np.sqrt(squared),
        "spread_skill": np.sqrt(mean(x.var(-1, ddof=1), truth) * (1 + 1 / MEMBERS) / squared),
        "brier_1mm": brier,
        "brier_skill_1mm": 1 - brier / (mean(wet, truth) * (1 - mean(wet, truth))),
        "total_ratio": mean(x.mean(-1), truth) / mean(y, truth),
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected, rel=1e-4, abs=1e-9)


def test_histograms_match_a_count(config, rain):
    members, truth = rain
    below, ties = (members < truth).sum("number"), (members == truth).sum("number")
    assert ties.any()
    for row in table(config, "ranks.csv"):
        rank = int(row["rank"])
        shares = ((below <= rank) & (rank <= below + ties)) / (ties + 1)
        assert float(row["share"]) == pytest.approx(mean(shares, truth), abs=1e-4)
    count, wet = (members >= np.float32(1e-3)).sum("number"), truth >= np.float32(1e-3)
    rows = [row for row in table(config, "reliability.csv") if row["threshold_mm"] == "1"]
    assert len(rows) == MEMBERS + 1
    for given, row in enumerate(rows):
        share = mean(count == given, truth)
        assert float(row["share"]) == pytest.approx(share, abs=1e-5)
        if share > 0:
            reached = mean((count == given) & wet, truth) / share
            assert float(row["observed_frequency"]) == pytest.approx(reached, abs=1e-4)


def test_the_scorecard_leads_with_rain_and_has_the_baselines(config):
    page = (config.parent / "run" / "scorecard.html").read_text()
    assert page.index("Total, % of analysed") < page.index("Reliability") < page.index("against p")
    assert "CRPS (mm)" in page
    assert table(config, "scores.csv", "climatological-ensemble")
    assert table(config, "scores.csv", "dressed")
    pairs = [row for row in table(config, "differences.csv") if row["metric"] == "brier_skill_1mm"]
    assert pairs and all(float(row["low"]) <= float(row["high"]) for row in pairs)

from collections import defaultdict

import numpy as np
import pytest
from aurora.normalisation import scales

from .program import australis, read_rows


def normalised_errors(folder, metric):
    """The 6-hour error by model and variable, in Aurora's scales, as a mean over the levels."""
    errors = defaultdict(lambda: defaultdict(list))
    for row in read_rows(folder / "scores.csv"):
        if row["metric"] == metric and row["lead_hours"] == "6":
            scale = scales["_".join(filter(None, [row["variable"], row["level"]]))]
            errors[row["model"]][row["variable"]].append(float(row["value"]) / scale)
    return {model: {v: np.mean(e) for v, e in each.items()} for model, each in errors.items()}


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_fine_tuning_wins_on_held_out_dates(demo, seed):
    for metric in ["rmse", "mae"]:
        errors = normalised_errors(demo(seed)[0], metric)
        mean = {model: np.mean(list(each.values())) for model, each in errors.items()}
        assert mean["finetuned"] <= 0.9 * mean["pretrained"]
        assert mean["finetuned"] < mean["persistence"]
        assert len(errors["finetuned"]) == 9
        for variable, error in errors["finetuned"].items():
            assert error <= 1.02 * errors["pretrained"][variable], variable


def test_says_that_the_weather_is_simulated(demo):
    folder, output = demo()
    assert "simulated" in output
    assert "simulated" in (folder / "scorecard.html").read_text()


def test_leaves_another_run_alone(tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    assert "not the demo" in australis("demo", "--out", tmp_path, status=2).stderr
    australis("demo", "--out", tmp_path / "new", f"model.checkpoint={tmp_path}/x", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["scores.csv"]

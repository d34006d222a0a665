"""`precision: auto` is no further from fp32 than 1.5 times the package's `autocast=True`."""

import pytest

from parity.harness import FAST_FORMS, STEPS, TOLERANCE, distance, make_weather, probe
from parity.real_data import norway
from peer import models
from peer.weather import Layout


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(lambda: make_weather((64, 80), Layout()), id="64-by-80"),
        pytest.param(norway, id="real-weather"),
    ],
)
def test_auto_precision(source, checkpoints, weights, oracle, folder):
    weather = source()
    exact = weather.forecast(oracle, [1], STEPS)
    autocast = weather.forecast(models.with_weights("small", weights, autocast=True), [1], STEPS)
    theirs = distance(autocast, exact, weather.layout)
    assert theirs.largest > TOLERANCE, "autocast had no effect"

    for name, form in FAST_FORMS.items():
        result = probe("forecast", folder, weather, [1], checkpoint=checkpoints["old"], **form)
        ours = distance(result["forecast"], exact, weather.layout)
        print(f"{name}: {ours}; autocast: {theirs}")
        assert ours.rms <= 1.5 * theirs.rms
        assert ours.largest <= 1.5 * theirs.largest

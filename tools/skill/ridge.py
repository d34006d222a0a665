"""The strongest simple baseline: a linear model of the next step, iterated."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

STEP = np.timedelta64(6, "h")
PENALTIES = [1e1, 1e2, 1e3, 1e4]


def read_states(source: Path, years: Sequence[int], box: dict[str, int]) -> xr.DataArray:
    """(time, variable, latitude, longitude), for `2t` and `msl`."""
    data = xr.concat([xr.load_dataset(source / f"{year}.nc") for year in years], "valid_time")
    data = data.sel(
        latitude=slice(box["north"], box["south"]), longitude=slice(box["west"], box["east"])
    )
    return data[["t2m", "msl"]].to_dataarray().transpose("valid_time", ...).astype(float)


def features(previous: np.ndarray, current: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The state, its last change, and two harmonics of the year for each hour of the day."""
    steps = (times - np.datetime64("1970-01-01")) // STEP
    angle = 2 * np.pi * steps / (4 * 365.25)
    waves = [wave(k * angle) for k in (1, 2) for wave in (np.cos, np.sin)]
    season = np.stack([np.ones_like(angle), *waves], 1)
    by_hour = np.eye(4)[steps % 4][:, :, None] * season[:, None, :]
    # These few terms are scaled up, so that the penalty leaves them alone.
    return np.hstack([current, current - previous, 100 * by_hour.reshape(len(times), -1)])


def ridge_errors(training: xr.DataArray, test: xr.DataArray, starts: int) -> list[float]:
    """RMSE of both variables at 6, 24 and 48 hours, from `starts` starts after `test`'s first time.

    The penalty is the one that does best at one step, on the last tenth of `training`.
    """
    mean = training.mean("valid_time")
    scale = (training - mean).std(["valid_time", "latitude", "longitude"])

    def flat(states: xr.DataArray) -> np.ndarray:
        return ((states - mean) / scale).values.reshape(len(states), -1)

    known = flat(training)
    inputs = features(known[:-2], known[1:-1], training.valid_time.values[1:-1])
    change = known[2:] - known[1:-1]

    def fit(rows: slice, penalty: float) -> np.ndarray:
        gram = inputs[rows].T @ inputs[rows] + penalty * np.eye(inputs.shape[1])
        return np.linalg.solve(gram, inputs[rows].T @ change[rows])

    split = len(inputs) * 9 // 10
    penalty = min(
        PENALTIES,
        key=lambda p: np.square(inputs[split:] @ fit(slice(split), p) - change[split:]).mean(),
    )
    weights = fit(slice(None), penalty)

    truth, times = flat(test), test.valid_time.values[1 : starts + 1]
    previous, current = truth[:starts], truth[1 : starts + 1]
    area = np.cos(np.deg2rad(test.latitude.values))[:, None]
    errors = []
    for step in range(1, 9):
        inputs_now = features(previous, current, times + (step - 1) * STEP)
        previous, current = current, current + inputs_now @ weights
        error = (current - truth[1 + step : starts + 1 + step]).reshape(starts, *test.shape[1:])
        errors.append(np.sqrt((error**2 * area / area.mean()).mean((0, 2, 3))) * scale.values)
    return [errors[step - 1][variable] for variable in (0, 1) for step in (1, 4, 8)]

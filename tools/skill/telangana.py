"""Turns a monsoon of real ERA5 rain into two sets of alternate weeks, with filler for the rest."""

import json
from pathlib import Path

import numpy as np
import xarray as xr

WEEK = 28  # In steps of 6 hours.


def prepare(data: Path, folder: Path, training_weeks: int) -> tuple[Path, Path]:
    """Returns configurations to train on the even (0) or odd (1) weeks, and test on the rest."""
    hourly = xr.load_dataset(data / "rain" / "era5_telangana_hourly.nc").tp.reset_coords(drop=True)
    sums = hourly.rolling(valid_time=6).sum().isel(valid_time=slice(6, None, 6))
    rain = sums.rename(valid_time="time").drop_attrs(deep=False).clip(min=0).astype("float32")
    ones = xr.ones_like(rain)
    # The filler tells the hour of the day, and nothing of the weather.
    warmth = np.sin(2 * np.pi * (rain.time.dt.hour - 3) / 24)
    weather = xr.Dataset(
        {
            "tp": rain.assign_attrs(units="m", accumulation_hours=6),
            "t2m": (300 * ones + 4 * warmth).drop_attrs(deep=False),
            "t": (293 * ones + warmth).drop_attrs(deep=False).expand_dims(level=[850], axis=1),
            **{name: ones[0].drop_vars("time") for name in ("lsm", "z_sfc", "slt")},
        }
    )
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for job, weeks in [("train", training_weeks), ("test", 1 - training_weeks)]:
        chosen = np.arange(rain.sizes["time"]) // WEEK % 2 == weeks
        weather.isel(time=chosen).to_netcdf(folder / f"weeks-{weeks}.nc")
        period = ["2023-06-01", "2023-08-31"]
        config = {
            "output_dir": "run",
            "model": {"preset": "tiny", "checkpoint": "fresh", "wrap_longitude": False},
            "data": {"files": f"weeks-{weeks}.nc", "levels": 850, "variables": ["2t", "tp", "t"]},
            "train": {"period": period, "rollout_steps": 4},
            "forecast": {"period": period, "steps": 4},
            "score": {"climatology": "none"},
        }
        paths.append(folder / f"{job}.yaml")
        paths[-1].write_text(json.dumps(config, indent=2))  # JSON is YAML.
    return paths[0], paths[1]

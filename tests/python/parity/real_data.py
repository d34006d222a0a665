"""ERA5 over Norway, read with xarray alone."""

import os
from datetime import UTC
from pathlib import Path

import pytest
import torch
import xarray as xr

from peer.files import read_states
from peer.weather import Layout, Weather


def norway() -> Weather:
    """Two times on 60 by 60 cells. Skips the test where there is no real data."""
    if "AUSTRALIS_TEST_DATA" not in os.environ:
        pytest.skip("AUSTRALIS_TEST_DATA is not set")
    folder = Path(os.environ["AUSTRALIS_TEST_DATA"]) / "era5-norway"
    crop = {"valid_time": slice(2), "latitude": slice(60), "longitude": slice(60)}
    surface = xr.load_dataset(folder / "single_levels.nc").isel(crop)
    upper_air = xr.load_dataset(folder / "pressure_levels.nc").isel(crop)
    layout = Layout(levels=(700, 850, 925, 1000))
    return Weather(
        layout,
        torch.tensor(surface.latitude.values),
        torch.tensor(surface.longitude.values),
        [time.replace(tzinfo=UTC) for time in surface.valid_time.values.astype("M8[s]").tolist()],
        read_states(upper_air.assign(surface.drop_vars("z").data_vars), layout),
        {name: torch.tensor(surface[name].values[0]) for name in layout.statics},
    )

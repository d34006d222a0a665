"""NetCDF files, through xarray."""

from collections.abc import Sequence
from datetime import UTC
from pathlib import Path

import numpy as np
import torch
import xarray as xr

from peer.weather import Layout, Weather

FILE_NAMES = {"2t": "t2m", "10u": "u10", "10v": "v10"}
PLANE = ("latitude", "longitude")


def read_states(dataset: xr.Dataset, layout: Layout) -> torch.Tensor:
    """(times, channels, rows, columns), from analyses or from a forecast."""
    surface = {name: dataset[FILE_NAMES.get(name, name)] for name in layout.surface}
    upper_air = {
        name: dataset[name].sel({dataset[name].dims[1]: list(layout.levels)})
        for name in layout.upper_air
    }
    return layout.join(
        {name: torch.tensor(field.values) for name, field in surface.items()},
        {name: torch.tensor(field.values) for name, field in upper_air.items()},
    )


def read_weather(paths: Sequence[Path], layout: Layout, times: slice) -> Weather:
    """Some of the times in the files that Australis writes, which follow one another."""
    files = [xr.open_dataset(path) for path in paths]
    axis = str(files[0][layout.upper_air[0]].dims[0])
    whole = files[0] if len(files) == 1 else xr.concat(files, axis, data_vars="minimal")
    part = whole.isel({axis: times})
    return Weather(
        layout,
        torch.tensor(part.latitude.values),
        torch.tensor(part.longitude.values),
        [time.replace(tzinfo=UTC) for time in part[axis].values.astype("M8[s]").tolist()],
        read_states(part, layout),
        {
            name: torch.tensor(part["z_sfc" if name == "z" else name].values)
            for name in layout.statics
        },
    )


def write_weather(path: Path, weather: Weather) -> None:
    """With the names of CDS, and the compression of Australis's own files."""
    surface, upper_air = weather.layout.split(weather.values)
    variables: dict[str, tuple[tuple[str, ...], np.ndarray]] = {}
    for name, field in surface.items():
        variables[FILE_NAMES.get(name, name)] = (("valid_time", *PLANE), field.numpy())
    for name, field in upper_air.items():
        variables[name] = (("valid_time", "pressure_level", *PLANE), field.numpy())
    for name, field in weather.statics.items():
        variables["z_sfc" if name == "z" else name] = (PLANE, field.numpy())
    coordinates = {
        "valid_time": np.array([int(time.timestamp()) for time in weather.times], "M8[s]"),
        "pressure_level": ("pressure_level", list(weather.layout.levels), {"units": "hPa"}),
        "latitude": ("latitude", weather.latitudes.numpy(), {"units": "degrees_north"}),
        "longitude": ("longitude", weather.longitudes.numpy(), {"units": "degrees_east"}),
    }
    encoding = {name: {"zlib": True, "complevel": 1, "shuffle": True} for name in variables}
    xr.Dataset(variables, coordinates).to_netcdf(path, encoding=encoding)

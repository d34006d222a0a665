"""Turns the ERA5 files of the Europe box into a configuration that Australis can run."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xarray as xr

GAS_CONSTANT = 287.05  # Of dry air, in J / (kg K).

WHOLE_BOX = {"north": 60, "south": 41, "west": -8, "east": 19}
CROP = {"north": 56, "south": 45, "west": 0, "east": 15}
# No setting was chosen on these two.
OTHER_CROPS = {
    "British Isles": {"north": 60, "south": 49, "west": -8, "east": 7},
    "Alps and Italy": {"north": 52, "south": 41, "west": 4, "east": 19},
}


def derive_height(surface: xr.Dataset) -> xr.Dataset:
    """The model needs one field aloft. This one follows from the surface, and adds nothing."""
    z = GAS_CONSTANT * surface.t2m * np.log(surface.msl / 1e5)
    z = z.astype("float32").expand_dims(level=[1000], axis=1)
    z.attrs = {"units": "m2 s-2"}
    z.level.attrs = {"units": "hPa"}
    return z.to_dataset(name="z")


def prepare(source: Path, folder: Path, years: Iterable[int]) -> Path:
    """Writes the derived field for `years`, and a configuration for the crop, which it returns."""
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for year in years:
        surface, height = source / f"{year}.nc", folder / f"z-{year}.nc"
        if not height.exists():
            draft = height.with_suffix(".part")
            derive_height(xr.load_dataset(surface)).to_netcdf(draft)
            draft.rename(height)
        files += [str(surface.resolve()), str(height.resolve())]
    config = {
        "model": {
            "preset": "tiny",
            "checkpoint": str((source / "tiny-base.safetensors").resolve()),
            "wrap_longitude": False,
        },
        "data": {
            "files": files,
            "statics": str((source / "static.nc").resolve()),
            "levels": [1000],
            "variables": ["2t", "msl", "z"],
            "region": CROP,
        },
        "train": {"period": ["2020-01-01", "2022-12-31"]},
        "forecast": {"period": ["2023-01-01", "2023-12-28"]},
    }
    path = folder / "europe.yaml"
    path.write_text(json.dumps(config, indent=2))  # JSON is YAML.
    return path

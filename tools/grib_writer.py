"""Writes xarray fields as GRIB through ecCodes, for tests and benchmarks."""

from collections.abc import Iterator

import eccodes
import numpy as np
import xarray as xr

SHORT_NAMES = {"t2m": "2t", "u10": "10u", "v10": "10v"}


def messages(data: xr.Dataset, edition: int, **keys: str | int) -> Iterator[bytes]:
    """One message for each variable, level and time of data laid out as CDS's NetCDF is."""
    latitude, longitude = data.latitude.values, data.longitude.values
    grid = {
        "Nj": len(latitude),
        "Ni": len(longitude),
        "latitudeOfFirstGridPointInDegrees": float(latitude[0]),
        "latitudeOfLastGridPointInDegrees": float(latitude[-1]),
        "longitudeOfFirstGridPointInDegrees": float(longitude[0]),
        "longitudeOfLastGridPointInDegrees": float(longitude[-1]),
        "jDirectionIncrementInDegrees": float(latitude[0] - latitude[1]),
        "iDirectionIncrementInDegrees": float(longitude[1] - longitude[0]),
    }
    for name, field in data.data_vars.items():
        aloft = "pressure_level" in field.dims
        sample = f"regular_ll_{'pl' if aloft else 'sfc'}_grib{edition}"
        handle = eccodes.codes_grib_new_from_samples(sample)
        short_name = SHORT_NAMES.get(str(name), str(name))
        for key, value in {**grid, "shortName": short_name}.items():
            eccodes.codes_set(handle, key, value)
        eccodes.codes_set_values(handle, np.arange(len(latitude) * len(longitude), dtype=float))
        for key, value in keys.items():
            eccodes.codes_set(handle, key, value)
        levels = data.pressure_level.values if aloft else [None]
        for time, planes in zip(data.valid_time.to_index(), field.values, strict=True):
            eccodes.codes_set(handle, "dataDate", int(time.strftime("%Y%m%d")))
            eccodes.codes_set(handle, "dataTime", 100 * time.hour)
            for level, plane in zip(levels, planes if aloft else [planes], strict=True):
                if level is not None:
                    eccodes.codes_set(handle, "level", int(level))
                eccodes.codes_set_values(handle, plane.astype(float).ravel())
                yield eccodes.codes_get_message(handle)
        eccodes.codes_release(handle)

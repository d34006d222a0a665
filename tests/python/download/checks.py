import numpy as np
import pandas as pd
import xarray as xr

from .services import STATICS, SURFACE, UPPER_AIR, rain, weather

WITH_RAIN = "data.variables=[2t,10u,10v,msl,tp,z,u,v,t,q]"


def times(first, last):
    return pd.date_range(first, last, freq="6h")


def assert_holds(path, expected_times, names=(*SURFACE, *UPPER_AIR), rtol=1e-6):
    """The file has just these times, and the services' values for these variables."""
    found = xr.load_dataset(path)
    for old, new in [("valid_time", "time"), ("pressure_level", "level")]:
        found = found.rename({old: new}) if old in found.dims else found
    if not set(names) <= STATICS.keys():
        np.testing.assert_array_equal(found.time, expected_times)
    where = {"latitudes": found.latitude.values, "longitudes": found.longitude.values}
    for name in names:
        if name == "tp":
            expected = rain(expected_times, **where)
        else:
            expected = weather(name, expected_times, **where)
        xr.testing.assert_allclose(
            found[name].reset_coords(drop=True).variable, expected.variable, rtol=rtol, atol=0
        )
    return found

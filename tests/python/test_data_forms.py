"""The Norway files, rewritten by other people's libraries in each form, give the same forecast."""

import os
import pickle
import subprocess
import threading
import zipfile
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
import yaml
import zarr
from zarr import codecs

import grib_writer

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "australis"
GRAVITY = 9.80665
STATICS = ["z", "lsm", "slt"]
LONG_NAMES = {
    "t2m": "2m_temperature",
    "u10": "10m_u_component_of_wind",
    "v10": "10m_v_component_of_wind",
    "msl": "mean_sea_level_pressure",
    "z": "geopotential",
    "u": "u_component_of_wind",
    "v": "v_component_of_wind",
    "t": "temperature",
    "q": "specific_humidity",
    "z_sfc": "geopotential_at_surface",
    "lsm": "land_sea_mask",
    "slt": "soil_type",
}

pytestmark = pytest.mark.filterwarnings("ignore")


def forecast(folder: Path, **data) -> xr.Dataset:
    config = {
        "output_dir": "out",
        "precision": "fp32",
        "model": {"preset": "tiny", "checkpoint": "random"},
        "data": {
            "files": ["in/*"],
            "levels": [700, 850, 925, 1000],
            "region": {"north": 66, "south": 58.25, "west": 6, "east": 15.75},
            **data,
        },
        "forecast": {
            "period": ["2025-06-01T06", "2025-06-01T06"],
            "steps": 2,
            "adapter": "none",
            "check": False,
        },
    }
    (folder / "run.yaml").write_text(yaml.safe_dump(config))
    done = subprocess.run(
        [PROGRAM, "forecast", folder / "run.yaml"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return xr.load_dataset(folder / "out/forecasts/2025-06-01T06.nc")


@pytest.fixture(scope="module")
def norway(tmp_path_factory) -> SimpleNamespace:
    if "AUSTRALIS_TEST_DATA" not in os.environ:
        pytest.skip("AUSTRALIS_TEST_DATA is not set")
    folder = Path(os.environ["AUSTRALIS_TEST_DATA"]) / "era5-norway"

    def load(name: str) -> xr.Dataset:
        data = xr.load_dataset(folder / name).isel(valid_time=slice(3))
        return data.drop_vars(["number", "expver"]).drop_encoding()

    single, pressure = load("single_levels.nc"), load("pressure_levels.nc")
    statics = single[STATICS].isel(valid_time=0, drop=True).rename(z="z_sfc")
    return SimpleNamespace(
        single=single,
        pressure=pressure,
        statics=statics,
        merged=xr.merge([single.drop_vars(STATICS), pressure, statics]),
        forecast=forecast(tmp_path_factory.mktemp("original"), files=[str(folder / "*.nc")]),
    )


FORMS: dict[str, tuple[Callable, float]] = {}
EXACT, ROUNDED, PACKED = 0.0, 1e-4, 2e-3  # Of each variable's deviation.


def form(tolerance: float) -> Callable:
    """A form writes its files into a folder, and returns any `data` keys that it needs."""
    return lambda write: FORMS.setdefault(write.__name__, (write, tolerance))


def packing(data: xr.Dataset) -> dict:
    return {
        name: {
            "dtype": "int16",
            "scale_factor": float(field.max() - field.min()) / 65532,
            "add_offset": float(field.max() + field.min()) / 2,
            "_FillValue": -32767,
        }
        for name, field in data.items()
    }


def in_units(field: xr.DataArray, units: str) -> xr.DataArray:
    return field.drop_attrs(deep=False).assign_attrs(units=units)


@form(PACKED)
def old_cds_packed_with_expver(norway, folder):
    for kind in ("single", "pressure"):
        data = getattr(norway, kind).rename(valid_time="time").astype(float)
        final = data.time < data.time[1]
        data = xr.concat([data.where(final), data.where(~final)], xr.Variable("expver", [1, 5]))
        if kind == "pressure":
            data = data.rename(pressure_level="level").sortby("level")
            data["level"] = ("level", data.level.values.astype("int32"), {"units": "millibars"})
        encoding = packing(data) | {"time": {"units": "hours since 1900-01-01", "dtype": "int32"}}
        data.transpose("time", "expver", ...).to_netcdf(
            folder / f"{kind}.nc", format="NETCDF3_64BIT", encoding=encoding
        )


@form(EXACT)
def new_cds_zip_named_nc(norway, folder):
    with zipfile.ZipFile(folder / "download.nc", "w", zipfile.ZIP_DEFLATED) as archive:
        for kind in ("single", "pressure"):
            getattr(norway, kind).to_netcdf(folder.parent / f"{kind}.nc")
            archive.write(folder.parent / f"{kind}.nc", f"data_stream-{kind}.nc")


@form(EXACT)
def cfgrib_split_by_variable_level_and_time(norway, folder):
    for kind in ("single", "pressure"):
        data = getattr(norway, kind).rename(valid_time="time")
        data.time.attrs = {"standard_name": "forecast_reference_time"}
        data = data.assign_coords(step=np.timedelta64(0, "ns"), valid_time=data.time.drop_attrs())
        for name, field in data.items():
            if kind == "single":
                for i in range(3):
                    field.isel(time=i).to_netcdf(folder / f"{name}-time-{i}.nc")
                continue
            for i in range(4):
                level = field.isel(pressure_level=i).rename(pressure_level="isobaricInhPa")
                level.to_netcdf(folder / f"{name}-level-{i}.nc")


@form(EXACT)
def cdo_codes_and_pascals(norway, folder):
    codes = {"z": 129, "t": 130, "u": 131, "v": 132, "q": 133, "t2m": 167, "u10": 165}
    codes |= {"v10": 166, "msl": 151, "lsm": 172, "slt": 43}
    for kind in ("single", "pressure"):
        data = getattr(norway, kind).drop_attrs()
        data = data.rename({name: f"var{codes[name]}" for name in data})
        data = data.rename(valid_time="time", latitude="lat", longitude="lon")
        if kind == "pressure":
            data = data.rename(pressure_level="plev")
            data["plev"] = in_units(data.plev * 100, "Pa")
        encoding = {"time": {"units": "days since 2017-1-1 00:00:00", "dtype": "float64"}}
        data.to_netcdf(
            folder / f"{kind}.nc",
            format="NETCDF3_CLASSIC",
            encoding=encoding,
            unlimited_dims="time",
        )


@form(EXACT)
def ncar_hourly_with_extra_levels(norway, folder):
    hours = np.arange("2025-06-01T00", "2025-06-01T13", dtype="datetime64[h]")
    names = {"t2m": "VAR_2T", "u10": "VAR_10U", "v10": "VAR_10V"}
    for kind in ("single", "pressure"):
        data = getattr(norway, kind).reindex(valid_time=hours, method="bfill")
        if kind == "pressure":
            data = data.reindex(pressure_level=[925, 875, 700, 1000, 850], method="nearest")
        for name, field in data.rename(valid_time="time").items():
            stored = names.get(name, name.upper())
            field.attrs = {"units": field.units}
            encoding = {"zlib": True, "_FillValue": 9.999e20, "fletcher32": name == "t"}
            field.rename(stored).to_netcdf(
                folder / f"{kind}.{name}.nc", encoding={stored: encoding}, unlimited_dims="time"
            )


@form(ROUNDED)
def cf_names_other_units_and_axis_order(norway, folder):
    data = norway.merged.astype(float)
    data = data.assign(
        t=in_units(data.t - 273.15, "degC").assign_attrs(standard_name="air_temperature"),
        t2m=in_units(data.t2m - 273.15, "Celsius"),
        msl=in_units(data.msl / 100, "hPa"),
        q=in_units(data.q * 1000, "g/kg"),
        z=in_units(data.z / GRAVITY, "gpm"),
        z_sfc=in_units(data.z_sfc / GRAVITY, "m"),
    )
    data = data.rename(t="warmth", t2m="screen", z="gh", z_sfc="orog", u="eastward_wind", q="hus")
    data = data.sortby("latitude").sortby("longitude", ascending=False)
    data.transpose("longitude", "pressure_level", "latitude", "valid_time").to_netcdf(
        folder / "all.nc", encoding={"gh": {"zlib": True, "chunksizes": (17, 3, 23, 2)}}
    )
    return {"rename": {"screen": "2t"}}


@form(EXACT)
def static_fields_from_a_pickle(norway, folder):
    norway.merged.drop_vars(list(norway.statics)).to_netcdf(folder / "all.nc")
    globe = norway.statics.rename(z_sfc="z").reindex(
        latitude=np.linspace(90, -90, 721), longitude=np.arange(1440) / 4, fill_value=0
    )
    arrays = {name: np.ascontiguousarray(globe[name], np.float32) for name in STATICS}
    (folder.parent / "static.pickle").write_bytes(pickle.dumps(arrays, protocol=5))
    return {"statics": "static.pickle"}


@form(PACKED)
def grib_1(norway, folder):
    with open(folder / "era5.grib", "wb") as file:
        for data in (norway.single, norway.pressure):
            file.writelines(grib_writer.messages(data, edition=1, bitsPerValue=16))


@form(PACKED)
def grib_2_ccsds_with_gh(norway, folder):
    heights = norway.pressure.assign(z=norway.pressure.z / GRAVITY).rename(z="gh")
    with open(folder / "ifs.grib2", "wb") as file:
        for data in (norway.single, heights):
            file.writelines(
                grib_writer.messages(data, edition=2, bitsPerValue=16, packingType="grid_ccsds")
            )


def weatherbench(norway) -> xr.Dataset:
    data = norway.merged.drop_attrs().rename(LONG_NAMES).sortby("latitude")
    data = data.rename(valid_time="time", pressure_level="level")
    return data.transpose("time", "level", "longitude", "latitude")


@form(EXACT)
def weatherbench_zarr_2(norway, folder):
    encoding = {
        "time": {"chunks": (1,)},
        "temperature": {"chunks": (2, 3, 25, 40)},
        "geopotential": {"dtype": ">f8", "compressors": [{"id": "zlib", "level": 1}]},
        "specific_humidity": {"compressors": None, "_FillValue": -9999},
    }
    with zarr.config.set({"array.order": "F"}):
        weatherbench(norway).to_zarr(folder / "era5.zarr", zarr_format=2, encoding=encoding)
    assert '"order": "F"' in (folder / "era5.zarr/temperature/.zarray").read_text()


@form(EXACT)
def zarr_3_with_shards(norway, folder):
    encoding = {
        "temperature": {"chunks": (1, 2, 16, 16), "shards": (2, 4, 32, 64)},
        "geopotential": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
        "specific_humidity": {"filters": [codecs.TransposeCodec(order=(2, 0, 3, 1))]},
        "2m_temperature": {"compressors": [codecs.BloscCodec(shuffle="bitshuffle")]},
        "u_component_of_wind": {"serializer": codecs.BytesCodec(endian="big")},
    }
    weatherbench(norway).to_zarr(folder / "era5.zarr", zarr_format=3, encoding=encoding)


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_forecast(norway, tmp_path, name):
    write, tolerance = FORMS[name]
    (tmp_path / "in").mkdir()
    result = forecast(tmp_path, **(write(norway, tmp_path / "in") or {}))
    for variable, expected in norway.forecast.items():
        xr.testing.assert_allclose(
            result[variable], expected, rtol=0, atol=tolerance * float(expected.std())
        )


def test_zarr_3_over_http_gives_the_same_forecast(norway, tmp_path):
    weatherbench(norway).to_zarr(tmp_path / "era5.zarr", zarr_format=3)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        result = forecast(tmp_path, files=[f"http://127.0.0.1:{server.server_port}/era5.zarr"])
        server.shutdown()
    xr.testing.assert_equal(result, norway.forecast)

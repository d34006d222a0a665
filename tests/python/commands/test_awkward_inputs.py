"""Files in layouts that users really have, each with its right result."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from .program import australis, read_rows

DATA = os.environ.get("AUSTRALIS_TEST_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="AUSTRALIS_TEST_DATA is not set")


@pytest.fixture
def run(tmp_path):
    def command(folder, name, *overrides, status=0):
        for file in (Path(DATA).parent / "faults" / folder).iterdir():
            shutil.copyfile(file, tmp_path / file.name)
        return australis(name, "run.yaml", *overrides, status=status, cwd=tmp_path)

    return command


def scores(folder, metric):
    rows = read_rows(folder / "out" / "scores.csv")
    return [float(row["value"]) for row in rows if row["metric"] == metric]


def forecasts(folder):
    return sorted((folder / "out" / "forecasts").glob("*.nc"))


@pytest.mark.parametrize("layout", ["era5-land-grib", "running-sum", "six-hour-sum", "rate"])
def test_a_millimetre_an_hour_is_six_in_a_step(run, tmp_path, layout):
    run(f"rain-{layout}", "score")
    assert scores(tmp_path, "bias") == pytest.approx([-0.006] * 3, rel=1e-4)


@pytest.mark.parametrize(
    ("folder", "command", "cause"),
    [
        ("rain-millimetres-as-metres", "score", "impossible values: tp is 1.8 m"),
        ("statics-flipped", "check", "disagree about the static field"),
        ("means-as-instants", "check", "at instants"),
        ("bare-axes", "forecast", "name the axes latitude and longitude"),
    ],
)
def test_what_cannot_be_read_right_is_refused(run, folder, command, cause):
    result = run(folder, command, status=1)
    assert cause in result.stdout + result.stderr


def test_a_level_without_its_axis_is_not_the_orography(run, tmp_path):
    run("z500-as-orography", "forecast")
    run("z500-as-orography", "forecast", "data.files=[state.nc, static.nc]", "output_dir=clean")
    clean = xr.load_dataset(tmp_path / "clean" / "forecasts" / "2022-03-01T06.nc")
    xr.testing.assert_equal(xr.load_dataset(forecasts(tmp_path)[0]), clean)


@pytest.mark.parametrize(
    ("folder", "overrides"),
    [
        ("grib-two-fields", []),
        ("one-name-two-variables", []),
        ("aurora-batch", []),
        ("aurora-batch", ["data.rename=null"]),
        ("unused-level-zero", []),
    ],
)
def test_the_same_weather_gives_the_same_forecast(run, tmp_path, folder, overrides):
    run("float32-times", "forecast", "output_dir=reference", "precision=fp32")
    assert len(list((tmp_path / "reference" / "forecasts").glob("*.nc"))) == 7
    (tmp_path / "a.nc").unlink()
    run(folder, "forecast", "precision=fp32", *overrides)
    (path,) = forecasts(tmp_path)
    expected = xr.load_dataset(tmp_path / "reference" / "forecasts" / "2022-03-01T06.nc")
    for name, found in xr.load_dataset(path).items():
        assert abs(found - expected[name]).max() < 2e-3 * expected[name].std()


def test_levels_in_names_are_scored(run, tmp_path):
    run("level-in-name", "score")
    assert scores(tmp_path, "rmse") == [0, 0, 0]


@pytest.mark.parametrize("stored", ["hourly", "since midnight"])
def test_real_rain_sums_as_xarray_sums_it(tmp_path, stored):
    source = Path(DATA) / "rain" / "era5_telangana_hourly.nc"
    hourly = xr.load_dataset(source).tp.reset_coords(drop=True)
    if stored == "since midnight":
        day = (hourly.valid_time - np.timedelta64(1, "h")).dt.floor("D").rename("day")
        totals = hourly.groupby(day).cumsum().assign_coords(valid_time=hourly.valid_time)
        totals.assign_attrs(units="m").to_netcdf(source := tmp_path / "totals.nc")
    sums = hourly.rolling(valid_time=6).sum().isel(valid_time=slice(6, None, 6))
    filler = xr.Dataset({"t2m": 0 * sums + 300, "t": (0 * sums + 280).expand_dims(level=[850])})
    for name in ("lsm", "z_sfc", "slt"):
        filler[name] = xr.ones_like(sums[0].drop_vars("valid_time"))
    filler.drop_attrs().to_netcdf(tmp_path / "filler.nc")
    # A forecast from each time that gives xarray's next sum has no error, if we sum alike.
    rival = sums.rename(valid_time="time").expand_dims(step=[np.timedelta64(6, "h")], axis=1)
    rival["time"] = rival.time - np.timedelta64(6, "h")
    rival.drop_attrs().rename("total_precipitation_6hr").to_netcdf(tmp_path / "rival.nc")
    (tmp_path / "run.yaml").write_text(f"""
output_dir: out
model: {{preset: tiny, checkpoint: random}}
data: {{files: [filler.nc, "{source}"], levels: [850], variables: [2t, tp, t]}}
forecast: {{period: [2023-06-01T12, 2023-08-31T12], steps: 1}}
score: {{models: [{{name: xarray, files: [rival.nc], variables: [tp]}}], baselines: []}}
""")
    australis("score", "run.yaml", "score.climatology=none", cwd=tmp_path)
    assert {row["starts"] for row in read_rows(tmp_path / "out" / "scores.csv")} == {"365"}
    assert scores(tmp_path, "rmse") == pytest.approx([0], abs=1e-8)

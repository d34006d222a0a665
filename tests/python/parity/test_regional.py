"""Nested forecasts and added variables, against the package with the same done by hand."""

import json
from dataclasses import replace
from unittest import mock

import pytest
import torch
import xarray as xr
from aurora import normalisation
from safetensors import safe_open

from parity.harness import STEPS, Project, as_written, assert_agree, make_weather, stamp
from peer import models
from peer.files import read_states


def test_a_run_on_a_larger_grid_drives_a_nested_one(checkpoints, oracle, folder):
    weather = make_weather((20, 24), times=2)
    layout = weather.layout
    project = Project(folder, weather, checkpoints["new"])
    start = stamp(weather.times[1])
    common = [f"forecast.period={start}", "forecast.adapter=none"]
    project.run("forecast", *common, f"output_dir={folder / 'outer'}")
    driver = folder / "outer" / "forecasts" / f"{start}.nc"
    cells = (..., slice(4, 16), slice(4, 20))
    north, south, west, east = (
        *weather.latitudes[[6, 13]].tolist(),
        *weather.longitudes[[6, 17]].tolist(),
    )
    region = f"data.region={{north: {north}, south: {south}, west: {west}, east: {east}}}"
    project.run("forecast", *common, region, f"boundary={{width: 2, driver: ['{driver}']}}")
    written = xr.load_dataset(project.output / "forecasts" / f"{start}.nc")
    assert written.latitude.values[[0, -1]].tolist() == [north, south]
    assert driver.name in written.boundary
    assert "future" not in written.boundary

    nested = replace(
        weather,
        latitudes=weather.latitudes[4:16],
        longitudes=weather.longitudes[4:20],
        values=weather.values[cells],
        statics={name: field[cells] for name, field in weather.statics.items()},
    )
    shares = torch.ones(12, 16)
    shares[1:-1, 1:-1] = 0.5
    shares[2:-2, 2:-2] = 0
    for step, outer in enumerate(read_states(xr.load_dataset(driver), layout)):
        with torch.no_grad():
            state = nested.forecast(oracle, [step + 1], 1)[0].lerp(outer[cells], shares)
        times = [*nested.times, nested.times[-1] + oracle.timestep]
        nested = replace(nested, times=times, values=torch.cat([nested.values, state]))
    expected = as_written(nested.values[2:, :, 2:-2, 2:-2], layout)
    assert_agree(read_states(written, layout), expected, layout)


@pytest.fixture
def rain_statistics():
    with (
        mock.patch.dict(normalisation.locations, tp=0.004),
        mock.patch.dict(normalisation.scales, tp=0.004),
    ):
        yield


@pytest.mark.usefixtures("rain_statistics")
def test_python_runs_a_merged_checkpoint_with_rain(checkpoints, folder):
    usual = make_weather((12, 12)).layout
    layout = replace(usual, surface=(*usual.surface, "tp"))
    weather = make_weather((12, 12), layout, times=2 + STEPS)
    project = Project(folder, weather, checkpoints["new"])
    data = xr.load_dataset(folder / "data.nc")
    data.tp.attrs.update(units="m", long_name="6-hour accumulated precipitation")
    data.rename(tp="total_precipitation_6hr").to_netcdf(folder / "data.nc")
    project.run("train", "train={rollout_steps: 1, max_steps: 2, learning_rate: 2e-3}")
    ours = project.forecast([1], "forecast.steps=1", adapter=project.output / "adapter")
    project.run("merge", "--out", folder / "merged.ckpt")

    with safe_open(project.output / "adapter" / "adapter_model.safetensors", "pt") as file:
        rain = json.loads(file.metadata()["australis"])["added_variables"]["tp"]
    normalisation.locations["tp"], normalisation.scales["tp"] = rain["location"], rain["scale"]
    model = models.empty_model("small", surf_vars=layout.surface)
    model.load_checkpoint_local(str(folder / "merged.ckpt"))
    for states in (weather.values, ours):
        layout.split(states)[0]["tp"].div_(rain["log_unit"]).log1p_()
    with torch.no_grad():
        expected = as_written(weather.forecast(model, [1], 1), layout)
    assert layout.split(expected)[0]["tp"].clamp_(min=0).std() > 0.01
    assert_agree(ours, expected, layout)

"""Runs Australis on the oracle's inputs, and measures how far apart the two are."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import torch
import xarray as xr
from safetensors.torch import load_file, save_file

from peer.files import read_states, write_weather
from peer.weather import Layout, Weather, random_weather

BUILD = Path(os.environ.get("AUSTRALIS_TEST_BUILD", Path(__file__).parents[3] / "build"))
DEVICE = os.environ.get("AUSTRALIS_TEST_DEVICE", "cpu")
TOLERANCE = 1e-4  # In normalisation scales.
STEPS = 3
# What `precision: auto` means on this machine, and on the older ones that many users have.
FAST_FORMS: dict[str, dict[str, Any]] = {"auto": {"precision": "auto"}} | (
    {"auto on AVX2": {"precision": "auto", "environment": {"AUSTRALIS_MAX_ISA": "avx2"}}}
    if DEVICE == "cpu"
    else {"fp16": {"precision": "fp16"}}
)
FOUR_LEVELS = Layout(levels=(250, 500, 850, 1000))


def make_weather(
    shape: tuple[int, int],
    layout: Layout = FOUR_LEVELS,
    times: int = 3,
    year: int = 2022,
    hours: int = 6,
    **place: Any,
) -> Weather:
    first = datetime(year, 3, 26, 12, tzinfo=UTC)
    stamps = [first + timedelta(hours=hours * index) for index in range(times)]
    return random_weather(layout, stamps, shape, **place)


def stamp(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H")


def call(*command: object, **environment: str) -> str:
    arguments = [str(argument) for argument in command]
    done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def our_statics(layout: Layout) -> list[str]:
    return ["z_sfc" if name == "z" else name for name in layout.statics]


@dataclass(frozen=True)
class Distance:
    """Between two forecasts, in normalisation scales."""

    rms: float
    largest: float

    def __str__(self) -> str:
        return f"RMS {self.rms:.1e}, largest {self.largest:.1e}"


def distance(first: torch.Tensor, second: torch.Tensor, layout: Layout) -> Distance:
    assert first.shape == second.shape
    errors = (first - second) / layout.scales()
    return Distance(errors.square().mean().sqrt().item(), errors.abs().max().item())


def assert_agree(ours: torch.Tensor, expected: torch.Tensor, layout: Layout) -> None:
    apart = distance(ours, expected, layout)
    print(apart)
    assert apart.largest < TOLERANCE


def as_written(forecast: torch.Tensor, layout: Layout) -> torch.Tensor:
    """Our files hold no negative humidity."""
    written = forecast.clone()
    if "q" in layout.upper_air:
        layout.split(written)[1]["q"].clamp_(min=0)
    return written


class Project:
    """A user's folder, with data and a configuration, for the command line."""

    def __init__(self, folder: Path, weather: Weather, checkpoint: Path) -> None:
        self.weather = weather
        self.output = folder / "run"
        self.config = folder / "config.yaml"
        layout = weather.layout
        write_weather(folder / "data.nc", weather)
        settings = {
            "output_dir": "run",
            "device": DEVICE,
            "precision": "fp32",
            "model": {"preset": "small", "checkpoint": str(checkpoint)},
            "data": {
                "files": ["data.nc"],
                "levels": layout.levels,
                "variables": [*layout.surface, *layout.upper_air, *our_statics(layout)],
            },
            "train": {"period": [stamp(weather.times[0]), stamp(weather.times[-1])]},
            "forecast": {"steps": STEPS, "check": False},
        }
        self.config.write_text(json.dumps(settings))

    def run(self, command: str, *arguments: object, **environment: str) -> None:
        call(BUILD / "australis", command, self.config, *arguments, **environment)

    def forecast(
        self, starts: Sequence[int], *overrides: str, adapter: object = "none", **environment: str
    ) -> torch.Tensor:
        """(starts, steps, channels, rows, columns), from consecutive starts."""
        stamps = [stamp(self.weather.times[start]) for start in starts]
        period = f"forecast.period=[{stamps[0]}, {stamps[-1]}]"
        self.run("forecast", period, f"forecast.adapter={adapter}", *overrides, **environment)
        forecasts = []
        for name in stamps:
            path = self.output / "forecasts" / f"{name}.nc"
            forecasts.append(read_states(xr.load_dataset(path), self.weather.layout))
            path.unlink()
        return torch.stack(forecasts)


def probe(
    job: str,
    folder: Path,
    weather: Weather,
    starts: Sequence[int],
    factors: dict[str, torch.Tensor] | None = None,
    environment: dict[str, str] | None = None,
    **options: Any,
) -> dict[str, torch.Tensor]:
    """Runs tests/parity/probe.cpp, for what the command line cannot show."""
    layout = weather.layout
    inputs = {
        "latitudes": weather.latitudes,
        "longitudes": weather.longitudes,
        "values": weather.values,
        "statics": torch.stack(list(weather.statics.values())),
    }
    save_file(inputs | (factors or {}), folder / "inputs.safetensors")
    results = folder / "results.safetensors"
    request = {
        "job": job,
        "inputs": folder / "inputs.safetensors",
        "results": results,
        "device": DEVICE,
        "precision": "fp32",
        "preset": "small",
        "layout": [layout.surface, layout.upper_air, our_statics(layout), layout.levels],
        "times": [stamp(time) for time in weather.times],
        "starts": list(starts),
        "steps": STEPS,
    }
    call(
        BUILD / "australis_probe", json.dumps(request | options, default=str), **(environment or {})
    )
    tensors = load_file(results)
    results.unlink()
    return tensors

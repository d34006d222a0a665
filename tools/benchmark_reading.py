"""Times reading the South Africa box from NetCDF, GRIB and Zarr, beside xarray.

    ./run build australis_time_reading
    ./run exec python tools/benchmark_reading.py

Both open the data and read every value, 28 days at a time, from files in the page cache. Start-up
and imports are not counted. The values are synthetic, with the 16 bits of precision that ERA5 has,
and every 28 days repeat the first, so that making a year takes seconds.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
import zarr

import grib_writer

PROGRAM = Path(__file__).resolve().parents[1] / "build" / "australis_time_reading"
LEVELS = [1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100, 50]
WEEK = 28  # Times.
BLOCK = 4 * WEEK
BLOCKS_A_YEAR = 13
FIRST = np.datetime64("2010-01-01", "h")


def times_of(block: int) -> np.ndarray:
    return FIRST + 6 * (BLOCK * block + np.arange(BLOCK))


def first_block() -> xr.Dataset:
    random = np.random.default_rng(0)

    def field(mean: Any, deviation: float, *levels: int) -> tuple[list[str], np.ndarray]:
        steps = random.standard_normal((BLOCK, *levels, 64, 80), dtype=np.float32)
        smooth = steps.cumsum(-1).cumsum(-2) / 100
        quantum = 2.0 ** np.ceil(np.log2(8 * deviation / 65536))
        values = (mean + deviation * smooth.clip(-4, 4)) // quantum * quantum
        axes = ["valid_time", *["pressure_level"] * len(levels), "latitude", "longitude"]
        return axes, values.astype(np.float32)

    geopotential = 287 * 250 * np.log(1013 / np.array(LEVELS))[:, None, None]
    return xr.Dataset(
        {
            "t2m": field(290, 5),
            "u10": field(0, 4),
            "v10": field(0, 4),
            "msl": field(101300, 600),
            "z": field(geopotential, 500, 13),
            "u": field(5, 10, 13),
            "v": field(0, 10, 13),
            "t": field(250, 4, 13),
            "q": field(0.005, 0.001, 13),
        },
        {
            "valid_time": times_of(0).astype("datetime64[ns]"),
            "pressure_level": ("pressure_level", LEVELS, {"units": "hPa"}),
            "latitude": -22 - np.arange(64) / 4,
            "longitude": 15.25 + np.arange(80) / 4,
        },
    )


def parts(data: xr.Dataset) -> dict[str, xr.Dataset]:
    """As CDS splits them."""
    return {"single": data[["t2m", "u10", "v10", "msl"]], "pressure": data[list("zuvtq")]}


def make_netcdf(data: xr.Dataset, folder: Path, blocks: int) -> list[Path]:
    for kind, part in parts(data).items():
        encoding: dict[Any, Any] = {name: {"zlib": True, "complevel": 1} for name in part}
        encoding["valid_time"] = {"units": "hours since 1970-01-01"}
        first = folder / f"{kind}-000.nc"
        part.to_netcdf(first, encoding=encoding)
        for block in range(1, blocks):
            copy = shutil.copy(first, folder / f"{kind}-{block:03}.nc")
            with netCDF4.Dataset(copy, "r+") as file:
                file["valid_time"][:] = times_of(block).astype(int)
    return sorted(folder.iterdir())


def make_grib(data: xr.Dataset, folder: Path, blocks: int) -> list[Path]:
    for kind, part in parts(data).items():
        messages = list(map(bytearray, grib_writer.messages(part, edition=1, bitsPerValue=16)))
        levels = part.sizes.get("pressure_level", 1)
        for block in range(blocks):
            dates = times_of(block).tolist()
            for index, message in enumerate(messages):
                date = dates[index // levels % BLOCK]
                # Octets 13 to 16 of the product section.
                message[20:24] = [date.year - 2000, date.month, date.day, date.hour]
            (folder / f"{kind}-{block:03}.grib").write_bytes(b"".join(messages))
    return sorted(folder.iterdir())


def make_zarr(data: xr.Dataset, folder: Path, times: int, chunk: int, version: int) -> list[Path]:
    """With each version's default compressor: Blosc LZ4 for 2, and zstd for 3."""
    store = folder / "store.zarr"
    encoding: dict[Any, Any] = {name: {"chunks": (chunk, *data[name].shape[1:])} for name in data}
    encoding["valid_time"] = {"units": "hours since 1970-01-01", "chunks": (BLOCK,)}
    data.to_zarr(store, encoding=encoding, zarr_format=version, consolidated=False)
    group: Any = zarr.open_group(store)
    for name in [*map(str, data), "valid_time"]:
        group[name].resize((times, *group[name].shape[1:]))
    group["valid_time"][:] = (FIRST + 6 * np.arange(times)).astype(int)
    for name in map(str, data):
        keys = [[str(i), *["0"] * (data[name].ndim - 1)] for i in range(times // chunk)]
        paths = [store / name / (".".join(k) if version == 2 else Path("c", *k)) for k in keys]
        for index, path in enumerate(paths[data.sizes["valid_time"] // chunk :]):
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(paths[index], path)
    zarr.consolidate_metadata(store)
    return [store]


def make_global_zarr(data: xr.Dataset, folder: Path, _blocks: int) -> list[Path]:
    """A global chunk for each time, as in WeatherBench 2. Only a week: a year decodes to 400 GB."""
    rows, columns = np.arange(721), np.arange(1440)
    globe = data.isel(valid_time=[0], latitude=rows % 64, longitude=columns % 80)
    globe = globe.assign_coords(latitude=90 - rows / 4, longitude=columns / 4)
    return make_zarr(globe, folder, WEEK, chunk=1, version=2)


FORMATS: dict[str, Callable[[xr.Dataset, Path, int], list[Path]]] = {
    "netcdf": make_netcdf,
    "grib": make_grib,
    "zarr2": lambda data, folder, blocks: make_zarr(data, folder, BLOCK * blocks, WEEK, version=2),
    "zarr3": lambda data, folder, blocks: make_zarr(data, folder, BLOCK * blocks, WEEK, version=3),
    "global": make_global_zarr,
}


def xarray_blocks(paths: list[Path]) -> Iterator[xr.Dataset]:
    for path in paths:
        if path.suffix != ".zarr":
            yield xr.load_dataset(path)
            continue
        store = xr.open_zarr(path, chunks=None)
        store = store.sel(latitude=slice(-22, -37.75), longitude=slice(15.25, 35))
        for first in range(0, store.sizes["valid_time"], BLOCK):
            yield store.isel(valid_time=slice(first, first + BLOCK)).load()


def time_xarray(paths: list[Path]) -> dict[str, float]:
    start = time.perf_counter()
    total = sum(b.t2m.values.sum(dtype=float) for b in xarray_blocks(paths) if "t2m" in b)
    return {"seconds": time.perf_counter() - start, "sum_of_2t": total}


def run_ours(request: dict[str, Any]) -> dict[str, float]:
    return json.loads(subprocess.check_output([PROGRAM, json.dumps(request)]))


def compare(name: str, paths: list[Path], repeats: int, with_peer: bool) -> None:
    request = {"files": list(map(str, paths)), "block": BLOCK}
    ours = min((run_ours(request) for _ in range(repeats)), key=lambda run: run["seconds"])
    line = (
        f"{name:7}{ours['times']:6} times: ours {ours['seconds']:.2f} s"
        f" ({ours['opening']:.2f} s to open), peak {ours['peak_mib']:.0f} MiB"
    )
    if with_peer:
        # From the second run on, cfgrib finds the index files that the first one left.
        runs = [time_xarray(paths) for _ in range(repeats)]
        np.testing.assert_allclose(ours["sum_of_2t"], runs[0]["sum_of_2t"], rtol=1e-9)
        best = min(run["seconds"] for run in runs)
        line += f"; xarray {best:.2f} s (first run {runs[0]['seconds']:.2f} s)"
        line += f"; {best / ours['seconds']:.1f} times as fast"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--years", type=float, default=1, help="each takes 1 GB of TMPDIR")
    parser.add_argument("--repeats", type=int, default=2, help="the best run counts")
    parser.add_argument("--no-peer", action="store_true", help="leave xarray out")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    data = first_block()
    for name in options.formats:
        with tempfile.TemporaryDirectory() as folder:
            paths = FORMATS[name](data, Path(folder), max(round(options.years * BLOCKS_A_YEAR), 1))
            compare(name, paths, options.repeats, not options.no_peer)
    with tempfile.TemporaryDirectory() as folder:
        seconds = run_ours({"write_to": folder})["seconds_per_step"]
        print(f"Writing 8-step forecasts: {1000 * seconds:.2f} ms a step")


if __name__ == "__main__":
    main()

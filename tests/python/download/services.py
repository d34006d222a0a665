"""Loopback stand-ins for the data services, which follow their providers' documents."""

import io
import itertools
import json
import re
import threading
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import eccodes
import numcodecs
import numpy as np
import pandas as pd
import xarray as xr

LEVELS = [500, 850]
# By short name: the long name, the units, a typical value, and the GRIB parameter.
SURFACE = {
    "t2m": ("2m_temperature", "K", 285, "2t"),
    "u10": ("10m_u_component_of_wind", "m s**-1", 3, "10u"),
    "v10": ("10m_v_component_of_wind", "m s**-1", -2, "10v"),
    "msl": ("mean_sea_level_pressure", "Pa", 101000, "msl"),
}
UPPER_AIR = {
    "z": ("geopotential", "m**2 s**-2", None, "gh"),
    "u": ("u_component_of_wind", "m s**-1", 10, "u"),
    "v": ("v_component_of_wind", "m s**-1", 4, "v"),
    "t": ("temperature", "K", 265, "t"),
    "q": ("specific_humidity", "kg kg**-1", 0.002, "q"),
}
STATICS = {
    "lsm": ("land_sea_mask", "(0 - 1)", 0.5, None),
    "z_sfc": ("geopotential_at_surface", "m**2 s**-2", 4000, None),
    "slt": ("soil_type", "~", 2, None),
}
OPTIONAL = {
    "tp": ("total_precipitation", "m", 1e-4, "tp"),
    "swvl1": ("volumetric_soil_water_layer_1", "m**3 m**-3", 0.3, None),
    "ssrd": ("surface_solar_radiation_downwards", "J m**-2", 1e6, None),
}
VARIABLES = SURFACE | UPPER_AIR | STATICS | OPTIONAL
HOUR = pd.Timedelta(hours=1)
LATITUDES = np.arange(10, -0.1, -0.25)
LONGITUDES = np.arange(-6, 4.1, 0.25)


def weather(name, times=None, levels=LEVELS, latitudes=LATITUDES, longitudes=LONGITUDES):
    """Invented values that differ in every cell, level and hour. `tp` is the fall in one hour."""

    def axis(dimension, values):
        return xr.DataArray(values, coords={dimension: values})

    _, units, typical, _ = VARIABLES[name]
    phase = axis("latitude", latitudes) + 2 * np.sin(axis("longitude", longitudes))
    if name in UPPER_AIR:
        level = axis("level", list(levels))
        phase = level + phase
        typical = typical or 75000 * np.log(1013 / level)
    if name not in STATICS:
        phase = (axis("time", pd.DatetimeIndex(times)) - np.datetime64("2000")) / HOUR + phase
    values = (1 + 0.01 * np.sin(phase)) * typical
    return values.astype("f4").assign_attrs(units=units)


def rain(times, hours=6, **where):
    """The fall over the hours up to each time."""
    times = pd.DatetimeIndex(times)
    falls = [weather("tp", times - back * HOUR, **where) for back in range(hours)]
    return falls[0].copy(data=sum(fall.values for fall in falls))


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut: bool = False  # Drops the connection half-way through the body.


def part_of(content, request):
    asked = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
    if not asked:
        return Reply(200, content)
    first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
    header = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
    return Reply(206, content[first : last + 1], header)


class Server:
    """Serves `answer`. `fault`, when set, may replace the reply to any request."""

    def __init__(self):
        self.log: list[tuple[Request, Reply]] = []
        self.fault: Callable[[Request, Reply], Reply | None] | None = None
        lock, server = threading.Lock(), self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path.split("?")[0], self.headers, body)
                with lock:
                    reply = server.answer(request)
                    reply = (server.fault and server.fault(request, reply)) or reply
                    server.log.append((request, reply))
                usual = {
                    "Content-Length": len(reply.body),
                    "Content-Type": "application/octet-stream",
                }
                self.send_response(reply.status)
                for name, value in (usual | reply.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(reply.body[: len(reply.body) // (2 if reply.cut else 1)])
                self.close_connection = reply.cut

            do_POST = do_HEAD = do_GET

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

        self.http = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.http.shutdown()
        self.http.server_close()

    def answer(self, request: Request) -> Reply:
        raise NotImplementedError

    def served(self, pattern):
        """The paths that match and were answered with success."""
        return [q.path for q, r in self.log if r.status < 300 and re.search(pattern, q.path)]


class Files(Server):
    def __init__(self):
        super().__init__()
        self.files: dict[str, bytes] = {}

    def answer(self, request):
        if request.path not in self.files:
            return Reply(404)
        return part_of(self.files[request.path], request)


def unsteady(pattern):
    """A fault: the first three matching requests meet a 429, a 503 and a cut."""
    faults = iter(
        [
            lambda reply: Reply(429, headers={"Retry-After": 1}),
            lambda reply: Reply(503),
            lambda reply: Reply(reply.status, reply.body, reply.headers, cut=True),
        ]
    )
    return lambda request, reply: (
        re.search(pattern, request.path) and next(faults, lambda _: None)(reply)
    )


def json_reply(status, /, **content):
    return Reply(status, json.dumps(content).encode(), {"Content-Type": "application/json"})


class Cds(Server):
    """The Climate Data Store, with its results on `store`, another host."""

    KEY = "0123-secret-4567"

    def __init__(self, store: Files, folder: Path):
        super().__init__()
        self.store, self.folder = store, folder
        self.jobs: list[dict] = []
        self.most_fields = 1000

    def answer(self, request):
        if request.headers.get("PRIVATE-TOKEN") != self.KEY:
            return json_reply(401, title="Authentication failed")
        match request.path.removeprefix("/api/retrieve/v1/").split("/"):
            case ["processes", dataset]:
                return json_reply(200, id=dataset)
            case ["processes", dataset, "execution"]:
                return self.submit(dataset, json.loads(request.body)["inputs"])
            case ["jobs", job]:
                return json_reply(200, jobID=job, status="successful")
            case ["jobs", job, "results"]:
                size = len(self.store.files[f"/{job}.nc"])
                asset = {"href": f"{self.store.url}/{job}.nc", "file:size": size}
                return json_reply(200, asset={"value": asset})
        return json_reply(404, title="not found")

    def submit(self, dataset, inputs):
        calendar = itertools.product(*(inputs[key] for key in ("year", "month", "day", "time")))
        times = [f"{year}-{month}-{day}T{time}" for year, month, day, time in calendar]
        upper_air = dataset == "reanalysis-era5-pressure-levels"
        levels = sorted(map(int, inputs["pressure_level"]), reverse=True) if upper_air else [0]
        if len(times) * len(levels) * len(inputs["variable"]) > self.most_fields:
            return json_reply(403, title="cost limits exceeded", detail="Your request is too large")
        north, west, south, east = inputs["area"]
        grid = np.arange(north, south - 0.1, -0.25), np.arange(west, east + 0.1, 0.25)
        names = {
            long.removesuffix("_at_surface"): name
            for name, (long, *_) in VARIABLES.items()
            if (name in UPPER_AIR) == upper_air
        }
        result = xr.Dataset(coords={"time": pd.DatetimeIndex(times)})
        for name in map(names.get, inputs["variable"]):
            values = weather(name, times, levels, *grid).broadcast_like(result.time)
            result[name.removesuffix("_sfc")] = values.transpose("time", ...)
        job = f"job-{len(self.jobs)}"
        self.jobs.append(inputs)
        self.store.files[f"/{job}.nc"] = self.netcdf(result)
        link = {"rel": "monitor", "href": f"{self.url}/api/retrieve/v1/jobs/{job}"}
        return json_reply(201, jobID=job, status="accepted", links=[link])

    def netcdf(self, result):
        result = result.rename(time="valid_time")
        if "level" in result.dims:
            result = result.rename(level="pressure_level")
            result.pressure_level.attrs["units"] = "hPa"
        expver = ("valid_time", ["0001"] * result.sizes["valid_time"])
        result = result.assign_coords(number=0, expver=expver)
        path = self.folder / "reply.nc"
        result.to_netcdf(path, encoding={"valid_time": {"units": "seconds since 1970-01-01"}})
        if "tp" not in result:
            return path.read_bytes()
        # The store may zip a result, whatever was asked for.
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.write(path, "data_stream-oper_stepType-accum.nc")
        return buffer.getvalue()


def weatherbench_files(folder, times):
    """The three stores, by path. Forecasts are perfect, and HRES T0's precipitation is zero."""
    times = pd.DatetimeIndex(times)

    def states(times):
        fields = {VARIABLES[n][0]: weather(n, times) for n in [*SURFACE, *UPPER_AIR, "swvl1"]}
        return xr.Dataset(fields | {"total_precipitation_6hr": rain(times)})

    era5 = states(times).assign({VARIABLES[name][0]: weather(name) for name in STATICS})
    analyses = states(times).sortby("latitude")
    analyses["total_precipitation_6hr"] *= 0
    leads, starts = pd.to_timedelta([0, 6, 12], "h"), times[times.hour % 12 == 0]
    runs = [states(starts + lead).assign_coords(time=starts) for lead in leads]
    forecasts = xr.concat(runs, pd.Index(leads, name="prediction_timedelta")).transpose("time", ...)
    for path, store in {
        "era5/1959-2023_01_10-wb13-6h-1440x721_with_derived_variables.zarr": era5,
        "hres_t0/2016-2022-6h-1440x721.zarr": analyses,
        "hres/2016-2022-0012-1440x721.zarr": forecasts.sortby("latitude"),
    }.items():
        encoding = {
            name: {
                "chunks": [1 if "time" in axis else size for axis, size in values.sizes.items()],
                "compressors": [numcodecs.Blosc("lz4")],
            }
            for name, values in store.items()
        }
        store.to_zarr(folder / path, zarr_format=2, consolidated=True, encoding=encoding)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {f"/{path.relative_to(folder)}": path.read_bytes() for path in files}


def grib(parameter, level, run, step, values):
    message = eccodes.codes_grib_new_from_samples(f"regular_ll_{'pl' if level else 'sfc'}_grib2")
    keys = {
        "dataDate": int(f"{run:%Y%m%d}"),
        "dataTime": run.hour * 100,
        **({"paramId": 228} if parameter == "tp" else {"shortName": parameter}),
        **({"level": level} if level else {}),
        **(
            {"stepType": "accum", "stepRange": f"0-{step}"} if parameter == "tp" else {"step": step}
        ),
        "Nj": len(LATITUDES),
        "Ni": len(LONGITUDES),
        "latitudeOfFirstGridPointInDegrees": LATITUDES[0],
        "latitudeOfLastGridPointInDegrees": LATITUDES[-1],
        "longitudeOfFirstGridPointInDegrees": LONGITUDES[0] % 360,
        "longitudeOfLastGridPointInDegrees": LONGITUDES[-1] % 360,
        "iDirectionIncrementInDegrees": 0.25,
        "jDirectionIncrementInDegrees": 0.25,
        "packingType": "grid_ccsds",
        "bitsPerValue": 16,
    }
    for key, value in keys.items():
        eccodes.codes_set(message, key, value)
    eccodes.codes_set_values(message, values.values.ravel().astype("f8"))
    content = eccodes.codes_get_message(message)
    eccodes.codes_release(message)
    return content


class OpenData(Files):
    """ECMWF's open data, whose forecasts are perfect."""

    def publish(self, run, steps):
        stream = "scda" if run.hour % 12 and run < pd.Timestamp("2026-05-12") else "oper"
        for step in steps:
            valid = [run + step * HOUR]
            fields = [(VARIABLES[name][3], 0, weather(name, valid)) for name in SURFACE]
            for name in UPPER_AIR:
                values = weather(name, valid, [*LEVELS, 1000]) / (9.80665 if name == "z" else 1)
                fields += [(VARIABLES[name][3], n, values.sel(level=n)) for n in [*LEVELS, 1000]]
            if step > 0:
                fields.append(("tp", 0, rain(valid, step)))
            content, index = b"", ""
            for parameter, level, values in fields:
                message = grib(parameter, level, run, step, values)
                entry = {"type": "fc", "step": str(step), "param": parameter}
                entry |= {"levtype": "pl", "levelist": str(level)} if level else {"levtype": "sfc"}
                index += (
                    json.dumps(entry | {"_offset": len(content), "_length": len(message)}) + "\n"
                )
                content += message
            stem = f"/{run:%Y%m%d/%H}z/ifs/0p25/{stream}/{run:%Y%m%d%H}0000-{step}h-{stream}-fc"
            self.files |= {f"{stem}.grib2": content, f"{stem}.index": index.encode()}

import os

import pandas as pd
import pytest

from commands.program import australis

from .services import Cds, Files, OpenData, weatherbench_files

# The box crosses Greenwich, and grows to 12 by 12 cells.
CONFIG = """
output_dir: run
model: {preset: tiny, checkpoint: random}
data:
  source: cds
  files: [data/*.nc]
  region: {north: 6, south: 3.5, west: -0.75, east: 1.5}
  levels: [500, 850]
train: {period: [2020-01-30, 2020-01-31], rollout_steps: 1, batch_size: 2, max_steps: 2}
forecast: {period: [2020-02-01T00, 2020-02-01T06], steps: 1, check: false}
"""


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    times = pd.date_range("2020-01-29", "2020-02-02T18", freq="6h")
    return weatherbench_files(tmp_path_factory.mktemp("stores"), times)


@pytest.fixture
def files():
    """Stands in for Hugging Face, for WeatherBench 2, and for the host of CDS's results."""
    with Files() as server:
        yield server


@pytest.fixture
def weatherbench(files, stores):
    files.files |= stores
    return files


@pytest.fixture
def cds(files, tmp_path):
    with Cds(files, tmp_path) as server:
        yield server


@pytest.fixture
def open_data():
    with OpenData() as server:
        yield server


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my [first] project"
    folder.mkdir()
    (folder / "run.yaml").write_text(CONFIG)
    return folder


@pytest.fixture
def run(project, tmp_path, files, cds, open_data):
    """Runs a command on the project, with every service on the loopback interface."""
    (tmp_path / ".cdsapirc").write_text(f"url: {cds.url}/api\nkey: {cds.KEY}\n")
    environment = {name: value for name, value in os.environ.items() if "CDSAPI" not in name} | {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "HF_ENDPOINT": files.url,
        "AUSTRALIS_WEATHERBENCH_URL": files.url,
        "AUSTRALIS_OPEN_DATA_URL": open_data.url,
        "no_proxy": "127.0.0.1",
    }

    def command(name, *arguments, status=0):
        return australis(name, "run.yaml", *arguments, status=status, env=environment, cwd=project)

    return command

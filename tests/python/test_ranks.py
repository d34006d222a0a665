"""Under mpirun, ranks share the work and give one process's results."""

import csv
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
import xarray as xr
from safetensors.torch import load_file

from parity.harness import BUILD, make_weather, stamp
from peer.files import write_weather

pytestmark = pytest.mark.skipif(not shutil.which("mpirun"), reason="there is no mpirun")

WEATHER = make_weather((12, 16), times=16)
TIMES = [stamp(moment) for moment in WEATHER.times]
# Seven starts in batches of three: uneven shares, and a last batch that leaves a rank idle.
CONFIG = f"""
device: cpu
precision: fp32
model: {{preset: tiny, checkpoint: random}}
data: {{files: weather.nc, levels: {list(WEATHER.layout.levels)}}}
lora: {{targets: [all-linear]}}
train:
  period: [{TIMES[0]}, {TIMES[9]}]
  validation: [{TIMES[10]}, {TIMES[15]}]
  rollout_steps: 2
  batch_size: 3
  max_steps: 6
  save_seconds: 0
forecast: {{period: [{TIMES[11]}, {TIMES[13]}], steps: 2, check: false}}
"""
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]


@pytest.fixture
def config(tmp_path):
    write_weather(tmp_path / "weather.nc", WEATHER)
    (tmp_path / "run.yaml").write_text(CONFIG)
    return tmp_path / "run.yaml"


def command(config, ranks, job, name, *options):
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    folder = f"output_dir={config.parent / name}"
    return [*launcher, BUILD / "australis", job, config, folder, "--quiet", *options]


def run(*arguments):
    return subprocess.run(
        command(*arguments), check=True, stdout=subprocess.PIPE, text=True, timeout=60
    ).stdout


def column(path, name):
    with path.open() as file:
        return [float(row[name] or "nan") for row in csv.DictReader(file)]


def assert_same_training(one, other):
    for table in ("metrics.csv", "validation.csv"):
        assert column(other / table, "loss") == pytest.approx(column(one / table, "loss"), rel=1e-4)
    first, second = (
        torch.cat(
            [
                value.flatten()
                for name, value in sorted(
                    load_file(folder / "adapter/adapter_model.safetensors").items()
                )
                if "lora_B" in name
            ]
        )
        for folder in (one, other)
    )
    assert (first - second).norm() < 1e-2 * first.norm()


@pytest.mark.parametrize("members", [1, 3])
def test_two_ranks_train_forecast_and_score_as_one_does(config, members):
    config.write_text(f"{CONFIG}ensemble: {{members: {members}}}")
    one, two = config.parent / "one", config.parent / "two"
    for job in ("train", "forecast", "score"):
        alone, shared = run(config, 1, job, "one"), run(config, 2, job, "two")
        assert len(shared.splitlines()) == len(alone.splitlines())

    assert_same_training(one, two)
    names = sorted(file.name for file in (one / "forecasts").iterdir())
    assert sorted(file.name for file in (two / "forecasts").iterdir()) == names
    for name in names:
        found, expected = (xr.load_dataset(folder / "forecasts" / name) for folder in (two, one))
        assert abs(found.t - expected.t).max() < 0.01
    scores = column(one / "scores.csv", "value")
    assert column(two / "scores.csv", "value") == pytest.approx(
        scores, rel=1e-3, abs=0.05, nan_ok=True
    )
    assert {file.suffix for file in (two / "sums").iterdir()} == {".sums"}


def ranks_of(launcher):
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text()
    return [int(child) for child in children.split()]


def test_a_dead_rank_ends_the_job_and_other_ranks_resume_it(config):
    options = ("train.max_steps=40", "train.replay_buffer=6", "--resume")
    run(config, 1, "train", "whole", *options)

    log = config.parent / "broken" / "metrics.csv"
    job = subprocess.Popen(command(config, 2, "train", "broken", *options))
    while job.poll() is None and not (log.exists() and log.read_text().count("\n") > 4):
        time.sleep(0.002)
    os.kill(max(ranks_of(job)), signal.SIGKILL)
    assert job.wait(timeout=20) != 0

    output = run(config, 3, "train", "broken", *options)
    assert "Resumed from step" in output
    assert "Resumed from step 0." not in output
    assert_same_training(config.parent / "whole", config.parent / "broken")


def test_processes_that_mpi_does_not_connect_are_refused(config):
    environment = os.environ | {"SLURM_STEP_NUM_TASKS": "2"}
    done = subprocess.run(
        command(config, 1, "train", "out"), env=environment, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "srun --mpi=pmix" in done.stderr
    assert not (config.parent / "out").exists()


@pytest.fixture
def two_hosts():
    """Two network namespaces on one wire: their names and addresses."""
    hosts = {f"australis{os.getpid()}{side}": f"10.77.0.{i + 1}" for i, side in enumerate("ab")}
    first, second = hosts

    def ip(line):
        return subprocess.run(["ip", *line.split()], capture_output=True).returncode == 0

    if not (shutil.which("ip") and ip(f"netns add {first}")):
        pytest.skip("network namespaces need root and iproute2")
    try:
        assert ip(f"netns add {second}")
        assert ip(f"link add wire netns {first} type veth peer name wire netns {second}")
        for name, address in hosts.items():
            assert ip(f"-n {name} address add {address}/24 dev wire")
            assert ip(f"-n {name} link set wire up") and ip(f"-n {name} link set lo up")
        yield hosts
    finally:
        for name in hosts:
            ip(f"netns delete {name}")


def test_ranks_on_two_hosts_train_as_one_process_does(config, two_hosts):
    first, second = two_hosts
    # Stands in for ssh. With a name of its own, the second host shares no memory with the first.
    agent = config.parent / "agent"
    remote = f'ip netns exec {second} unshare --uts sh -c "hostname {second}; $*"'
    agent.write_text(f"#!/bin/sh\nshift\nexec {remote}\n")
    agent.chmod(0o755)
    launcher = ["ip", "netns", "exec", first, *MPIRUN, "--host", ",".join(two_hosts.values())]
    launcher += ["-n", "2", "--map-by", "node", "--bind-to", "none"]
    launcher += [
        "--prtemca",
        "plm_ssh_agent",
        agent,
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "tcp,self",
    ]
    subprocess.run(
        [*launcher, *command(config, 1, "train", "two", "threads=1")], check=True, timeout=60
    )

    run(config, 1, "train", "one")
    assert_same_training(config.parent / "one", config.parent / "two")
    counters = ["ip", "netns", "exec", second, "cat", "/sys/class/net/wire/statistics/rx_bytes"]
    adapter = config.parent / "two" / "adapter" / "adapter_model.safetensors"
    assert int(subprocess.check_output(counters)) > 3 * adapter.stat().st_size

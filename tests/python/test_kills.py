"""A run that is killed at random moments and resumed ends as an unbroken one does."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from safetensors.torch import load_file

from parity.harness import BUILD, make_weather, stamp
from peer.files import write_weather

KILLS = int(os.environ.get("AUSTRALIS_TEST_KILLS", 6))
WEATHER = make_weather((12, 16), times=16)
TIMES = [stamp(moment) for moment in WEATHER.times]
STEPS = 6 * KILLS
CONFIG = f"""
device: cpu
model: {{preset: tiny, checkpoint: random}}
data: {{files: weather.nc, levels: {list(WEATHER.layout.levels)}}}
boundary: {{width: 2}}
train:
  period: [{TIMES[0]}, {TIMES[10]}]
  validation: [{TIMES[11]}, {TIMES[15]}]
  rollout_steps: 3
  batch_size: 2
  max_steps: {STEPS}
  save_seconds: 0
"""


def table(path: Path, columns: int) -> list[list[str]]:
    return [line.split(",")[:columns] for line in path.read_text().splitlines()]


@pytest.mark.parametrize("kind", ["train.replay_buffer=4", "ensemble.members=4"])
def test_kills_change_nothing(tmp_path, kind):
    write_weather(tmp_path / "weather.nc", WEATHER)
    (tmp_path / "run.yaml").write_text(CONFIG)
    whole, broken = tmp_path / "whole", tmp_path / "broken"

    def start(folder):
        command = [BUILD / "australis", "train", tmp_path / "run.yaml", f"output_dir={folder}"]
        return subprocess.Popen([*command, kind, "--resume", "--quiet"], stdout=subprocess.PIPE)

    assert start(whole).wait() == 0
    seconds_a_step = float(table(whole / "metrics.csv", 7)[-1][-1]) / STEPS
    draws = random.Random(0)
    log = broken / "metrics.csv"
    for _ in range(KILLS):
        # The run writes its log anew as it takes up its state. The kill comes within a few steps.
        before = log.exists() and log.stat().st_mtime_ns
        run = start(broken)
        while run.poll() is None and (log.exists() and log.stat().st_mtime_ns) == before:
            time.sleep(0.001)
        time.sleep(draws.uniform(0, 4 * seconds_a_step))
        run.kill()
        assert run.wait() == -signal.SIGKILL
        for path in broken.rglob("*.safetensors"):
            if not any(part.startswith(".") for part in path.relative_to(broken).parts):
                load_file(path)

    output = start(broken).communicate()[0].decode()
    assert "Resumed from step" in output
    assert "Resumed from step 0." not in output
    adapter = "adapter/adapter_model.safetensors"
    assert (broken / adapter).read_bytes() == (whole / adapter).read_bytes()
    assert table(log, 6) == table(whole / "metrics.csv", 6)
    assert not list(broken.rglob("*.part"))

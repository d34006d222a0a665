"""Australis's side of each measure. Speeds are in milliseconds per sample-step."""

import csv
import itertools
import json
import shutil
import statistics
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.inputs import data_files
from bench.processes import Process, Usage, start_tool
from bench.work import Work


@dataclass(frozen=True)
class Training:
    usage: Usage
    metrics: list[dict[str, str]]


class Australis:
    """Drives the command line, with every run in a new folder under `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self.output = scratch / "run"
        self.config = scratch / "config.yaml"
        self.trained = scratch / "adapter"

    def run(self, work: Work, command: str, files: list[str], **sections: Any) -> Usage:
        shutil.rmtree(self.output, ignore_errors=True)
        lora = {"rank": work.rank, "alpha": 4, "targets": work.targets}
        config = {
            "output_dir": str(self.output),
            "device": work.device,
            "precision": work.precision,
            "model": {"preset": work.preset, "checkpoint": str(work.checkpoint)},
            "data": {"files": files, "levels": work.levels},
            "lora": "none" if work.targets == ["none"] else lora,
        }
        self.config.write_text(json.dumps(config | sections))  # JSON is YAML.
        program = str(Path(work.build) / "australis")
        return Process(f"australis {command}", [program, command, str(self.config)]).finish()

    def train(self, work: Work, batch: int, starts: int, **length: int) -> Training:
        options = {
            "period": [work.stamp(0), work.stamp(work.times_for(starts) - 1)],
            "rollout_steps": work.steps,
            "batch_size": batch,
            # Every update is the peer's: the same length and loss, with no race or validation.
            "rollout_schedule": [],
            "variable_weights": {},
            "learning_rate": 5e-4,
            "validation": "none",
        }
        usage = self.run(work, "train", data_files(work, starts), train=options | length)
        if not self.trained.exists():
            shutil.copytree(self.output / "adapter", self.trained)
        with (self.output / "metrics.csv").open() as file:
            return Training(usage, list(csv.DictReader(file)))

    def forecast_options(self, work: Work, starts: int) -> dict[str, Any]:
        if not self.trained.exists():
            self.train(replace(work, steps=1), batch=1, starts=1, max_steps=1)
        return {
            "period": [work.stamp(1), work.stamp(starts)],
            "steps": work.steps,
            "adapter": str(self.trained),
            "check": False,
        }

    def forecast(self, work: Work, starts: int, batch: int | None = None) -> Usage:
        options = self.forecast_options(work, starts) | ({"batch_size": batch} if batch else {})
        usage = self.run(work, "forecast", data_files(work, starts), forecast=options)
        written = len(self.forecast_files())
        assert written == starts, f"{written} forecasts were written for {starts} starts"
        return usage

    def forecast_files(self) -> list[Path]:
        return list((self.output / "forecasts").glob("*.nc"))

    def forecast_speed(self, work: Work, few: int, many: int, batch: int | None) -> float:
        """From the difference of a short run and a long one, which start up alike."""
        medians = [
            statistics.median(
                self.forecast(work, starts, batch).seconds for _ in range(work.repeats)
            )
            for starts in (few, many)
        ]
        return 1e3 * (medians[1] - medians[0]) / ((many - few) * work.steps)

    def seconds_to_first_file(self, work: Work) -> float:
        usage = self.forecast(work, starts=1)
        return self.forecast_files()[0].stat().st_ctime - usage.launched

    def score(self, work: Work, starts: int) -> Usage:
        options = self.forecast_options(work, starts)
        return self.run(work, "score", data_files(work, starts), forecast=options)


def training_speed(work: Work, training: Training, batch: int, warm_up: int) -> float:
    ends = [float(row["seconds"]) for row in training.metrics][warm_up - 1 :]
    seconds = statistics.median(later - earlier for earlier, later in itertools.pairwise(ends))
    return 1e3 * seconds / (batch * work.steps)


def roll_out_speed(work: Work, batch: int) -> float:
    """Through the library, with no files written."""
    tool = start_tool(
        work,
        "australis_time_forecaster",
        device=work.device,
        precision=work.precision,
        preset=work.preset,
        checkpoint=str(work.checkpoint),
        files=data_files(work, batch),
        levels=work.levels,
        batch=batch,
        steps=work.steps,
        repeats=work.repeats,
    )
    seconds = tool.receive()["seconds"]
    tool.finish()
    return 1e3 * statistics.median(seconds) / (batch * work.steps)

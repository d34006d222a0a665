"""The measures on a GPU. The peers compile side by side, and then everything is timed alone."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bench.inputs import data_files, ensure_weights
from bench.ours import Australis, roll_out_speed, training_speed
from bench.processes import Process, start_worker
from bench.report import OURS, Report
from bench.work import Setting, Work

MEASURES = ["train", "forecast", "files", "epoch", "score"]
MEMORY = "Peak GPU memory in training, GiB"
YEAR = 1450  # Starts.


def title(task: str, batch: int) -> str:
    name = "Training" if task == "train" else "Forecasting, no files"
    return f"{name}, batch {batch}, ms per sample-step"


@dataclass
class GpuBenchmark:
    work: Work
    report: Report
    scratch: Path
    sides: list[str]
    modes: list[str]  # The peer's.
    batch: int | None

    def __post_init__(self) -> None:
        self.work = replace(self.work, steps=self.work.steps or 8)
        self.ours = Australis(self.scratch)
        self.batches = {
            "train": [self.batch or 8],
            "forecast": [self.batch] if self.batch else [32, 1],
        }

    def run(self, measures: list[str]) -> None:
        workers = {
            (task, Setting(mode, batch)): start_worker(
                self.work, "time_on_gpu", task=task, setting=Setting(mode, batch)
            )
            for task in measures
            for batch in self.batches.get(task, [])
            for mode in self.modes
            if "peer" in self.sides
        }
        if "ours" in self.sides:
            with self.report.attempt("inputs"):
                self.prepare(measures)
        self.time_peers(workers)
        for measure in measures if "ours" in self.sides else []:
            for batch in self.batches.get(measure, self.batches["train"]):
                with self.report.attempt(f"{measure} (ours)"):
                    getattr(self, measure)(batch)

    def prepare(self, measures: list[str]) -> None:
        with ThreadPoolExecutor() as pool:
            weights = pool.submit(ensure_weights, self.work)
            if {"epoch", "score"} & set(measures):
                data_files(self.work, YEAR)
            weights.result()
        self.report.say("Weights and data are ready")

    def time_peers(self, workers: dict[tuple[str, Setting], Process]) -> None:
        ready = {}
        for (task, setting), worker in workers.items():
            with self.report.attempt(f"{task} ({setting})"):
                worker.receive()
                ready[task, setting] = worker
        for (task, setting), worker in ready.items():
            with self.report.attempt(f"{task} ({setting})"):
                worker.proceed()
                result = worker.receive()
                peer = "Tuned peer" if setting.mode == "tuned" else f"Stock peer, {setting.mode}"
                self.report.add(title(task, setting.batch), peer, result["speed"], result["device"])
                if task == "train":
                    self.report.add(MEMORY, peer, result["gibibytes"])
                worker.finish()

    def train(self, batch: int) -> None:
        # One epoch of warm-up, which leaves the data in memory as the peers have it.
        epoch = 8
        training = self.ours.train(self.work, batch, epoch * batch, max_steps=4 * epoch)
        speed = training_speed(self.work, training, batch, warm_up=epoch)
        self.report.add(title("train", batch), OURS, speed)
        self.report.add(MEMORY, OURS, max(float(row["memory_gib"]) for row in training.metrics))

    def forecast(self, batch: int) -> None:
        self.report.add(title("forecast", batch), OURS, roll_out_speed(self.work, batch))

    def files(self, _: int) -> None:
        speed = self.ours.forecast_speed(replace(self.work, repeats=1), 32, 288, self.batch)
        self.report.add("Forecasting with NetCDF written, ms per sample-step", OURS, speed)

    def epoch(self, batch: int) -> None:
        training = self.ours.train(self.work, batch, YEAR, epochs=1)
        note = f"{len(training.metrics)} updates in {training.metrics[-1]['seconds']} s"
        measure = f"One epoch of {YEAR} starts, launch to exit, s"
        self.report.add(measure, OURS, training.usage.seconds, note)

    def score(self, _: int) -> None:
        seconds = self.ours.score(self.work, YEAR).seconds
        self.report.add(f"Scoring {YEAR} starts with two models, launch to exit, s", OURS, seconds)

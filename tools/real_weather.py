"""Repeats the experiments of docs/skill.md on real ERA5, and prints them as Markdown tables."""

import argparse
import os
import re
import shutil
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skill.europe import CROP, OTHER_CROPS, WHOLE_BOX, prepare
from skill.program import Outcome, australis, print_row, read
from skill.ridge import read_states, ridge_errors

EIGHTIES = range(1980, 1990)
SEEDS = range(3)
FIGURES = [(variable, lead) for variable in ("2t", "msl") for lead in ("6", "24", "48")]
HEADINGS = ["2t, K", "msl, Pa"]
# One rate and one length throughout, with Aurora's own loss.
FIXED_RECIPE = {
    "learning_rate": 5e-4,
    "rollout_schedule": [],
    "variable_weights": {},
    "validation": "none",
}


def shown(*runs: Sequence[float]) -> list[str]:
    """The mean of each of the six figures, as two cells."""
    means = [statistics.mean(figure) for figure in zip(*runs, strict=True)]
    return [", ".join(f"{v:.2f}" for v in means[:3]), ", ".join(f"{v:.0f}" for v in means[3:])]


@dataclass(frozen=True)
class Trial:
    training: Outcome
    errors: dict[str, list[float]]  # The six figures, by model.
    folder: Path

    def chosen(self, key: str) -> str:
        record = (self.folder / "resolved" / "train.yaml").read_text()
        return re.findall(rf"^train\.{key}: (.*)", record, re.MULTILINE)[0]


@dataclass(frozen=True)
class Experiments:
    data: Path
    folder: Path
    config: Path
    fresh_hours: float

    def empty_folder(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def score(self, out: Path, **keys: Any) -> dict[str, list[float]]:
        australis("score", self.config, output_dir=out, **keys)
        rows = [row for row in read(out / "scores.csv") if row["metric"] == "rmse"]
        rmse = {(r["model"], r["variable"], r["lead_hours"]): float(r["value"]) for r in rows}
        return {model: [rmse[model, *figure] for figure in FIGURES] for model, _, _ in rmse}

    def trial(self, name: str, **keys: Any) -> Trial:
        out = self.empty_folder(name)
        training = australis("train", self.config, output_dir=out, **keys)
        return Trial(training, self.score(out, **keys), out)

    def compare(self, name: str, folder: str, **keys: Any) -> Trial:
        """Prints one row for the mean of the seeds, and returns the first of them."""
        trials = [self.trial(f"{folder}-{seed}", seed=seed, **keys) for seed in SEEDS]
        print_row(
            name,
            f"{statistics.mean(trial.training.cpu_seconds for trial in trials):.1f}",
            f"{statistics.mean(int(trial.chosen('max_steps')) for trial in trials):.0f}",
            ", ".join(trial.chosen("learning_rate") for trial in trials),
            *shown(*(trial.errors["finetuned"] for trial in trials)),
        )
        return trials[0]

    def recipes(self) -> None:
        print_row("The crop", "CPU seconds", "Updates", "Rates", *HEADINGS, header=True)
        for seconds in (9, 22):
            first = self.compare(f"{seconds} s", f"cap-{seconds}", train__hours=seconds / 3600)
        for model in ("pretrained", "persistence", "yesterday", "climatology"):
            print_row(model, "", "", "", *shown(first.errors[model]))

    def fixed(self) -> None:
        print_row("The crop", "CPU seconds", "Updates", "Rates", *HEADINGS, header=True)
        self.compare("The fixed recipe", "fixed", train=FIXED_RECIPE)

    def precision(self) -> None:
        print_row("The crop", "Seed", *HEADINGS, header=True)
        train = {"max_steps": 800, "learning_rate": 2e-3}
        for name in ("auto", "fp32"):
            for seed in SEEDS:
                trial = self.trial(f"{name}-{seed}", seed=seed, precision=name, train=train)
                print_row(name, seed, *shown(trial.errors["finetuned"]))

    def crops(self) -> None:
        print_row("Crop", "Model", "Seconds", *HEADINGS, header=True)
        for place, (name, box) in enumerate({"The crop": CROP, **OTHER_CROPS}.items()):
            trial = self.trial(f"crop-{place}", data__region=box, train__hours=0.05)
            seconds = f"{trial.training.seconds:.0f}"
            print_row(name, "finetuned", seconds, *shown(trial.errors["finetuned"]))
            print_row("", "persistence", "", *shown(trial.errors["persistence"]))

    def fresh(self) -> None:
        trial = self.trial(
            "fresh",
            model__checkpoint="fresh",
            data__region=WHOLE_BOX,
            train={
                "period": ["1980-01-01", "1989-12-31"],
                "epochs": 100,
                "hours": self.fresh_hours,
            },
        )
        print(f"\n{trial.training.seconds:.0f} s, {trial.chosen('max_steps')} updates")
        print(f"at a learning rate of {trial.chosen('learning_rate')}")
        print_row("The whole box", *HEADINGS, header=True)
        for model, errors in trial.errors.items():
            print_row(model, *shown(errors))

    def ridge(self) -> None:
        test = read_states(self.data, [2022, 2023], WHOLE_BOX)
        test = test.sel(valid_time=slice("2022-12-31T18", None))
        errors = ridge_errors(read_states(self.data, EIGHTIES, WHOLE_BOX), test, starts=1448)
        print_row("The whole box", *HEADINGS, header=True)
        print_row("Ridge regression", *shown(errors))

    def driver(self) -> None:
        whole = self.empty_folder("whole-box")
        australis(
            "forecast",
            self.config,
            output_dir=whole,
            data__region=WHOLE_BOX,
            forecast__adapter="none",
        )
        bare = self.trial("bare")
        nested = self.trial("nested", boundary__width=4)
        files = [whole / "forecasts" / "*.nc"]
        driven = self.score(nested.folder, boundary={"width": 4, "driver": files})
        print_row("The crop", *HEADINGS, header=True)
        print_row("No ring", *shown(bare.errors["finetuned"]))
        print_row("A ring of analyses: a hindcast", *shown(nested.errors["finetuned"]))
        print_row("A ring from the driver", *shown(driven["finetuned"]))
        print_row("The driver itself", *shown(driven["driver"]))

    def selection(self) -> None:
        print_row("Starts", "CPU seconds", "Updates", "Rates", *HEADINGS, header=True)
        for rule in (None, "random", "entropy-density"):
            train = {"max_steps": 1000, "learning_rate": 8e-3, "selection": rule and {"rule": rule}}
            self.compare(f"20% by `{rule}`" if rule else "All", f"starts-{rule}", train=train)

    def check(self) -> None:
        def alarms(name: str, **keys: Any) -> None:
            out = self.empty_folder("check")
            if "train" in keys:
                australis("train", self.config, output_dir=out, **keys)
            australis("forecast", self.config, output_dir=out, may_fail=True, **keys)
            counts = [len(list(out.glob(f"{kind}forecasts/*.nc"))) for kind in ("", "diverged-")]
            print_row(name, *counts)

        print_row("Forecasts", "Passed", "Put aside", header=True)
        alarms("The base, on the whole box", data__region=WHOLE_BOX, forecast__adapter="none")
        alarms("The base, on the crop", forecast__adapter="none")
        alarms("Tuned for 22 s, on the crop", train={"hours": 22 / 3600})
        alarms(
            "Ten updates from `random`, over Norway",
            model__checkpoint="random",
            data={
                "files": [self.data.parent / "era5-norway" / "*.nc"],
                "levels": [700, 850, 925, 1000],
                **dict.fromkeys(["statics", "variables", "region"]),
            },
            lora="none",
            train={
                "period": ["2025-06-01", "2025-06-04"],
                "rollout_steps": 1,
                "max_steps": 10,
                "learning_rate": 1e-2,
            },
            forecast__period=["2025-06-05", "2025-06-07"],
        )

    def hours(self) -> None:
        """The full-size model with random weights, on the demo's simulated weather."""
        demo = self.empty_folder("demo")
        australis("demo", "--out", demo, may_fail=True, train__max_steps=1)
        print_row("Model", "Cap, s", "Taken, s", "Updates", header=True)
        full_size: dict[str, Any] = {
            "model": {"preset": "small", "checkpoint": "random"},
            "lora": None,
            "train": dict.fromkeys(["max_steps", "batch_size", "learning_rate"]),
        }
        for name, cap, config, keys in [
            ("Tiny, on the crop", 15, self.config, {}),
            ("Small, on 64 by 80 cells", 180, demo / "demo.yaml", full_size),
        ]:
            out = self.empty_folder("hours")
            taken = australis("train", config, output_dir=out, **keys, train__hours=cap / 3600)
            print_row(name, cap, f"{taken.seconds:.1f}", len(read(out / "metrics.csv")))

    def demos(self) -> None:
        print_row("Instruction set", "Seeds that fail", "Mean seconds", header=True)
        for cap in ("", "avx2"):
            os.environ["AUSTRALIS_MAX_ISA"] = cap
            runs = [
                australis("demo", "--out", self.empty_folder("demo"), seed=seed, may_fail=True)
                for seed in range(10)
            ]
            failed = [seed for seed, run in enumerate(runs) if run.status != 0]
            print_row(cap or "all", failed, f"{statistics.mean(run.seconds for run in runs):.0f}")
        del os.environ["AUSTRALIS_MAX_ISA"]


PARTS = [
    "recipes", "fixed", "precision", "crops", "fresh", "ridge", "driver", "selection", "check",
    "hours", "demos",
]  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder era5-europe")
    parser.add_argument("--out", type=Path, default=Path("runs/real-weather"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--fresh-hours", type=float, default=0.2)
    arguments = parser.parse_args()
    # A second thread gains the tiny model little, and would blur the CPU times.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    data, folder = arguments.data.resolve(), arguments.out.resolve()
    config = prepare(data, folder, [*EIGHTIES, *range(2020, 2024)])
    experiments = Experiments(data, folder, config, arguments.fresh_hours)
    for part in arguments.only:
        getattr(experiments, part)()


if __name__ == "__main__":
    main()

"""Repeats the comparisons in docs/active-learning.md, and prints them as Markdown tables."""

import argparse
import csv
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

PROGRAM = Path(__file__).parents[1] / "build" / "australis"
RULES = ["entropy-density", "entropy", "least-confidence", "margin", "core-set", "quire", "random"]
FEW_COLUMNS = ["MinTemp", "MaxTemp", "Rainfall", "Humidity3pm"]

Rows = list[dict[str, str]]


def australis(*words: object, **keys: object) -> str:
    """A key's dots are written as double underscores."""
    overrides = [f"{k.replace('__', '.')}={json.dumps(v, default=str)}" for k, v in keys.items()]
    call = [str(PROGRAM), *map(str, words), *overrides]
    done = subprocess.run(call, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def read(path: Path) -> Rows:
    with path.open() as file:
        return list(csv.DictReader(file))


def spread(values: Sequence[float], digits: int = 2) -> str:
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{deviation}"


def print_row(*cells: object, header: bool = False) -> None:
    print("\n" * header + "| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def compare_stations(arguments: argparse.Namespace, folder: Path) -> None:
    config = folder / "stations.yaml"
    config.write_text(australis("init", "stations"))

    def run(**keys: object) -> Rows:
        keys = {"file": arguments.records, "seeds": list(range(arguments.seeds)), **keys}
        australis("stations", config, output_dir=folder, stations=keys)
        return read(folder / "stations.csv")

    def percent(rows: Rows, rule: str, fraction: float, metric: str = "accuracy") -> list[float]:
        wanted = [r for r in rows if r["rule"] == rule and float(r["fraction"]) == fraction]
        return [100 * float(row[metric]) for row in wanted]

    warm, cold = run(rules=RULES), run(rules=RULES, transfer=False)
    print_row(
        "Rule", "Labels", "Accuracy", "Over random", "F1", "Brier", "Accuracy without transfer",
        header=True,
    )  # fmt: skip
    for rule, share in [(RULES[0], 0.0), *((rule, 0.2) for rule in RULES), ("all", 1.0)]:
        accuracy = percent(warm, rule, share)
        lead = [a - b for a, b in zip(accuracy, percent(warm, "random", 0.2), strict=True)]
        print_row(
            f"`{rule}`" if share else "none",
            f"{share:.0%}",
            spread(accuracy),
            spread(lead) if share == 0.2 and rule != "random" else "",
            spread(percent(warm, rule, share, "f1"), 1),
            spread(percent(warm, rule, share, "brier")),
            spread(percent(cold, rule, share)) if share else "",
        )

    shares = [0.05, 0.1, 0.15, 0.2]
    print_row("Accuracy", *(f"{share:.0%}" for share in shares), "All", header=True)
    few, few_cold = run(features=FEW_COLUMNS), run(features=FEW_COLUMNS, transfer=False)
    alone = run(neighbours=0)
    for name, rows, rule in [
        ("`entropy-density`", warm, RULES[0]),
        ("`random`", warm, "random"),
        ("`entropy-density`, no transfer", cold, RULES[0]),
        ("`random`, no transfer", cold, "random"),
        ("`entropy-density`, no neighbours", alone, RULES[0]),
        ("`random`, no neighbours", alone, "random"),
        ("`entropy-density`, four columns", few, RULES[0]),
        ("`entropy-density`, four columns, no transfer", few_cold, RULES[0]),
    ]:
        curve = [spread(percent(rows, rule, share)) for share in shares]
        print_row(name, *curve, spread(percent(rows, "all", 1.0)))


def compare_aurora(arguments: argparse.Namespace, folder: Path) -> None:
    def trial(seed: int, **train: object) -> tuple[float, float, float]:
        """The mean cut in held-out RMSE, the seconds of `train`, and those spent choosing."""
        keys = {
            "output_dir": tempfile.mkdtemp(dir=folder),
            "seed": seed,
            "threads": 1,  # The model is too small to gain from more.
            "data__region": {"north": -24, "south": -31.75, "west": 20, "east": 27.75},
            "train": {"validation": None, "max_steps": None, "epochs": arguments.epochs}
            | {"period": [arguments.first, "2021-01-31"], **train},
            "score__baselines": ["pretrained"],
        }
        began = time.perf_counter()
        choosing = re.search(r"in ([\d.]+) s", australis("train", config, **keys))
        seconds = time.perf_counter() - began
        australis("score", config, **keys)
        rmse = {
            (row["model"], row["variable"], row["level"], row["lead_hours"]): float(row["value"])
            for row in read(Path(str(keys["output_dir"])) / "scores.csv")
            if row["metric"] == "rmse"
        }
        fields = [key[1:] for key in rmse if key[0] == "finetuned"]
        cuts = [1 - rmse["finetuned", *field] / rmse["pretrained", *field] for field in fields]
        return 100 * statistics.mean(cuts), seconds, float(choosing[1]) if choosing else 0

    config = arguments.demo / "demo.yaml"
    seeds = range(arguments.seeds)
    print_row(
        "Starts", "Cut in RMSE (%)", "Gain (%)", "Time (%)", "Seconds", "Choosing", header=True
    )
    everything = [trial(seed) for seed in seeds]

    def report(name: str, trials: list[tuple[float, float, float]]) -> None:
        pairs = list(zip(trials, everything, strict=True))
        print_row(
            name,
            spread([cut for cut, _, _ in trials]),
            *(spread([100 * own[i] / whole[i] for own, whole in pairs], 1) for i in (0, 1)),
            *(f"{statistics.mean(own[i] for own in trials):.2f}" for i in (1, 2)),
        )

    report(f"All, {arguments.epochs} epochs", everything)
    for rule in arguments.rules:
        trials = [trial(s, selection={"rule": rule}, epochs=arguments.chosen_epochs) for s in seeds]
        report(f"20% by `{rule}`, {arguments.chosen_epochs} epochs", trials)
    as_long = round(arguments.chosen_epochs / 5)
    report(f"All, {as_long} epochs", [trial(seed, epochs=as_long) for seed in seeds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    stations = commands.add_parser("stations", help="the station classifier, on weatherAUS")
    stations.add_argument("records", type=Path, help="weatherAUS.zip")
    stations.add_argument("--seeds", type=int, default=5)
    stations.set_defaults(compare=compare_stations)
    aurora = commands.add_parser("aurora", help="train.selection, on the simulated atmosphere")
    aurora.add_argument("demo", type=Path, help="a folder that `australis demo` has written")
    aurora.add_argument("--first", default="2021-01-01", help="of the training days, to 2021-01-31")
    aurora.add_argument("--seeds", type=int, default=3)
    aurora.add_argument("--epochs", type=int, default=10)
    aurora.add_argument("--chosen-epochs", type=int, default=15)
    aurora.add_argument("--rules", nargs="+", default=[*RULES[:2], *RULES[4:]])
    aurora.set_defaults(compare=compare_aurora)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.compare(arguments, Path(folder))


if __name__ == "__main__":
    main()

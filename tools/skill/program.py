"""Runs the program for an experiment, and prints its figures as Markdown tables."""

import csv
import json
import resource
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PROGRAM = Path(__file__).parents[2] / "build" / "australis"

Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    seconds: float
    cpu_seconds: float


def australis(*words: object, may_fail: bool = False, **keys: object) -> Outcome:
    """A key's dots are written as double underscores."""
    overrides = [f"{k.replace('__', '.')}={json.dumps(v, default=str)}" for k, v in keys.items()]

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, cpu_before = time.perf_counter(), cpu_seconds()
    call = [str(PROGRAM), *map(str, words), *overrides]
    done = subprocess.run(call, capture_output=True, text=True)
    if done.returncode != 0 and not may_fail:
        raise SystemExit(done.stderr)
    seconds = time.perf_counter() - began
    return Outcome(done.returncode, done.stdout, done.stderr, seconds, cpu_seconds() - cpu_before)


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

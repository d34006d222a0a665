"""Child processes, with their wall time and peak memory."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from bench.work import Work


class MeasureError(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    launched: float  # On the clock of file times.
    seconds: float
    gibibytes: float  # The peak resident set.


class Process:
    """A running program that may print results, each a line of JSON."""

    time_limit = 1800.0

    def __init__(self, name: str, command: Sequence[str], **environment: str) -> None:
        self.name = name
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.launched = time.time()
        self.child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            env=os.environ | environment,
        )

    @contextlib.contextmanager
    def output(self) -> Iterator[IO[str]]:
        """Ends the program if it overruns. One that had to wait for others gets a short grace."""
        assert self.child.stdout
        left = max(30, self.launched + self.time_limit - time.time())
        watchdog = threading.Timer(left, self.child.kill)
        watchdog.start()
        try:
            yield self.child.stdout
        finally:
            watchdog.cancel()

    def receive(self) -> dict[str, Any]:
        with self.output() as lines:
            for line in lines:
                if line.startswith("{"):
                    return json.loads(line)
        self.finish()
        raise MeasureError(f"{self.name} ended without a result")

    def proceed(self) -> None:
        """Lets a worker that has reported itself ready start its timings."""
        assert self.child.stdin
        self.child.stdin.close()

    def finish(self) -> Usage:
        with self.output() as lines:
            lines.read()
            _, status, resources = os.wait4(self.child.pid, 0)
        seconds = time.time() - self.launched
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode:
            self.log.seek(0)
            raise MeasureError(
                f"{self.name} ended with status {self.child.returncode} after {seconds:.0f} s:\n"
                + self.log.read()[-1500:]
            )
        return Usage(self.launched, seconds, resources.ru_maxrss / 2**20)


def start_worker(work: Work, job: str, **arguments: Any) -> Process:
    """Runs one of the jobs in bench/worker.py."""
    request = json.dumps({"work": asdict(work), "job": job, "arguments": arguments}, default=asdict)
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {"PYTHONPATH": os.pathsep.join(paths)}
    if work.device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""  # Or the package would autocast for the GPU.
    return Process(
        f"Python ({job})", [sys.executable, "-m", "bench.worker", request], **environment
    )


def start_tool(work: Work, name: str, **request: Any) -> Process:
    """Runs one of the C++ programs in tools/."""
    return Process(name, [str(Path(work.build) / name), json.dumps(request)])

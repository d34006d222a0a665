"""Times each command on one configuration, through the command line and through the library.

    ./run build all
    ./run exec python tools/benchmark_commands.py run.yaml train.max_steps=100

The library is the Python module, which calls C++'s `Experiment` and is already imported. Each side
writes to a new folder, which is removed afterwards.
"""

import argparse
import tempfile
import time
from pathlib import Path

import yaml

import australis
from skill import program

COMMANDS = ["check", "train", "forecast", "calibrate", "score", "bulletin", "merge"]


def command_seconds(command: str, config: Path, overrides: list[str], folder: Path) -> float:
    options = ["--out", folder / "merged.safetensors"] if command == "merge" else []
    return program.australis(command, config, *options, *overrides, output_dir=folder).seconds


def library_seconds(command: str, config: Path, overrides: list[str], folder: Path) -> float:
    pairs = (override.split("=", 1) for override in overrides)
    keys = {key: yaml.safe_load(value) for key, value in pairs} | {"output_dir": folder}
    arguments = [folder / "merged.safetensors"] if command == "merge" else []
    began = time.perf_counter()
    getattr(australis.Experiment(config, overrides=keys), command)(*arguments)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", type=Path)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--skip", nargs="+", choices=COMMANDS, default=[])
    options = parser.parse_args()
    given = (options.config, options.overrides)
    # The first run on new weights also compares precisions, which neither side should pay for.
    program.australis("check", options.config, *options.overrides)
    program.print_row("Command", "Command line, s", "Library, s", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for command in (name for name in COMMANDS if name not in options.skip):
            outside = command_seconds(command, *given, Path(folder, "command"))
            inside = library_seconds(command, *given, Path(folder, "library"))
            program.print_row(command, f"{outside:.2f}", f"{inside:.2f}")


if __name__ == "__main__":
    main()

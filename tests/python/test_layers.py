"""The compiler keeps each part to the headers that it may use."""

import json
import re
import shlex
import subprocess

import pytest

from parity.harness import BUILD


@pytest.mark.parametrize(
    ("source", "header", "refusal"),
    [
        ("cli/command.cpp", "australis/jobs/experiment.h", None),
        ("cli/command.cpp", "australis/train/train.h", "does not (directly )?depend"),
        ("cli/command.cpp", "jobs/run_folder.h", "private header"),
        ("core/grid.cpp", "australis/io/files.h", "does not (directly )?depend"),
    ],
)
def test_a_part_includes_only_what_it_uses(tmp_path, source, header, refusal):
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(c["command"] for c in commands if c["file"].endswith(f"src/{source}")))
    (tmp_path / "part.cpp").write_text(f'#include "{header}"\n')
    call = [*words[: words.index("-o")], "-fsyntax-only", tmp_path / "part.cpp"]
    done = subprocess.run(call, cwd=BUILD, capture_output=True, text=True)
    assert (done.returncode == 0) == (refusal is None), done.stderr
    assert refusal is None or re.search(refusal, done.stderr)

import pytest

from .program import australis


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Runs the demo once for each seed that is asked for, and gives its folder and its output."""
    runs = {}

    def run(seed=0):
        if seed not in runs:
            folder = tmp_path_factory.mktemp("demo")
            runs[seed] = folder, australis("demo", "--out", folder, f"seed={seed}").stdout
        return runs[seed]

    return run

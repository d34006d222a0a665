import subprocess

import pytest
import xarray as xr

from .program import ROOT, australis


def cmake(*arguments):
    subprocess.run(["cmake", *arguments], check=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    cmake("--install", ROOT / "build", "--prefix", folder)
    return folder


def test_the_program_carries_its_configurations_and_templates(prefix, demo, tmp_path):
    options = {"program": prefix / "bin" / "australis", "cwd": tmp_path, "env": {}}
    assert "south-africa-era5" in australis("init", **options).stdout
    folder = demo()[0]
    australis("score", folder / "demo.yaml", "output_dir=.", "forecast.adapter=none", **options)
    assert "<svg" in (tmp_path / "scorecard.html").read_text()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tr", "train"),
        ("train run.yaml train.ep", "train.epochs="),
        ("merge run.yaml --ou", "--out"),
        ("init south-africa-h", "south-africa-hres"),
        ("train tr", ""),
    ],
)
def test_bash_completes(prefix, typed, offered):
    script = f"""source "$0"; COMP_WORDS=(australis {typed}); COMP_CWORD={len(typed.split())}
                 _australis; echo "${{COMPREPLY[@]}}" """
    completion = prefix / "share" / "bash-completion" / "completions" / "australis"
    assert offered == subprocess.check_output(["bash", "-c", script, completion], text=True).strip()


def test_another_project_links_the_library_and_forecasts(prefix, demo, tmp_path):
    build = tmp_path / "build"
    cmake(
        *("-S", ROOT / "tests" / "package", "-B", build, "-G", "Ninja"),
        *(f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++"),
    )
    cmake("--build", build)
    folder = demo()[0]
    keys = [f"output_dir={tmp_path}", f"forecast.adapter={folder}/adapter"]
    arguments = [folder / "demo.yaml", "forecast.period=2021-02-10T00", *keys]
    written = australis(*arguments, program=build / "one_forecast").stdout.splitlines()[-1]
    with (
        xr.open_dataset(written) as ours,
        xr.open_dataset(folder / "forecasts" / "2021-02-10T00.nc") as programs,
    ):
        xr.testing.assert_allclose(ours.t2m, programs.t2m, atol=0.05)

"""Random weights and simulated data, made once and kept in the work folder."""

from pathlib import Path

from bench.processes import start_tool, start_worker
from bench.work import SPACING, Work


def ensure_weights(work: Work) -> None:
    if not work.checkpoint.exists():
        start_worker(work, "save_weights").finish()


def data_files(work: Work, starts: int) -> list[str]:
    """Compressed monthly NetCDF files that hold exactly what `starts` samples need."""
    times = work.times_for(starts)
    levels = "-".join(map(str, work.levels))
    folder = (
        Path(work.folder) / f"data-{work.rows}x{work.columns}-{levels}-{times}x{work.step_hours}h"
    )
    if not folder.exists():
        north, west = work.corner
        start_tool(
            work,
            "australis_simulate",
            folder=str(folder),
            north=north,
            south=north - (work.rows - 1) * SPACING,
            west=west,
            east=west + (work.columns - 1) * SPACING,
            spacing=SPACING,
            levels=work.levels,
            period=[work.stamp(0), work.stamp(times - 1)],
            interval_hours=work.step_hours,
        ).finish()
    return sorted(map(str, folder.glob("*.nc")))

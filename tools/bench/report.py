"""Figures, printed as they come and again as one table."""

import contextlib
import time
from collections.abc import Iterator

from bench.processes import MeasureError

OURS = "Australis"


class Report:
    def __init__(self) -> None:
        self.figures: dict[str, dict[str, float]] = {}
        self.failures: list[str] = []
        self.began = time.time()

    def say(self, text: str) -> None:
        print(f"[{time.time() - self.began:4.0f} s] {text}", flush=True)

    def add(self, measure: str, program: str, value: float, note: str = "") -> None:
        self.figures.setdefault(measure, {})[program] = value
        self.say(f"{measure}: {program} {value:.4g}" + (f" ({note})" if note else ""))

    @contextlib.contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A failure inside loses this figure alone."""
        try:
            yield
        except (MeasureError, OSError, KeyError, ValueError, AssertionError) as error:
            self.failures.append(name)
            self.say(f"FAILED {name}: {type(error).__name__}: {error}")

    def table(self) -> str:
        """Markdown. Lower is better in every measure, so a ratio over 1 is in our favour."""
        peers = sorted({name for row in self.figures.values() for name in row} - {OURS})
        lines = [["Measure", OURS, *(cell for peer in peers for cell in (peer, "Ratio"))]]
        lines.append(["---"] * len(lines[0]))
        for measure, row in self.figures.items():
            cells = [measure, f"{row[OURS]:.4g}" if OURS in row else ""]
            for peer in peers:
                cells.append(f"{row[peer]:.4g}" if peer in row else "")
                cells.append(f"{row[peer] / row[OURS]:.2f}x" if {peer, OURS} <= set(row) else "")
            lines.append(cells)
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

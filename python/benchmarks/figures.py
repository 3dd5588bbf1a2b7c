"""The rows that suites yield, and how a run's rows are saved."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from harness import Timing

Worst = Literal["lowest", "highest"] | None


@dataclass(frozen=True)
class Figure:
    """A number, and how it is written. A summary names the case at the `worst` end of its range."""

    value: float
    text: str
    worst: Worst = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Row:
    """Rows with the same columns share a table, and cases of the same work a row of the page.

    `met` is None where there is no target. Only the console shows `detail`.
    """

    work: str
    cells: dict[str, Figure | str]
    target: str = ""
    met: bool | None = None
    case: str = ""
    detail: str = ""

    def beside(self, column: str, cell: Figure | str) -> "Row":
        return replace(self, cells=self.cells | {column: cell})

    def in_case(self, case: str) -> "Row":
        return replace(self, case=case)


def figure(value: float, form: str, worst: Worst = None) -> Figure:
    return Figure(float(value), form.format(value), worst)


def percent(share: float, worst: Worst = None) -> Figure:
    return figure(share, "{:.1%}", worst)


def duration(seconds: float) -> Figure:
    return Figure(seconds, f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s")


def timed(work: str, seconds: float, against: str = "", ratio: Figure | str = "") -> Row:
    return Row(work, {"Time": duration(seconds), "Against": against, "Ratio": ratio})


def faster(work: str, ours: Timing, peer: str, theirs: Timing, target: float | None = None) -> Row:
    ratio = theirs.seconds / ours.seconds
    row = timed(work, ours.seconds, peer, figure(ratio, "{:.1f}x", "lowest"))
    row = replace(row, detail=f"{peer}: {duration(theirs.seconds)}")
    return replace(row, target=f"≥{target:g}x", met=ratio >= target) if target else row


def within(work: str, ours: Timing, floor: str, floor_seconds: float, target: float) -> Row:
    ratio = ours.seconds / floor_seconds
    row = timed(work, ours.seconds, floor, figure(ratio, "{:.0%}", "highest"))
    detail = f"{floor}: {duration(floor_seconds)}"
    return replace(row, target=f"≤{target:.0%}", met=ratio <= target, detail=detail)


def fits_in(work: str, ours: Timing, gibibytes: float | None = None) -> Row:
    peak = ours.peak_bytes / 2**30
    cells = {"Time": duration(ours.seconds), "Peak GiB": figure(peak, "{:.2f}", "highest")}
    return Row(work, cells, f"<{gibibytes:g}", peak < gibibytes) if gibibytes else Row(work, cells)


def save(rows: list[Row], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    plain = json.dumps(list(map(asdict, rows)), indent=1, default=lambda scalar: scalar.item())
    path.write_text(plain)


def load(path: Path) -> list[Row]:
    def cell(saved: dict | str) -> Figure | str:
        return Figure(**saved) if isinstance(saved, dict) else saved

    return [
        Row(**row | {"cells": {column: cell(saved) for column, saved in row["cells"].items()}})
        for row in json.loads(path.read_text())
    ]

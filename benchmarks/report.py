"""Timings beside the floor, and the tables that show them."""

import os
import platform
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import psutil

from release.commands import run

from .client import Server

Cell = dict[str, str | float]  # "text" is shown; the numbers behind it go to --json


@dataclass
class Table:
    title: str
    method: str
    rows: dict[str, dict[str, Cell]] = field(default_factory=dict)

    def put(self, row: str, column: str, text: str, **numbers: float) -> None:
        self.rows.setdefault(row, {})[column] = {"text": text, **numbers}

    def put_amount(self, row: str, column: str, value: float, unit: str) -> None:
        self.put(row, column, f"{figure(value)} {unit}", **{unit: value})

    def put_ratio(self, row: str, column: str, ours: float, baseline: float) -> None:
        text = f"{figure(ours)} ms, {ours / baseline:.2f}× {figure(baseline)} ms"
        self.put(row, column, text, ms=ours, baseline=baseline, ratio=ours / baseline)

    def put_targets(self, targets: dict[str, str]) -> None:
        for row in targets.keys() & self.rows.keys():
            self.put(row, "Target", targets[row])

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for cells in self.rows.values() for column in cells))
        columns.sort(key=lambda column: column == "Target")
        lines = [["", *columns], ["---"] * (len(columns) + 1)]
        for row, cells in self.rows.items():
            lines.append([row, *(str(cells[c]["text"]) if c in cells else "" for c in columns)])
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"### {self.title}\n\n{self.method}\n\n{grid}\n"


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 1 else 2}f}"


def elapsed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


class Stopwatch:
    """Times calls by name. After each it times the floor, an empty call, so that both meet the same load."""

    def __init__(self, floor: Server) -> None:
        self._floor = floor
        self._samples: dict[str, list[tuple[float, float]]] = {}

    def time[T](self, name: str, action: Callable[..., T], /, *args: object, **options: object) -> T:
        start = time.perf_counter()
        result = action(*args, **options)
        spent = (time.perf_counter() - start) * 1000
        # Only the second counts: the first wakes an idle process, and a slow floor would flatter the ratio.
        floors = [elapsed_ms(lambda: self._floor.reply("nothing", {})) for _ in range(2)]
        self._samples.setdefault(name, []).append((spent, floors[1]))
        return result

    def cells(self) -> dict[str, Cell]:
        floor = median(floor for samples in self._samples.values() for _, floor in samples)
        cells: dict[str, Cell] = {"floor": {"text": f"{figure(floor)} ms", "ms": floor}}
        for name, samples in self._samples.items():
            ms = median(spent for spent, _ in samples)
            cells[name] = {"text": f"{figure(ms)} ms, {figure(ms / floor)}×", "ms": ms, "ratio": ms / floor}
            cells[name] |= {"worst": max(samples)[0], "calls": len(samples)}
        return cells

    def report(self, table: Table, column: str) -> None:
        for row, cell in self.cells().items():
            table.rows.setdefault(row, {})[column] = cell


def machine(python: Path) -> str:
    """`python` is the product's, which need not be this one."""
    asked = "import sys, sqlite3; print('Python', sys.version.split()[0]+', SQLite', sqlite3.sqlite_version)"
    versions = run(python, "-c", asked).strip()
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return (
        f"{names[0]}, {len(os.sched_getaffinity(0))} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB;"
        f" {platform.system()} {platform.machine()}, {versions};"
        f" load average {os.getloadavg()[0]:.1f} at the start."
    )

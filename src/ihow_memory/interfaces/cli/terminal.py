"""Printing for people. Stored text is never markup and never an escape sequence."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ...text import one_line, printable

if TYPE_CHECKING:
    from rich.progress import Progress


def say(text: str, *, error: bool = False) -> None:
    # Flushed here, where Typer can still catch a closed pipe and end quietly.
    print(printable(text), file=sys.stderr if error else sys.stdout, flush=True)


def minute(at: str) -> str:
    return at[:16].replace("T", " ")


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """A table on a terminal; tab-separated lines for a pipe."""
    cells = [[one_line(printable(str(cell))) for cell in row] for row in rows]
    if not cells:
        say(empty, error=True)
    elif not sys.stdout.isatty():
        say("\n".join("\t".join(row) for row in cells))
    else:
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        shown = Table(box=box.SIMPLE_HEAD, show_header=any(columns), show_edge=False)
        for place, name in enumerate(columns):
            shown.add_column(name, overflow="fold", no_wrap=all(len(row[place]) <= 17 for row in cells))
        for row in cells:
            shown.add_row(*map(Text, row))
        Console().print(shown)


class ProgressBar:
    """Appears on a terminal only, and only for work that is long enough to need it."""

    def __init__(self, title: str, least: int) -> None:
        self._title, self._least = title, least
        self._bar: Progress | None = None

    def __call__(self, done: int, total: int) -> None:
        if total < self._least or not sys.stderr.isatty():
            return
        if not self._bar:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True)
            self._bar.add_task(self._title, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done)
        if done >= total:
            self._bar.stop()
            self._bar = None

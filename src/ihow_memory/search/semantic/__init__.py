"""Finding notes by meaning. While it is off, this file is all that runs. docs/semantic.md has the method."""

import os
import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...index.database import Database
from ...index.queries import Index
from ...settings import Settings
from ..lexical import ByWords

if TYPE_CHECKING:
    from .engine import Engine
    from .hybrid import Hybrid

_engines: dict[Path, tuple[tuple[int, int], Engine]] = {}
_switching, _serving = threading.Lock(), threading.Event()


@cache
def choice_file(home: Path) -> Path:
    """It exists while semantic search is on, and names the model's folder beside it."""
    return home / ".semantic" / "enabled.json"


def running_engine(settings: Settings) -> Engine | None:
    """The engine, or None while it is off. Checks `choice_file` each time, to notice a change at once."""
    choice = choice_file(settings.home)
    with _switching:
        try:
            status = os.stat(choice)
            version = status.st_ino, status.st_mtime_ns
        except OSError:
            version = None
        if choice in _engines and _engines[choice][0] != version:
            _engines.pop(choice)[1].retire()
        if version and choice not in _engines:
            from .engine import Engine

            _engines[choice] = version, Engine(choice, is_serving=_serving.is_set())
        return _engines[choice][1] if version else None


def start_serving(settings: Settings) -> None:
    """Load the model while the server starts. From now on, nobody waits long for it."""
    _serving.set()
    running_engine(settings)


def rankers(
    indexes: Iterable[Index], settings: Settings, *, wait: bool = True
) -> Callable[[Database], ByWords | Hybrid]:
    """What ranks each store's notes. A command that cannot wait for the model does not load it."""
    if (wait or _serving.is_set()) and (running := running_engine(settings)):
        return running.rankers(indexes, wait)
    return lambda db: ByWords(db.postings)


def erase_unused_vectors(index: Index) -> None:
    """Erase every model's vectors of text that no note holds, even while semantic search is off."""
    from ...index.vectors import VectorFile, notes_after
    from .windows import windows

    if files := list(index.layout.state.glob("vectors-*.sqlite")):
        notes = index.query(lambda db: notes_after(db, 0, limit=-1))
        used = {window.key for note in notes for window in windows(*note)}
        for file in files:
            with VectorFile(file) as vectors:
                vectors.keep_only(used)

"""Bringing the history and tasks of a project's checkouts into one folder, and back when they part."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..index.database import discard_other_formats
from ..store.checkouts import Known
from ..store.files import make_folder, write_text
from .records import Sessions

_LENT = "lent.json"  # in a checkout's own folder: where each file that was taken from it is now
_SESSION_FILES = (".ndjson", ".private", ".work.json", ".context.json")


def gather_sessions(members: list[Known], first: Known, folder: Callable[[Known, str], Path]) -> None:
    """`first` is the checkout whose folders hold everything. Records follow a checkout that has moved."""
    kinds = ("history", "sessions")
    has_moved = [_gather(folder(each, kind), folder(first, kind)) for each in members for kind in kinds]
    moves = {old: each.path for each in members for old in each.former}
    if moves or any(has_moved):
        Sessions.at(folder(first, "sessions")).follow(moves, renumbers=any(has_moved))


def _gather(own: Path, shared: Path) -> bool:
    """Move what one checkout has kept into the project's folder, which may be its own. True if any moved."""
    places: dict[str, str] = {}
    with suppress(OSError, ValueError):
        places = json.loads((own / _LENT).read_bytes())
    with suppress(OSError):
        places |= {name: "." for name in os.listdir(own) if name.endswith(_SESSION_FILES) and own != shared}
    files = [Path(os.path.normpath(own / place / name)) for name, place in places.items()]
    if not (files := [file for file in files if file.exists() and not (shared / file.name).exists()]):
        return False
    if own != shared:
        write_text(own / _LENT, json.dumps(dict.fromkeys(places, os.path.relpath(shared, own))))
    make_folder(shared)
    for file in files:
        with suppress(FileNotFoundError):  # another process is doing the same
            file.rename(shared / file.name)
    for folder in {shared, *(file.parent for file in files)}:
        discard_other_formats(folder / "turns-none")  # so all of them
    if own == shared:
        (own / _LENT).unlink(missing_ok=True)
    return True

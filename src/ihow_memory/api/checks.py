"""The checks that `doctor` makes on a store."""

import os
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .. import COMMAND
from ..store import events, lock
from ..store.layout import Layout
from . import linking, semantic
from .memory import Memory
from .status import problems

Fault = tuple[str, str]  # what is wrong, and how to mend it


@dataclass
class Check:
    check: str
    ok: bool
    detail: str
    remedy: str
    warning: bool = False  # worth the user's attention, though `ok` is true


def check(memory: Memory) -> list[Check]:
    """Check the store's permissions, lock, log, index and files, and semantic search."""
    layout, meaning = memory.layout, semantic.status(memory)
    files = [(f"{bad.path}: {bad.problem}", bad.problem.startswith("secret_")) for bad in problems(memory)]
    mend = f"mend the file, then run `{COMMAND} reindex`"
    revoke = f"revoke the secret, then edit the file or run `{COMMAND} purge PATH`"
    return [
        _verdict_on("permissions", _permission_faults(layout)),
        _verdict_on("lock", _lock_faults(layout)),
        _verdict_on("log", _log_faults(layout)),
        _verdict_on("index", _index_faults(memory)),
        _verdict_on("notes", [(text, mend) for text, is_secret in files if not is_secret]),
        _verdict_on("secrets", [(text, revoke) for text, is_secret in files if is_secret]),
        Check("semantic", not meaning.remedy, meaning.detail, meaning.remedy or ""),
        *(Check("project", True, each.in_words(), "", True) for each in linking.links(memory).unsure),
    ]


def _verdict_on(name: str, faults: Iterable[Fault]) -> Check:
    first = list(faults)[:10]
    detail, remedy = ("; ".join(dict.fromkeys(fault[side] for fault in first)) for side in (0, 1))
    return Check(name, not first, detail, remedy)


def _permission_faults(layout: Layout) -> Iterator[Fault]:
    ours = {layout.memory / "_mcp" if layout.shared else layout.base, layout.state}
    for folder in sorted(folder for folder in ours | {layout.memory} if folder.is_dir()):
        mode, name = folder.stat().st_mode, shlex.quote(str(folder))
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) or not mode & 0o200:
            yield f"{folder} cannot be written", f"chmod u+rwx {name}"
        elif folder in ours and os.name == "posix" and mode & 0o077:
            yield f"{folder} is open to other users", f"chmod 700 {name}"


def _lock_faults(layout: Layout) -> Iterator[Fault]:
    for path, owner in lock.long_held(layout):  # a dead owner's is no fault: the next write breaks it
        remedy = f"if it is no memory server: rm {shlex.quote(str(path))}"
        yield f"process {owner} has held {path} for minutes", remedy


def _log_faults(layout: Layout) -> Iterator[Fault]:
    for log in events.logs(layout):
        name = layout.filename(log)
        try:
            lines = events.tail(layout, log).split(b"\n")
        except OSError as error:
            yield f"{log} cannot be read ({error.strerror})", f"make {name} a file that you can read"
            continue
        # Most damaged lines are harmless. A damaged forget is not, since its note is back in recall.
        for number, line in enumerate(lines, 1):
            if b'"memory.forgotten"' in line and not events.parse(line):
                remedy = f"delete that line of {name}, and run `{COMMAND} forget` again"
                yield f"{log} has a damaged forget on line {number}", remedy


def _index_faults(memory: Memory) -> Iterator[Fault]:
    for index in memory.indexes:
        is_intact = index.is_intact()
        if index.in_memory_because:
            remedy = "free the disk, or set stateRoot to a writable folder"
            yield f"{index.file} cannot be used: {index.in_memory_because}", remedy
        elif not is_intact:
            yield f"{index.file} is damaged", f"{COMMAND} reindex"

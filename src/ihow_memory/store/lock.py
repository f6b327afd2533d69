"""The write lock that iHow Memory also takes: a file that exists, holding its owner's pid."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .. import clock, processes
from ..errors import Refusal
from .files import make_folder, private, stamp
from .layout import Layout

TIMEOUT_SECONDS = 5.0
_TURNS = 6  # while the lock keeps passing to other processes, wait this many timeouts in all
_RETRY_SECONDS = 0.025
_OWNERLESS_SECONDS = 60
_EMPTY_SECONDS = 2  # its owner writes to it at once, so an empty lock this old is from a crash
_queues: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


@contextmanager
def locked(layout: Layout, seconds: float = TIMEOUT_SECONDS) -> Iterator[None]:
    """Wait up to `seconds` for each process that holds the lock. A thread cannot take it twice."""
    paths, queue = layout.locks(), _queues[layout.memory]
    with ExitStack() as held:
        if not queue.acquire(timeout=TIMEOUT_SECONDS):
            raise _timeout(paths[0])
        held.callback(queue.release)
        for path in paths:
            make_folder(path.parent)
            _acquire(path, seconds)
            held.callback(path.unlink, missing_ok=True)
        yield


def _acquire(path: Path, seconds: float) -> None:
    began = held_since = time.monotonic()
    holding, pause = None, 0.002
    while not _create(path):
        now = time.monotonic()
        with suppress(FileNotFoundError):
            if holding != (holding := stamp(path.lstat())):
                held_since = now
        if now - held_since > seconds or now - began > _TURNS * seconds:
            raise _timeout(path)
        if pause == _RETRY_SECONDS and _is_stale(path):
            _break(path)
        time.sleep(pause)
        pause = min(2 * pause, _RETRY_SECONDS)


def _is_stale(path: Path) -> bool:
    try:
        age = time.time() - path.lstat().st_mtime
        owner, since, *_ = [*path.read_text("ascii", "replace").split(), "", ""]
    except OSError:
        return False
    if owner.isdigit() and 0 < int(owner) < 2**31 and int(owner) != os.getpid():
        started = processes.start_time(int(owner))
        # A process that is well younger than the lock has only been given its owner's id.
        return started is None or (started > 0 and age > time.time() - started + _OWNERLESS_SECONDS)
    at = clock.normalised(since)
    return clock.age_seconds(at) > _OWNERLESS_SECONDS if at else abs(age) > _EMPTY_SECONDS


def long_held(layout: Layout) -> Iterator[tuple[Path, str]]:
    """Each lock that a live process has held for minutes, with that process's id."""
    for path in layout.locks():
        with suppress(OSError):
            if not _is_stale(path) and time.time() - path.stat().st_mtime > _OWNERLESS_SECONDS:
                yield path, path.read_text("ascii", "replace").partition("\n")[0][:12]


def _create(path: Path) -> bool:
    try:
        with open(path, "xb", opener=private) as file:
            file.write(f"{os.getpid()}\n{clock.instant()}\n".encode())
    except FileExistsError:
        return False
    except OSError:
        with suppress(OSError):
            if not path.stat().st_size:  # created, but the disk is full
                path.unlink()
        raise
    return True


def _break(path: Path) -> None:
    from filelock import FileLock

    # Two waiters can both judge a lock stale. One at a time, the second sees the first's new lock.
    with FileLock(f"{path}.guard", timeout=TIMEOUT_SECONDS, mode=0o600), suppress(FileNotFoundError):
        before = path.read_bytes()
        if _is_stale(path) and path.read_bytes() == before:
            path.rename(f"{path}.stale-{os.getpid()}").unlink()


def _timeout(path: Path) -> Refusal:
    return Refusal("workspace_lock_timeout", f"another process holds {path}. Nothing was written; try again.")

"""The write lock that iHow Memory also takes: a file that exists, holding its owner's pid."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .. import clock
from ..errors import Refusal
from .files import make_folder, private, stamp
from .layout import Layout

_TIMEOUT_SECONDS = 5.0
_TURNS = 6  # timeouts to wait in all while the lock keeps changing hands
_RETRY_SECONDS = 0.025
_OWNERLESS_SECONDS = 60
_EMPTY_SECONDS = 2  # its owner writes to it at once, so an empty lock this old is from a crash
_queues: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


@contextmanager
def locked(layout: Layout, seconds: float = _TIMEOUT_SECONDS) -> Iterator[None]:
    """Waits `seconds` for another process. Not re-entrant. Never hold it across git or indexing."""
    paths, queue = layout.locks(), _queues[layout.memory]
    with ExitStack() as held:
        if not queue.acquire(timeout=_TIMEOUT_SECONDS):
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
        if pause == _RETRY_SECONDS and is_stale(path):
            _break(path)
        time.sleep(pause)
        pause = min(2 * pause, _RETRY_SECONDS)


def is_stale(path: Path) -> bool:
    try:
        age = time.time() - path.lstat().st_mtime
        owner, since, *_ = [*path.read_text("ascii", "replace").split(), "", ""]
    except OSError:
        return False
    if owner.isdigit() and 0 < int(owner) < 2**31 and int(owner) != os.getpid():
        return process_start(int(owner)) is None
    at = clock.normalised(since)
    return clock.age_seconds(at) > _OWNERLESS_SECONDS if at else abs(age) > _EMPTY_SECONDS


def process_start(pid: int) -> float | None:
    """When a live process started; None if it is dead."""
    import psutil  # only a contended lock or a crash sweep pays for the import

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else float(process.create_time())
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        return 0.0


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
    with FileLock(f"{path}.guard", timeout=_TIMEOUT_SECONDS, mode=0o600), suppress(FileNotFoundError):
        before = path.read_bytes()
        if is_stale(path) and path.read_bytes() == before:
            path.rename(f"{path}.stale-{os.getpid()}").unlink()


def _timeout(path: Path) -> Refusal:
    return Refusal("workspace_lock_timeout", f"another process holds {path}. Nothing was written; try again.")

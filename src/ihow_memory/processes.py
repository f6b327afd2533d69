"""Telling whether another process is still alive."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

Owner = tuple[int, float]  # a process's id, and a time that tells it from others with that id
_held: dict[Path, object] = {}
_holding = threading.Lock()
_OWNER = os.getpid(), time.time()


def start_time(pid: int) -> float | None:
    """When a live process started, or 0 if the system will not say. None if it is dead."""
    import psutil  # slow to import, and only needed for a held lock

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else float(process.create_time())
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        return 0.0


def this_process(folder: Path) -> Owner:
    """Hold a lock in the folder until we die. Unlike an id, it can be seen from a container or a sandbox."""
    from filelock import FileLock  # slow to import, and only a host's server needs it

    with _holding, suppress(OSError):
        if not (file := folder / f"{name_of(_OWNER)}.alive").exists():
            _held[folder] = FileLock(file, mode=0o600, thread_local=False).acquire(timeout=1)
    return _OWNER


def living(folder: Path) -> set[str]:
    """The names of the processes that hold a lock in the folder. The files of dead ones are removed."""
    from filelock import FileLock

    names = set()
    for file in folder.glob("*.alive"):
        try:
            with FileLock(file, timeout=0, mode=0o600):
                file.unlink(missing_ok=True)
        except OSError:  # such as Timeout
            names.add(file.stem)
    return names


def name_of(owner: Owner) -> str:
    return f"{owner[0]}-{owner[1]:.3f}"

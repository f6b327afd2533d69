"""Following hand edits through the system's file notifications, so that no query has to scan."""

import logging
import os
import threading
import time
from typing import TYPE_CHECKING

from watchfiles._rust_notify import RustNotify  # public, and unlike `watch` it starts at once

from ..store.layout import is_skipped

if TYPE_CHECKING:
    from .freshness import FreshCache

_GROUP_MS, _STEP_MS, _POLL_MS = 300, 100, 1000
_RESCAN_SECONDS = 300  # notifications can be lost, and some network mounts send none
_FLOOD = 4000  # this many at once may have overflowed the system's queue


def follow(index: "FreshCache", watching: threading.Event) -> None:
    while True:
        try:
            with _notifier([tree for tree in index.layout.trees.values() if os.path.isdir(tree)]) as notifier:
                is_restart = watching.is_set()
                watching.set()
                (index.rescan if is_restart else index.catch_up)()
                _relay(notifier, index)
        except Exception:
            logging.getLogger(__name__).debug("the watch on %s failed", index.layout.memory, exc_info=True)
            watching.set()
        time.sleep(0.5)
        while not index.layout.memory.is_dir():
            time.sleep(0.5)


def _notifier(folders: list[str]) -> RustNotify:
    try:
        return RustNotify(folders, False, False, _POLL_MS, True, True)
    except Exception:  # the system's limit on watches is used up
        return RustNotify(folders, False, True, _POLL_MS, True, True)


def _relay(notifier: RustNotify, index: "FreshCache") -> None:
    """Returns when the memory folder itself is moved or deleted, which ends the watch."""
    due = time.monotonic() + _RESCAN_SECONDS
    while index.layout.memory.is_dir():
        changes = notifier.watch(_GROUP_MS, _STEP_MS, _RESCAN_SECONDS * 1000, None)
        refs = set() if isinstance(changes, str) else {index.layout.ref_of(path) for _, path in changes}
        # Only a scan lists what cannot be used: a name that is not UTF-8, or a symlink.
        named = (ref for ref in refs if ref and not is_skipped(ref))
        is_odd = any(
            "\ufffd" in r or r in index.unusable or os.path.islink(index.layout.filename(r)) for r in named
        )
        if is_odd or len(refs) > _FLOOD or time.monotonic() > due or refs & {"memory", "memory/_events"}:
            index.rescan()
            due = time.monotonic() + _RESCAN_SECONDS
        elif relevant := [ref for ref in refs if ref and (ref.endswith(".ndjson") or not is_skipped(ref))]:
            index.refresh(relevant)
        if "memory" in refs:
            return

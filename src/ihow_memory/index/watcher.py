"""Following hand edits through the system's file notifications, so that no query has to scan."""

import logging
import os
import threading
import time
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from watchfiles._rust_notify import RustNotify  # public, and unlike `watch` it starts at once

from ..store.layout import is_skipped

if TYPE_CHECKING:
    from .freshness import FreshCache

_GROUP_MS, _STEP_MS, _CHECK_SECONDS = 300, 100, 1
_RESCAN_SECONDS = 300  # notifications can be lost, and some network mounts send none
_ADDED = 1
_FLOOD = 4000  # this many at once may have overflowed the system's queue


def follow(index: FreshCache, watching: threading.Event) -> None:
    while not index.closed.is_set():
        started, notifier = time.monotonic(), None
        with suppress(Exception):  # such as when the system's limit on watches is used up
            notifier = RustNotify(list(folders := _folders(index)), False, False, 0, True, False)
        try:
            is_restart = watching.is_set()
            watching.set()
            with notifier or nullcontext():
                (index.rescan if is_restart else index.catch_up)()
                if notifier and folders:
                    _relay(notifier, index, folders)
                    continue
        except Exception:
            logging.getLogger(__name__).debug("the watch on %s failed", index.layout.memory, exc_info=True)
        # With no watch, each round is a scan. Those take about a tenth of the time.
        index.closed.wait(min(max(_CHECK_SECONDS, 10 * (time.monotonic() - started)), 30))


def _folders(index: FreshCache) -> dict[str, int]:
    return {tree: os.stat(tree).st_ino for tree in index.layout.trees.values() if os.path.isdir(tree)}


def _relay(notifier: RustNotify, index: FreshCache, folders: dict[str, int]) -> None:
    """Returns when the watch must be made again: a folder was replaced, or a new one may be unwatched."""
    due, layout = time.monotonic() + _RESCAN_SECONDS, index.layout
    while not index.closed.is_set() and _folders(index) == folders:
        changes = notifier.watch(_GROUP_MS, _STEP_MS, _CHECK_SECONDS * 1000, index.closed)
        if isinstance(changes, str):
            changes = set()
        refs = {ref for _, path in changes if (ref := layout.ref_of(path))}
        named = {ref for ref in refs if not is_skipped(ref)}
        added = (path for change, path in changes if change == _ADDED and layout.ref_of(path) in named)
        if refs & layout.trees.keys() or any(map(os.path.isdir, added)):
            return
        # Only a scan lists what cannot be used: a name that is not UTF-8, or a symlink.
        has_link = any(os.path.islink(layout.filename(ref)) for ref in named)
        is_odd = has_link or any("\ufffd" in ref or ref in index.unusable for ref in named)
        if is_odd or len(refs) > _FLOOD or time.monotonic() > due or "memory/_events" in refs:
            index.rescan()
            due = time.monotonic() + _RESCAN_SECONDS
        elif relevant := named | {ref for ref in refs if ref.endswith(".ndjson")}:
            index.refresh(relevant)

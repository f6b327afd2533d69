"""Keeping one store's index as fresh as its files, and rebuilding it whenever it cannot be trusted."""

import sqlite3
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import batched
from pathlib import Path

from ..errors import Refusal
from ..model import Progress
from ..store import events
from ..store.files import make_folder
from ..store.layout import Layout, is_markdown, is_skipped
from . import catalogue
from .cache import Cache
from .database import Database, file_in
from .replay import RecentLogs, Replay, unread_bytes

_BATCH = 600  # files in a transaction; queries and other processes get their turn between batches
_QUICK_SCAN = 20_000  # files whose times can be compared in a moment
_BACKLOG_BYTES = 256 * 1024


def index_file(layout: Layout) -> Path:
    return file_in(layout.state, "notes")


class FreshCache(Cache):
    """With `watch`, a thread follows hand edits; without, the files are scanned once."""

    def __init__(self, layout: Layout, *, watch: bool, progress: Progress | None = None) -> None:
        make_folder(layout.memory)
        super().__init__(index_file(layout), catalogue.SCHEMA)
        self.layout, self.is_watched = layout, watch
        self.unusable: dict[str, str] = {}  # what a scan could not list, and why
        self._progress = progress
        self._watching = threading.Event()
        self._usable = threading.Event()  # scanned, or too large for a turn to wait for
        self._recent = RecentLogs(layout)
        self._seen_logs: dict[str, str | None] | None = None
        self._looked_at: object = None
        if watch and not layout.checkout:
            from .watcher import follow

            threading.Thread(target=follow, args=(self, self._watching), daemon=True).start()
        else:
            self._watching.set()

    def query[T](self, ask: Callable[[Database], T], patience: float | None = None) -> T:
        """Catch up with the log, then ask.

        By default it waits for the first scan of the files. With `patience` it waits at most that many
        seconds, and not at all for a large store, and the answer is from what has been indexed so far.
        """

        def fresh_answer(db: Database) -> T:
            with self._mutex:
                if (stamps := self._recent.stamps()) != self._seen_logs:
                    self._replay(db, stamps if self._scanned.is_set() else self._all_logs(db))
                    self._seen_logs = stamps
            if patience is None:
                self._scan_once(db)
            elif not self._scanned.is_set():
                self._scan_in_background(self.catch_up)
                self._usable.wait(patience)
            with self._mutex, db.transaction("DEFERRED"):
                return ask(db)

        return self._recovering(fresh_answer)

    def look_again_if(self, state: object) -> None:
        """Have the next query compare every file, unless `state` is as it was the last time."""
        if self._looked_at not in (None, state):
            self._scanned.clear()
            self._usable.clear()
        self._looked_at = state

    def catch_up(self) -> None:
        self.query(lambda db: None)

    def refresh(self, refs: Iterable[str]) -> None:
        """Take in changes to these files, logs and folders."""
        changed = list(refs)

        def take_in(db: Database) -> None:
            self._replay(db, [ref for ref in changed if ref.endswith(".ndjson") and "/_events/" in ref])
            self._sync(db, self._stale(db, changed))
            for ref in changed:
                if not is_skipped(f"{ref}/") and not self.layout.regular_file(ref):
                    self._scan_folder(db, ref)

        self._recovering(take_in)

    def rescan(self) -> None:
        def look_again(db: Database) -> None:
            self._replay(db, self._all_logs(db))
            self._scan(db)

        self._recovering(look_again)

    def rebuild(self) -> None:
        """Read every file again. A sound index is renewed in place, so other processes can go on using it."""

        def mark_stale(db: Database) -> None:
            with self._mutex, db.transaction():
                if not db.is_sound():
                    raise sqlite3.DatabaseError("it is damaged")
                db.sql.execute("UPDATE files SET stamp = '', length = 0")
                db.sql.execute("UPDATE logs SET stamp = '', mark = ''")
                db.sql.execute("UPDATE notes SET line = 0")

        self._recovering(mark_stale)
        self.rescan()

    def _close(self) -> None:
        super()._close()
        self._seen_logs = None
        self._usable.clear()

    def _scan_once(self, db: Database) -> None:
        if not self._scanned.is_set():
            self._watching.wait(2)  # so that no edit falls between the scan and the watch
            with self._scanning:
                if not self._scanned.is_set():
                    self._scan(db)

    def _scan(self, db: Database) -> None:
        with self._scanning:
            self.unusable.clear()
            for tree in self.layout.trees:
                self._scan_folder(db, tree)
            with self._mutex:
                if db is self._db:
                    self._scanned.set()
                    self._usable.set()

    def _all_logs(self, db: Database) -> list[str]:
        with self._mutex:
            known = (log for (log,) in db.sql.execute("SELECT log FROM logs"))
            return sorted({*events.logs(self.layout), *known})

    def _replay(self, db: Database, logs: Iterable[str]) -> None:
        with self._mutex:
            if not (unread := unread_bytes(db, self.layout, logs)):
                return
            if is_backlog := (behind := sum(unread.values())) > _BACKLOG_BYTES:
                self._scanned.clear()  # scanning is quicker than following so many events, and can be paused
            # One transaction: a process that finds a log read must also find its notes.
            with db.transaction():
                mentioned = Replay(db, self.layout).run(unread, rulings_only=is_backlog)
                stale = self._stale(db, mentioned)
                catalogue.record(db, self.layout, (catalogue.read(self.layout, path, db) for path in stale))
            if behind > 10 * _BACKLOG_BYTES:  # thousands of notes
                self._usable.set()

    def _stale(self, db: Database, refs: Iterable[str]) -> list[str]:
        stale = []
        for ref in refs:
            with self._mutex, suppress(Refusal, UnicodeError):
                if is_markdown(ref) and not is_skipped(ref):
                    known = db.sql.execute("SELECT stamp FROM files WHERE path = ?", (ref,)).fetchone()
                    is_changed = (known and known[0]) != self.layout.stamp(ref)
                    if is_changed and self.layout.holds_notes(ref.rpartition("/")[0]):
                        stale.append(ref)
        return stale

    def _scan_folder(self, db: Database, folder: str) -> None:
        with self._mutex:
            under = "SELECT path, stamp FROM files WHERE path > ? AND path < ?"
            known = dict(db.sql.execute(under, (f"{folder}/", f"{folder}0")))  # "0" sorts next after "/"
        if len(known) > _QUICK_SCAN:
            self._usable.set()
        stale = []
        with suppress(Refusal):
            files = self.layout.walk(folder, self.unusable) if self.layout.holds_notes(folder) else ()
            stale = [path for path, stamp in files if known.pop(path, None) != stamp]
        self._sync(db, [*known, *sorted(stale, reverse=True)])  # what is gone, then the newest

    def _sync(self, db: Database, paths: list[str]) -> None:
        done = 0
        for batch in batched(paths, _BATCH, strict=False):
            done += len(batch)
            readings = [catalogue.read(self.layout, path) for path in batch]
            with self._mutex, db.transaction():
                db.expect_writes(len(paths) - done)
                catalogue.record(db, self.layout, readings)
            if done < len(paths):
                self._usable.set()
            if self._progress:
                self._progress(done, len(paths))

"""Reading the event logs into the index, each line once."""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from ..errors import Refusal
from ..policy.standing import RULING_WORDS, Ruling, rulings_of
from ..store import events
from ..store.files import private, stamp
from ..store.layout import EVENT_FOLDERS, Layout, kind_of
from . import catalogue
from .database import Database

_MARKED_BYTES = 1000


class Replay:
    """One pass over some logs, inside the caller's transaction."""

    def __init__(self, db: Database, layout: Layout) -> None:
        self._db, self._layout = db, layout
        self._paths: list[str] = []
        self._keys: list[str] = []

    def run(self, logs: Iterable[str], *, rulings_only: bool) -> set[str]:
        """Store new rulings. Returns the files that new events mention (`rulings_only`: pinned ones)."""
        mentioned: set[str] = set()
        for log in logs:
            with suppress(OSError):  # an unreadable log is tried again, and reported by the health check
                self._read(log, mentioned, rulings_only)
        catalogue.reapply_rulings(self._db, self._layout, self._paths, self._keys)
        return mentioned

    def _read(self, log: str, mentioned: set[str], rulings_only: bool) -> None:
        sql, status = self._db.sql, self._layout.regular_file(log)
        known = sql.execute("SELECT mark, stamp, read_to FROM logs WHERE log = ?", (log,)).fetchone()
        if known and status and known[1] == stamp(status):
            return
        has_grown = known and status and known[2] < status.st_size and known[0] == self._mark(log, known[2])
        read_to = known[2] if has_grown else 0
        if known and not has_grown:  # deleted or rewritten, as by a git checkout of the store
            for path, key in sql.execute("SELECT path, key FROM rulings WHERE log = ?", (log,)).fetchall():
                self._paths.append(path)
                self._keys.append(key)
            sql.execute("DELETE FROM rulings WHERE log = ?", (log,))
            sql.execute("DELETE FROM logs WHERE log = ?", (log,))
        if not status:
            return
        tail = events.tail(self._layout, log, read_to)
        ruling = _lines_holding(tail, RULING_WORDS)
        for start in sorted(ruling if rulings_only else _lines_holding(tail, [b"{"])):
            if event := events.parse(tail[start : tail.find(b"\n", start) + 1 or None]):
                paths = self._paths_in(event)
                if not rulings_only or event.type == events.PINNED:  # a session's first prompt needs pins
                    mentioned.update(paths)
                if paths and start in ruling:
                    with suppress(UnicodeError):  # JSON can hold lone surrogates, and SQLite cannot
                        self._keep(log, read_to + start, event, paths[0])
        read_to += tail.rfind(b"\n") + 1  # an unfinished line is read again
        row = (log, self._mark(log, read_to), stamp(status), read_to)
        sql.execute("REPLACE INTO logs VALUES (?, ?, ?, ?)", row)

    def _mark(self, log: str, read_to: int) -> str:
        """Changes if the log is rewritten. Its inode alone would not do, since a freed one is used again."""
        with open(self._layout.filename(log), "rb", buffering=0, opener=private) as file:
            file.seek(max(read_to - _MARKED_BYTES, 0))
            return f"{os.fstat(file.fileno()).st_ino}:{zlib.crc32(file.read(min(read_to, _MARKED_BYTES)))}"

    def _paths_in(self, event: events.Event) -> list[str]:
        paths = []
        for path in (event.path, event.candidate_path):
            with suppress(Refusal, UnicodeError):
                if path.encode():
                    paths.append(self._layout.normalise(path))
        return paths

    def _keep(self, log: str, position: int, event: events.Event, path: str) -> None:
        for ruling in rulings_of(event, path):
            is_on_file = ruling.whole_file or ruling.kind == events.REVIEWED
            keys = self._keys_then(ruling) if is_on_file and not ruling.key else []
            for key in keys or [ruling.key]:
                row = (log, position, *ruling._replace(key=key))
                self._db.sql.execute("INSERT OR IGNORE INTO rulings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                self._keys.append(key)
            self._paths.append(path)

    def _keys_then(self, ruling: Ruling) -> list[str]:
        """The notes that a file held when an event named only its path, so that a rename can be followed."""
        indexed = catalogue.select(self._db, self._layout, "path = ?", ruling.path)
        held = indexed or catalogue.read(self._layout, ruling.path).notes
        earlier = [note.key for note in held if note.at <= ruling.at]
        if kind_of(ruling.path) == "journal":
            return earlier
        if ruling.kind == events.REVIEWED:  # an approval never covers what was promoted to the file later
            times = self._promoted.get(ruling.path, {})
            return [key for key in (earlier if held else times) if times.get(key, "") <= ruling.at]
        return [note.key for note in held] or list(self._promoted.get(ruling.path, {}))

    @cached_property
    def _promoted(self) -> dict[str, dict[str, str]]:
        """For each file, the key of each note that was promoted to it, and when."""
        found: dict[str, dict[str, str]] = {}
        for event in events.newest_first(self._layout, '"targetPath"'):
            found.setdefault(event.path, {})[str(event.metadata.get("candidateId"))] = event.at
        return found


def _lines_holding(data: bytes, words: Iterable[bytes]) -> set[int]:
    """The offsets of the lines that hold any of the words. Many times quicker than going line by line."""
    starts = set()
    for word in words:
        end = 0
        while (found := data.find(word, end)) >= 0:
            starts.add(data.rfind(b"\n", 0, found) + 1)
            end = data.find(b"\n", found) + 1 or len(data)
    return starts


def unread_bytes(db: Database, layout: Layout, logs: Iterable[str]) -> dict[str, int]:
    """For each of these logs that has changed since it was read, about how much of it is new."""
    unread = {}
    for log in logs:
        status = layout.regular_file(log)
        known = db.sql.execute("SELECT stamp, read_to FROM logs WHERE log = ?", (log,)).fetchone()
        last_stamp, read_to = known or (None, 0)
        if last_stamp != (status and stamp(status)):
            unread[log] = abs(status.st_size - read_to) if status else 0
    return unread


class RecentLogs:
    """Notices another writer for the price of a few stat calls, however many logs there are."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._listings: dict[str, tuple[int, list[str]]] = {}

    def stamps(self) -> dict[str, str | None]:
        return {log: self._layout.stamp(log) for folder in EVENT_FOLDERS for log in self._newest_in(folder)}

    def _newest_in(self, folder: str) -> list[str]:
        try:
            changed = os.stat(self._layout.filename(folder)).st_mtime_ns
        except OSError:
            return []
        listed, logs = self._listings.get(folder, (0, []))
        if listed != changed:
            logs = events.logs_in(self._layout, folder)[-3:]  # writers may be in different time zones
            # A folder changed within the clock's last tick can change again under the same time.
            self._listings[folder] = (changed if time.time_ns() - changed > 2e9 else 0, logs)
        return logs

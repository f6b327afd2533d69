"""The index of a project's history. It holds each turn's words and place; the text stays in the files."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import batched
from typing import NamedTuple

from ..store.history import History, KeptTurn
from ..text import to_json
from .cache import Cache
from .database import LISTED, Database, file_in
from .passages import HEADING_MARK
from .postings import Postings, expression
from .terms import STOP_WORDS, terms, tokens

_SCHEMA = """
CREATE TABLE sessions(session TEXT PRIMARY KEY, inode TEXT, size INTEGER, read_to INTEGER) WITHOUT ROWID;
CREATE TABLE turns(id INTEGER PRIMARY KEY, key TEXT, session TEXT, number INTEGER, start INTEGER);
CREATE INDEX turns_by_key ON turns(key);
CREATE INDEX turns_by_session ON turns(session, number)
"""
_NTH_NEWEST, _SAMPLE = "SELECT id FROM turns ORDER BY id DESC LIMIT 1 OFFSET ?", 4000
_INSERT = "INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?, ?)"
_BATCH = 10  # sessions in a transaction; queries get their turn between batches
# A turn's id is its time, so that a span of dates is a range of ids. Turns of one second take the next ids.
_EPOCH, _IDS_A_SECOND, _LAST_SECOND = 1_400_000_000, 64, 2**32


class Place(NamedTuple):
    """Where a turn is."""

    id: int
    key: str
    session: str
    number: int  # within its session
    start: int  # of its line in the session's file


class Turns:
    """The queries, on one state of the index and within one span of time."""

    def __init__(self, db: Database, since: str = "", until: str = "") -> None:
        self._db, self._is_whole = db, not (since or until)
        self._span = _id_at(since) if since else 0, _id_at(until or "9999-01-01T00:00Z") + _IDS_A_SECOND - 1

    @property
    def postings(self) -> Postings:
        return self._db.postings.within(*self._span)

    def holders(self, wanted: list[str]) -> dict[str, int]:
        """How many turns hold each term. In a long history, a common one is estimated from the newest."""
        counts, postings = dict.fromkeys(wanted, 0), self.postings
        if self._is_whole and (total := postings.totals()[0]) > 2 * _SAMPLE:
            (first,) = self._db.sql.execute(_NTH_NEWEST, (_SAMPLE,)).fetchone()
            sample = self._db.postings.within(first, self._span[1])
            counts |= {t: n * total // _SAMPLE for t in wanted if (n := sample.count(expression(t))) >= 20}
        return {term: count or postings.count(expression(term)) for term, count in counts.items()}

    def _places(self, where: str, *values: object) -> list[Place]:
        select = f"SELECT * FROM turns WHERE +id BETWEEN ? AND ? AND {where}"
        return list(map(Place._make, self._db.sql.execute(select, (*self._span, *values))))

    def with_ids(self, ids: list[int]) -> list[Place]:
        return self._places(f"id IN {LISTED}", to_json(ids))

    def with_key(self, start: str) -> list[Place]:
        return self._places("key >= ? AND key < ?", start, f"{start}~")

    def newest(self, limit: int) -> list[Place]:
        return self._places("id BETWEEN ?1 AND ?2 ORDER BY id DESC LIMIT ?3", limit)

    def count(self) -> int:
        return int(self._db.sql.execute("SELECT count(*) FROM turns").fetchone()[0])

    def sessions_past(self, kept: int) -> list[str]:
        """The sessions that have no turn among the newest `kept`."""
        select = f"SELECT session FROM turns GROUP BY session HAVING max(id) <= ({_NTH_NEWEST})"
        rows = self._db.sql.execute(select, (kept,)) if self.count() > kept else ()
        return [session for (session,) in rows]


class TurnIndex(Cache):
    """Whoever adds to a session's file also calls `take_in`, so each process needs to scan only once."""

    def __init__(self, history: History) -> None:
        super().__init__(file_in(history.folder, "turns"), _SCHEMA)
        self.history = history
        self._awaited = threading.Event()  # a query is waiting for the scan

    def query[T](
        self, ask: Callable[[Turns], T], since: str = "", until: str = "", patience: float | None = None
    ) -> T:
        """With `patience`, wait at most that many seconds for the scan, then answer from what is indexed."""

        def answer(db: Database) -> T:
            if not self._scanned.is_set():
                self._awaited.set()
                if patience is None:
                    self._scan(db)
                else:
                    self._scan_in_background(self.scan_gently)
                self._scanned.wait(patience or 0)
                self._awaited.clear()
            with self._mutex, db.transaction("DEFERRED"):
                return ask(Turns(db, since, until))

        return self._recovering(answer)

    def scan_gently(self) -> None:
        """Scan at a pace that leaves the process to prompts, except while a query waits."""
        self._awaited.wait(0 if self._scanned.is_set() else 1)  # a first prompt may be on its way
        self._recovering(self._scan)

    def take_in(self, sessions: Iterable[str], *, erases: bool = False) -> None:
        """Index what changed in these sessions. With `erases`, leave no trace of what was removed."""
        names = list(sessions)
        self._recovering(lambda db: self._sync(db, names))
        if erases:
            self.erase_deleted()

    def _scan(self, db: Database) -> None:
        with self._scanning:
            if self._scanned.is_set():
                return
            with self._mutex:
                rows = db.sql.execute("SELECT session, inode, size FROM sessions").fetchall()
            known = {session: (inode, size) for session, inode, size in rows}
            files = sorted(self.history.sessions().items(), key=lambda file: -file[1].st_mtime)
            stale = [name for name, now in files if known.pop(name, None) != (str(now.st_ino), now.st_size)]
            self._sync(db, [*known, *stale], rest=2)  # what is gone, then the newest
            self._scanned.set()

    def _sync(self, db: Database, sessions: list[str], rest: float = 0) -> None:
        """Unless a query waits, rest after each batch for `rest` times as long as it took."""
        for batch in batched(sessions, _BATCH, strict=False):
            start = time.monotonic()
            with self._mutex, db.transaction():
                db.postings.add([turn for session in batch for turn in self._read(db, session)], _whole)
            self._awaited.wait(rest * min(time.monotonic() - start, 1))

    def _read(self, db: Database, session: str) -> list[tuple[int, int, str, str]]:
        """Bring one session's rows up to date, and return the turns whose words are still to be listed."""
        sql, file = db.sql, None
        with suppress(FileNotFoundError):
            file = os.stat(self.history.file(session))
        known = sql.execute("SELECT inode, read_to FROM sessions WHERE session = ?", (session,)).fetchone()
        is_same_file = known and file and known[0] == str(file.st_ino) and known[1] <= file.st_size
        read_to = known[1] if is_same_file else 0
        ids = [row[0] for row in sql.execute("SELECT id FROM turns WHERE session = ?", (session,))]
        if not read_to:  # new, rewritten or deleted
            while ids:
                db.postings.remove(ids.pop())
            sql.execute("DELETE FROM turns WHERE session = ?", (session,))
            sql.execute("DELETE FROM sessions WHERE session = ?", (session,))
        added = []
        for number, (turn, start, end) in enumerate(self.history.turns(session, read_to), len(ids)):
            turn_id, read_to = _id_at(turn.at), end
            while not sql.execute(_INSERT, (turn_id, turn.key, session, number, start)).rowcount:
                turn_id += 1
            added.append((turn_id, 0, searchable_text(turn), " ".join(turn.files)))
        if file:
            row = (session, str(file.st_ino), file.st_size, read_to)
            sql.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?)", row)
        return added


def searchable_text(turn: KeptTurn) -> str:
    failures = (f"{failure.command}\n{failure.output}" for failure in turn.failures)
    return "\n".join([turn.prompt, turn.answer, *failures, *(todo.content for todo in turn.todos or ())])


def _whole(text: str, files: str) -> list[tuple[int, int, str]]:
    """A turn as one passage without stop words. The terms of its first line and its files are also marked."""
    words = [token for token in tokens(f"{text} {files}").split() if token not in STOP_WORDS]
    headings = dict.fromkeys(terms(text.partition("\n")[0][:120]) + terms(files))
    return [(0, len(text), " ".join(["", *words, *(HEADING_MARK + term for term in headings), ""]))]


def _id_at(at: str) -> int:
    with suppress(ValueError, OverflowError):
        return min(max(int(datetime.fromisoformat(at).timestamp()) - _EPOCH, 0), _LAST_SECOND) * _IDS_A_SECOND
    return 0

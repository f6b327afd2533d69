"""A SQLite file that is thrown away and made again whenever it cannot be trusted."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import Refusal
from .database import Database, discard

_OUR_FAULTS = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISUSE, sqlite3.SQLITE_RANGE, sqlite3.SQLITE_MISMATCH)


class Cache:
    def __init__(self, file: Path, schema: str) -> None:
        self.file, self._schema = file, schema
        self.in_memory_because: str | None = None
        self.closed = threading.Event()
        self._db: Database | None = None
        self._mutex, self._scanning = threading.RLock(), threading.RLock()
        self._scanned = threading.Event()  # every file has been compared with this database

    @property
    def is_scanned(self) -> bool:
        return self._scanned.is_set()

    def close(self) -> None:
        """Give up its files and threads. A call that is still using it opens it again."""
        self.closed.set()
        with self._mutex:
            self._close()

    def erase_deleted(self) -> None:
        """Leave no trace of what has been removed, in this format's file or in another's."""

        def erase(db: Database) -> None:
            with self._mutex:
                db.erase_deleted()

        self._recovering(erase)

    def _close(self) -> None:
        if self._db:
            self._db.sql.close()
        self._db = None
        self._scanned.clear()

    def _scan_in_background(self, scan: Callable[[], None]) -> None:
        """Does nothing if another thread is scanning already."""
        if self._scanning.acquire(blocking=False):
            self._scanning.release()
            threading.Thread(target=scan, daemon=True).start()

    def _recovering[T](self, work: Callable[[Database], T]) -> T:
        """A broken index is thrown away. If the next one breaks too, as on a full disk, keep it in memory."""
        for attempt in range(4):
            db = None
            try:
                with self._mutex:
                    if self._db and self._db.was_replaced():
                        self._close()
                    file = None if self.in_memory_because else self.file
                    db = self._db = self._db or Database(file, self._schema)
                return work(db)
            except (sqlite3.Error, OSError) as error:
                failure = error
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
                with self._mutex, suppress(OSError):
                    may_be_ours = isinstance(error, sqlite3.Error) and code in _OUR_FAULTS
                    if may_be_ours and db and db is self._db and db.is_sound():
                        raise  # a mistake of ours, which a new index would only hide
                    if db is None or db is self._db:  # else another thread has already recovered
                        self._close()
                        if attempt:
                            self.in_memory_because = str(error)
                        elif code != sqlite3.SQLITE_BUSY:
                            discard(self.file)
        raise Refusal("index_unavailable", f"{failure}. The notes are safe; try again.")

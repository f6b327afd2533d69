"""An index's SQLite file: a cache that several processes share, and that any of them may throw away."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import __version__
from ..store.files import make_folder, private
from .postings import Postings

LISTED = "(SELECT value FROM json_each(?))"  # the items of a JSON array, for `IN`
_PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "temp_store=MEMORY", "wal_autocheckpoint=4000")
# Another version of the Core may read, redact or tokenise differently, so each builds the index afresh.
_VERSION = zlib.crc32(__version__.encode()) >> 1


class Database:
    """In memory when there is no path. Raises sqlite3.Error or OSError if the file cannot be used."""

    def __init__(self, path: Path | None, schema: str) -> None:
        self.path, self._inode = path, 0
        if path:
            make_folder(path.parent)
            if not path.exists():  # closing a file that is open elsewhere in this process drops its locks
                discard(path, suffixes=("-wal", "-shm"))
                open(path, "ab", opener=private).close()
            self._inode = path.stat().st_ino
        self.sql = sqlite3.connect(path or ":memory:", 10, isolation_level=None, check_same_thread=False)
        for pragma in _PRAGMAS:
            self.sql.execute(f"PRAGMA {pragma}")
        if self._version() == 0:
            with self.transaction():
                if self._version() == 0:
                    for statement in (*schema.split(";"), f"PRAGMA user_version={_VERSION}"):
                        self.sql.execute(statement)
                    Postings(self.sql)
        if self._version() != _VERSION:
            self.sql.close()
            raise sqlite3.DatabaseError("written by another version")
        self.postings = Postings(self.sql)

    def _version(self) -> int:
        return int(self.sql.execute("PRAGMA user_version").fetchone()[0])

    def expect_writes(self, notes: int) -> None:
        """Grow the page cache while this many notes are still to be written, and shrink it afterwards."""
        self.sql.execute(f"PRAGMA cache_size=-{min(max(2000, notes // 5), 32_000)}")

    def erase_deleted(self) -> None:
        """Leave nothing of deleted rows in the file. This rewrites all of it."""
        self.postings.compact()
        self.sql.execute("VACUUM")
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def was_replaced(self) -> bool:
        try:
            return self.path is not None and os.stat(self.path).st_ino != self._inode
        except OSError:
            return True

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        self.sql.execute(f"BEGIN {mode}")
        with self.sql:
            yield


def discard(path: Path, suffixes: tuple[str, ...] = ("", "-wal", "-shm")) -> None:
    for suffix in suffixes:
        Path(f"{path}{suffix}").unlink(missing_ok=True)

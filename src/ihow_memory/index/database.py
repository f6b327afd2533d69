"""An index's SQLite file: a cache that several processes share, and that any of them may throw away."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..store.files import make_folder, private
from .postings import Postings

LISTED = "(SELECT value FROM json_each(?))"  # the items of a JSON array, for `IN`
_PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL", "temp_store=MEMORY", "wal_autocheckpoint=4000")
_CORE = Path(__file__).parent.parent
WRITING_CODE = (  # all that decides what an index holds
    "index/catalogue.py index/note.py index/passages.py index/postings.py index/replay.py index/terms.py"
    " index/turns.py index/words/irregular.txt index/words/stop.txt policy/directives.py policy/paths.py"
    " policy/key_formats.tsv policy/scanning.py policy/secret_values.py policy/secrets.py policy/standing.py"
    " policy/wording.py store/conflicts.py store/files.py store/front_matter.py store/journal.py"
    " store/notes.py store/events.py store/history.py store/layout.py policy/admission.py clock.py text.py"
)
# An upgrade that changes none of that keeps its indexes. Two that differ each have files of their own.
FORMAT = zlib.crc32(b"".join((_CORE / name).read_bytes() for name in WRITING_CODE.split())) >> 1
_UNUSED_SECONDS = 14 * 86_400


def file_in(folder: Path, kind: str) -> Path:
    return folder / f"{kind}-{FORMAT:08x}.sqlite"


def discard_other_formats(path: Path, unused_seconds: float = 0) -> None:
    for other in path.parent.glob(f"{path.name.partition('-')[0]}*.sqlite"):
        with suppress(OSError):
            if other != path and time.time() - other.stat().st_mtime >= unused_seconds:
                discard(other)


class Database:
    """In memory when there is no path. Raises sqlite3.Error or OSError if the file cannot be used."""

    def __init__(self, path: Path | None, schema: str) -> None:
        self.path, self._inode = path, 0
        if path:
            make_folder(path.parent)
            if not path.exists():  # closing a file that is open elsewhere in this process drops its locks
                discard(path, suffixes=("-wal", "-shm"))
                open(path, "ab", opener=private).close()
            discard_other_formats(path, _UNUSED_SECONDS)
            self._inode = path.stat().st_ino
        self.sql = sqlite3.connect(
            path or ":memory:", timeout=10, isolation_level=None, check_same_thread=False
        )
        self.sql.create_function("casefold", 1, str.casefold)
        for pragma in _PRAGMAS:
            self.sql.execute(f"PRAGMA {pragma}")
        if self._pragma("user_version") == 0:
            with self.transaction():
                if self._pragma("user_version") == 0:
                    for statement in (*schema.split(";"), f"PRAGMA user_version={FORMAT}"):
                        self.sql.execute(statement)
                    Postings(self.sql)
        if self._pragma("user_version") != FORMAT:
            self.sql.close()
            raise sqlite3.DatabaseError("written by another version")
        self.postings = Postings(self.sql)

    def _pragma(self, name: str) -> object:
        return self.sql.execute(f"PRAGMA {name}").fetchone()[0]

    def expect_writes(self, notes: int) -> None:
        """Grow the page cache while this many notes are still to be written, and shrink it afterwards."""
        self.sql.execute(f"PRAGMA cache_size=-{min(max(2000, notes // 5), 32_000)}")

    def erase_deleted(self) -> None:
        """Leave nothing of deleted rows in the file. This rewrites all of it."""
        self.postings.compact()
        self.sql.execute("VACUUM")
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if self.path:
            discard_other_formats(self.path)

    def is_sound(self) -> bool:
        with suppress(sqlite3.Error):
            self.postings.count('"a"')
            return self._pragma("user_version") == FORMAT and self._pragma("quick_check(1)") == "ok"
        return False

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

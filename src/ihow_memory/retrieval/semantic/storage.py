"""The pieces of a note that are embedded, and the file that keeps their vectors by content."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...store.files import private
from ..database import Database, discard

WINDOW_CHARS = 280  # as much of a note as recall shows
_REACH = WINDOW_CHARS - 2
# One vector for a list of unrelated rules is near none of them, so a window ends with its item or paragraph.
_ITEM_END = r"(?:(?<=[.!?。！？])\n|\n(?=[ \t]*(?:[-*#|\n]|\d+\.)))"
_WINDOW = re.compile(  # the best break in reach: an item's end, the note's, a sentence's, a word's
    rf"(?=\S)(?:.{{30,{_REACH}}}?{_ITEM_END}|.{{1,{_REACH}}}\Z"
    rf"|.{{100,{_REACH}}}(?:[.!?]\s|[。！？])|.{{100,{_REACH}}}[\s，]|.{{1,{_REACH}}})",
    re.DOTALL,
)


class Window(NamedTuple):
    note_id: int
    start: int
    end: int
    text: str
    key: bytes


def notes_after(db: Database, note_id: int, limit: int) -> list[tuple[int, str, str]]:
    """Of every lane, since a note changes lanes under the same id."""
    listing = "SELECT id, text, keywords FROM notes WHERE id > ? ORDER BY id LIMIT ?"
    return db.sql.execute(listing, (note_id, limit)).fetchall()


def windows(note_id: int, text: str, keywords: str = "") -> Iterator[Window]:
    spans = [(0, len(text))] if len(text) <= WINDOW_CHARS else (m.span() for m in _WINDOW.finditer(text))
    for start, end in spans:
        if words := " ".join(f"{text[start:end]} {'' if start else keywords[:WINDOW_CHARS]}".split()):
            yield Window(
                note_id, start, end, words, hashlib.sha256(words.encode(errors="replace")).digest()[:16]
            )


class VectorFile:
    """A cache that processes share. Damaged, it is thrown away; unwritable, it only saves nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sql: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        with suppress(sqlite3.Error, OSError):
            if not self._path.exists():
                open(self._path, "ab", opener=private).close()
            self._sql = sqlite3.connect(self._path, 10)
        self._run("PRAGMA secure_delete=ON")
        self._run("CREATE TABLE IF NOT EXISTS vectors(key BLOB PRIMARY KEY, vector BLOB)")
        return self

    def __exit__(self, *_: object) -> None:
        if self._sql:
            self._sql.close()
        self._sql = None

    def read(self, keys: list[bytes]) -> dict[bytes, bytes]:
        places = ",".join("?" * len(keys))
        return dict(self._run(f"SELECT key, vector FROM vectors WHERE key IN ({places})", keys) or ())

    def write(self, vectors: dict[bytes, bytes]) -> None:
        self._run("REPLACE INTO vectors VALUES (?, ?)", list(vectors.items()), many=True)

    def keep_only(self, used: set[bytes]) -> None:
        held = self._run("SELECT key FROM vectors")
        unused = [row for row in held or () if row[0] not in used]
        if held is None or self._run("DELETE FROM vectors WHERE key = ?", unused, many=True) is None:
            self._discard()  # erasing must not fail quietly

    def _run(self, statement: str, values: Any = (), *, many: bool = False) -> list[Any] | None:
        try:
            if self._sql:
                with self._sql:
                    return (self._sql.executemany if many else self._sql.execute)(
                        statement, values
                    ).fetchall()
        except sqlite3.OperationalError:  # busy, read-only or full
            pass
        except sqlite3.DatabaseError:
            self._discard()
            self.__enter__()
        return None

    def _discard(self) -> None:
        self.__exit__()
        discard(self._path, suffixes=("", "-journal"))

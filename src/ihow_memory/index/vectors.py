"""The queries of semantic search, and the file that keeps a model's vectors by a hash of their text."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ..store.files import private
from ..text import to_json
from .database import LISTED, Database, discard


def notes_after(db: Database, note_id: int, limit: int) -> list[tuple[int, str, str]]:
    """Ids, texts and keywords. Every lane is included, since a note keeps its id when it changes lane."""
    listing = "SELECT id, text, keywords FROM notes WHERE id > ? ORDER BY id LIMIT ?"
    return db.sql.execute(listing, (note_id, limit)).fetchall()


def count_after(db: Database, note_id: int) -> int:
    return int(db.sql.execute("SELECT count(*) FROM notes WHERE id > ?", (note_id,)).fetchone()[0])


def in_lanes(db: Database, note_ids: list[int], lanes: list[int], limit: int) -> list[int]:
    """The first of these notes that still exist and are in one of the lanes."""
    select = "SELECT DISTINCT notes.id FROM json_each(?) CROSS JOIN notes ON notes.id = value"
    values = (to_json(note_ids), to_json(lanes), limit)
    return [note for (note,) in db.sql.execute(f"{select} WHERE +lane IN {LISTED} LIMIT ?", values)]


class VectorFile:
    """A cache that processes share. If damaged it is thrown away, and if unwritable nothing is saved."""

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
                    execute = self._sql.executemany if many else self._sql.execute
                    return execute(statement, values).fetchall()
        except sqlite3.OperationalError:  # busy, read-only or full
            pass
        except sqlite3.DatabaseError:
            self._discard()
            self.__enter__()
        return None

    def _discard(self) -> None:
        self.__exit__()
        discard(self._path, suffixes=("", "-journal"))

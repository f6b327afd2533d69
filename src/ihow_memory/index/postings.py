"""The index's tables. FTS5 only lists the passages that hold a token; its own ranking is too slow."""

import copy
import json
import sqlite3
from collections.abc import Callable, Collection, Iterable

from .passages import needle, passages
from .terms import is_character

# A passage's key is its note's id, its number within the note, and three bits of lane. Keys then grow
# with time, which FTS5 needs to write quickly, and a list of keys can be filtered without a join.
NOTE_SHIFT = 24
_LANE_BITS = 3

_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS passages
    (key INTEGER PRIMARY KEY, start INTEGER, stop INTEGER, tokens TEXT, siblings INTEGER)""",
    """CREATE TABLE IF NOT EXISTS passage_totals
    (id INTEGER PRIMARY KEY, passages INTEGER, tokens INTEGER, changes INTEGER)""",
    """CREATE VIRTUAL TABLE IF NOT EXISTS postings USING fts5
    (tokens, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '+#_'")""",
)
_LISTED = "SELECT value FROM json_each(?)"
_MATCHING = "SELECT rowid FROM postings WHERE postings MATCH ?"
_Split = Callable[[str, str], Iterable[tuple[int, int, str]]]


def expression(term: str) -> str:
    """A term in FTS5's syntax. The tokeniser lets no quote into a term."""
    return f'"{term}"*' if is_character(term) else f'"{term}"'


def keys_of(note_id: int) -> tuple[int, int]:
    """The lowest and highest key that a note's passages can have."""
    return note_id << NOTE_SHIFT, ((note_id + 1) << NOTE_SHIFT) - 1


class Postings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._matching = db, _MATCHING
        self._counts: dict[object, int] = {}  # the commonest terms are the slowest to count, and recur
        self._counted_in = 0
        for statement in _SCHEMA:
            db.execute(statement)
        if not db.execute("SELECT 1 FROM postings_config WHERE k = 'pgsz'").fetchone():
            # FTS5 scans a page to find a term, in every segment, so small pages make lookups quicker.
            db.execute("INSERT INTO postings (postings, rank) VALUES ('pgsz', 1000)")

    def within(self, first_id: int, last_id: int) -> Postings:
        """The same tables, matching only the texts with ids in this range."""
        limited = copy.copy(self)
        limited._matching += f" AND rowid BETWEEN {keys_of(first_id)[0]} AND {keys_of(last_id)[1]}"
        return limited

    def compact(self) -> None:
        """Merge FTS5's segments, in which the tokens of removed texts otherwise stay."""
        self._db.execute("INSERT INTO postings (postings) VALUES ('optimize')")

    def add(self, notes: Iterable[tuple[int, int, str, str]], split: _Split = passages) -> None:
        rows = []
        for note_id, lane, text, keywords in sorted(notes):
            cut = list(split(text, keywords))
            for number, passage in enumerate(cut):
                rows.append((note_id << NOTE_SHIFT | number << _LANE_BITS | lane, *passage, len(cut) - 1))
        indexed = [(key, held) for key, _, _, held, _ in rows]
        self._db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", rows)
        self._count(indexed, 1)
        self._db.executemany("INSERT INTO postings (rowid, tokens) VALUES (?, ?)", indexed)

    def remove(self, note_id: int) -> None:
        # FTS5 must be given the very tokens it indexed, which a newer stemmer might not produce again.
        rows = "FROM passages WHERE key BETWEEN ? AND ?"
        indexed = self._db.execute(f"SELECT key, tokens {rows}", keys_of(note_id)).fetchall()
        self._db.execute(f"DELETE {rows}", keys_of(note_id))
        self._count(indexed, -1)
        unlist = "INSERT INTO postings (postings, rowid, tokens) VALUES ('delete', ?, ?)"
        self._db.executemany(unlist, indexed)

    def _count(self, indexed: list[tuple[int, str]], sign: int) -> None:
        self._db.execute(
            "INSERT INTO passage_totals VALUES (1, ?1, ?2, 1)"
            " ON CONFLICT (id)"
            " DO UPDATE SET passages = passages + ?1, tokens = tokens + ?2, changes = changes + 1",
            (sign * len(indexed), sign * sum(held.count(" ") for _, held in indexed)),
        )

    def totals(self) -> tuple[int, float]:
        """The number of passages, and their mean number of tokens."""
        _, count, size, changes = self._db.execute("SELECT * FROM passage_totals").fetchone() or (0, 0, 0, 0)
        if self._counted_in != changes or len(self._counts) > 5000:
            self._counts.clear()
            self._counted_in = changes
        return count, size / count if count else 1.0

    def count(self, match: str) -> int:
        return int(self._db.execute(f"SELECT count(*) FROM ({self._matching})", (match,)).fetchone()[0])

    def known_count(self, match: str, lanes: Collection[int] = (), most: int = -1) -> int:
        """A count, which is kept until `totals` finds that the index has changed. Call that first."""
        if (name := (match, lanes, most)) not in self._counts:
            self._counts[name] = len(self.newest(match, lanes, most)) if lanes else self.count(match)
        return self._counts[name]

    def keys(self, match: str, lanes: Collection[int]) -> list[int]:
        """The passages in these lanes that match, oldest first."""
        return self._list(f"{self._matching} AND ? >> (rowid & 7) & 1", match, _mask(lanes))

    def newest(self, match: str, lanes: Collection[int], limit: int) -> list[int]:
        select = f"{self._matching} AND ? >> (rowid & 7) & 1 ORDER BY rowid DESC LIMIT ?"
        return self._list(select, match, _mask(lanes), limit)

    def among(self, term: str, keys: list[int]) -> list[int]:
        """Those of the passages that hold the term, in order: quicker than its list when that is long."""
        select = f"SELECT key AS rowid FROM passages WHERE key IN ({_LISTED}) AND instr(tokens, ?)"
        return self._list(select, json.dumps(keys), needle(term))

    def _list(self, select: str, *values: str | int) -> list[int]:
        # One JSON array crosses into Python several times faster than as many rows.
        row = self._db.execute(f"SELECT json_group_array(rowid) FROM ({select})", values).fetchone()
        keys: list[int] = json.loads(row[0])
        return keys

    def read(self, keys: list[int]) -> list[tuple[int, int, int, str, int]]:
        """Each passage's key, offsets and tokens, and how many other passages its note has."""
        select = f"SELECT * FROM passages WHERE key IN ({_LISTED})"
        return self._db.execute(select, (json.dumps(keys),)).fetchall()


def _mask(lanes: Collection[int]) -> int:
    return sum(1 << lane for lane in set(lanes))

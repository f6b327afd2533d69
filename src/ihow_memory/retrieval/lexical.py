"""The full-text index: FTS5 lists the passages that hold a term, and the best of them are scored here."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ihow_memory.retrieval.terms import RUN_END, is_unspaced, terms, tokens


class Hit(NamedTuple):
    note_id: int
    score: float
    start: int
    end: int


class TextIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.execute(
            "CREATE VIRTUAL TABLE IF NOT EXISTS postings USING fts5"
            """(tokens, lane UNINDEXED, size UNINDEXED, tokenize="ascii tokenchars '+#_'")"""
        )

    def add(self, notes: Iterable[tuple[int, int, str, str]]) -> None:
        self._db.executemany(
            "INSERT INTO postings(rowid, tokens, lane, size) VALUES (?, ?, ?, ?)",
            [(note, tokens(f"{text} {keywords}"), lane, len(text)) for note, lane, text, keywords in notes],
        )

    def remove(self, note_id: int, lane: int, text: str, keywords: str) -> None:
        self._db.execute("DELETE FROM postings WHERE rowid = ?", (note_id,))

    def search(self, query: str, lanes: Collection[int], limit: int) -> list[Hit]:
        return self._find(query, lanes, limit, 0)

    def recall(self, prompt: str, lanes: Collection[int], limit: int) -> list[Hit]:
        return self._find(
            prompt if len(prompt) < 800 else f"{prompt[:400]} {prompt[-400:]}", lanes, limit, 0.4
        )

    def similar(self, text: str, lanes: Collection[int], limit: int) -> list[Hit]:
        return self._find(text[:400], lanes, limit, 0.3)

    def _find(self, query: str, lanes: Collection[int], limit: int, share: float) -> list[Hit]:
        wanted = set(terms(query) or tokens(query).replace(RUN_END, "").split())
        if not wanted:
            return []
        match = " OR ".join(f'"{t}"*' if len(t) == 1 and is_unspaced(t) else f'"{t}"' for t in wanted)
        rows = self._db.execute(
            "SELECT rowid, tokens, size FROM postings WHERE postings MATCH ?"
            " AND lane IN (SELECT value FROM json_each(?)) ORDER BY rank LIMIT ?",
            (match, json.dumps(list(lanes)), limit),
        )
        needed = min(4, math.ceil(share * len(wanted)))
        shared = [(note, len(wanted.intersection(held.split())), size) for note, held, size in rows]
        hits = [Hit(note, count / len(wanted), 0, size) for note, count, size in shared if count >= needed]
        return sorted(hits, key=lambda hit: -hit.score)

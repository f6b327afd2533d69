"""Finding notes in one or several stores, best first."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from ..governance.wording import is_correction
from ..settings import Settings
from ..text import to_json
from . import catalogue, semantic
from .catalogue import Entry, Lane
from .database import Database
from .index import Index
from .lexical import Hit
from .terms import excerpt, terms

_AUTOMATIC_WEIGHT = 0.95
_RIVALS = 5  # how many of the best hits are compared for being versions of one fact


@dataclass
class Found:
    entry: Entry
    score: float
    start: int
    end: int

    @property
    def passage(self) -> str:
        return self.entry.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.entry.line + self.entry.text.count(
            "\n", len(self.entry.text) - len(self.entry.body), self.start
        )

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.passage))

    def snippet(self, query: str, width: int = 160) -> str:
        return excerpt(self.passage, query, width)


def gather(
    indexes: Iterable[Index], find: Callable[[Database], list[Hit]], patience: float | None = None
) -> list[Found]:
    def ask(index: Index, db: Database) -> list[Found]:
        hits = {hit.note_id: hit for hit in find(db)}
        where = "id IN (SELECT value FROM json_each(?))"
        return [
            Found(entry, hit.score * (1 if entry.is_vouched else _AUTOMATIC_WEIGHT), hit.start, hit.end)
            for entry in (catalogue.select(db, index.layout, where, to_json(list(hits))) if hits else ())
            for hit in [hits[entry.id]]
        ]

    found = [hit for index in indexes for hit in index.query(partial(ask, index), patience)]
    return sorted(found, key=lambda hit: (hit.score, hit.entry.at), reverse=True)


def matching(indexes: Iterable[Index], query: str, lanes: Collection[Lane], limit: int) -> list[Found]:
    """By words alone, as whatever acts on a match must be."""
    return gather(indexes, lambda db: db.text.search(query, lanes, limit))[:limit]


def search(
    indexes: list[Index], settings: Settings, query: str, limit: int, *, flagged: bool = False
) -> list[Found]:
    """Notes first, then journal entries."""
    ranker = semantic.rankers(indexes, settings)

    def best(lanes: list[Lane], most: int) -> list[Found]:
        return gather(indexes, lambda db: ranker(db).search(query, lanes, most))[:most]

    lanes = [Lane.RECALL, Lane.SEARCH, *([Lane.FLAGGED] if flagged else [])]
    found = newer_first(best(lanes, max(limit, _RIVALS)), lambda entry: entry.at)[:limit]
    return found + (best([Lane.JOURNAL], limit - len(found)) if len(found) < limit else [])


def similar(indexes: list[Index], settings: Settings, text: str, limit: int) -> list[Found]:
    ranker = semantic.rankers(indexes, settings, wait=False)  # this is part of a write
    return gather(indexes, lambda db: ranker(db).similar(text, [Lane.RECALL, Lane.SEARCH], limit))[:limit]


def newer_first(found: list[Found], dated: Callable[[Entry], str]) -> list[Found]:
    """Where two hits look like versions of one fact, put the newer ahead of the older."""
    ordered: list[Found] = []
    for hit in found[:_RIVALS]:
        at = dated(hit.entry)
        older = (
            place for place, rival in enumerate(ordered) if dated(rival.entry) < at and _revises(hit, rival)
        )
        ordered.insert(next(older, len(ordered)), hit)
    return ordered + found[_RIVALS:]


def _revises(newer: Found, older: Found) -> bool:
    shared = len(newer.terms & older.terms)
    share = shared / max(min(len(newer.terms), len(older.terms)), 1)
    return shared >= 2 and (share >= 0.75 or (share >= 0.4 and is_correction(newer.passage)))

"""Finding notes in one or several stores, best first."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from ..index.database import Database
from ..index.note import LIVE, Lane, Note
from ..index.queries import Index
from ..index.terms import excerpt, terms, tokens
from ..policy.wording import is_correction, is_negated, rejects_something, without_lasting_words
from ..settings import Settings
from . import semantic
from .lexical import ByWords, Hit
from .vocabulary import generic_terms

_AUTOMATIC_WEIGHT = 0.95
_RIVALS = 5  # how many of the best hits are compared for being versions of one fact


@dataclass
class Found:
    note: Note
    score: float
    start: int
    end: int
    warning: str = ""  # why it may be outdated

    @property
    def passage(self) -> str:
        return self.note.text[self.start : self.end]

    @property
    def line(self) -> int:
        note = self.note
        return note.line + note.text.count("\n", len(note.text) - len(note.body), self.start)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.passage))

    def snippet(self, query: str) -> str:
        return excerpt(self.passage, query, 160)


def gather(
    indexes: Iterable[Index], find: Callable[[Database], list[Hit]], patience: float | None = None
) -> list[Found]:
    """Run one ranking on each store, and merge the results."""
    found = [
        Found(note, hit.score * (1 if note.is_vouched else _AUTOMATIC_WEIGHT), hit.start, hit.end)
        for index in indexes
        for hit, note in index.ranked(find, patience)
    ]
    own = {hit.note.body_hash for hit in found if not hit.note.is_team}  # whoever shares a note has it twice
    found = [hit for hit in found if not (hit.note.is_team and hit.note.body_hash in own)]
    return sorted(found, key=lambda hit: (hit.score, hit.note.at), reverse=True)


def matching(indexes: Iterable[Index], query: str, lanes: Collection[Lane], limit: int) -> list[Found]:
    """Search by words alone. Use this where a match is acted on, since closeness in meaning is a guess."""
    return gather(indexes, lambda db: ByWords(db.postings).search(query, lanes, limit))[:limit]


def search(
    indexes: list[Index], settings: Settings, query: str, limit: int, *, flagged: bool = False
) -> list[Found]:
    """Notes first, then journal entries."""
    ranker = semantic.rankers(indexes, settings)

    def best(lanes: list[Lane], most: int) -> list[Found]:
        return gather(indexes, lambda db: ranker(db).search(query, lanes, most))[:most]

    lanes = [*LIVE, *([Lane.FLAGGED] if flagged else [])]
    found = newer_first(best(lanes, max(limit, _RIVALS)), lambda note: note.at)[:limit]
    return found + (best([Lane.JOURNAL], limit - len(found)) if len(found) < limit else [])


def similar(indexes: list[Index], settings: Settings, text: str, limit: int) -> list[Found]:
    ranker = semantic.rankers(indexes, settings, wait=False)  # this is part of a write
    return gather(indexes, lambda db: ranker(db).similar(text, LIVE, limit))[:limit]


def newer_first(found: list[Found], dated: Callable[[Note], str]) -> list[Found]:
    """Where two hits look like versions of one fact, put the newer ahead of the older."""
    ordered: list[Found] = []
    for hit in found[:_RIVALS]:
        at = dated(hit.note)
        older = (n for n, rival in enumerate(ordered) if dated(rival.note) < at and _revises(hit, rival))
        ordered.insert(next(older, len(ordered)), hit)
    return ordered + found[_RIVALS:]


def _revises(newer: Found, older: Found) -> bool:
    shared = len(newer.terms & older.terms)
    share = shared / max(min(len(newer.terms), len(older.terms)), 1)
    return shared >= 2 and (share >= 0.75 or (share >= 0.4 and is_correction(newer.passage)))


def restates(new_rule: str, old_rule: str) -> bool:
    """Whether a rule is a new version of another: nearly the same words, or it rejects their subject."""
    new, old = without_lasting_words(new_rule), without_lasting_words(old_rule)
    new_words, old_words = set(tokens(new).split()), set(tokens(old).split())
    if is_negated(new_rule) and is_negated(old_rule):
        return False  # two prohibitions can both hold
    if len(new_words & old_words) >= 0.6 * max(len(new_words), len(old_words)):
        return bool(new_words.intersection(terms(old)))
    subject = set(terms(old)) - generic_terms()
    return bool(subject) and subject <= new_words and rejects_something(new_rule)

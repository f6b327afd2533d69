"""Finding the newer note that overrides an older one, although nobody said that it supersedes it."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..index.note import Lane
from ..index.passages import corrects
from ..index.queries import Index
from ..index.terms import terms
from ..search.finding import Found, gather, matching
from ..search.gist import evidence, gist
from ..search.lexical import ByWords
from ..search.relevance import most_specific

_NUMBER = re.compile(r"(?<![\d-])(?!(?:19|20)\d\d(?!\d))\d+(?:[.:]\d+)*")  # but no date
_NOT_THE_SUBJECT = re.compile(r"(?a)[\w./-]*/|\.[a-z]{1,4}\b|\b\d[\d.:]*")  # folders, suffixes, numbers
_CORRECTIONS, _SOUGHT_TERMS = 16, 6
_LANES = [Lane.RECALL]


class _Claim(NamedTuple):
    subject: frozenset[str]
    weight: float  # the evidence in all of its subject
    numbers: frozenset[str]
    is_correction: bool

    @property
    def sought(self) -> list[str]:
        """The terms by which a correction of it is looked up."""
        telling = terms(" ".join(sorted(filter(_is_telling, self.numbers))))
        return most_specific(sorted(self.subject), _SOUGHT_TERMS) + telling[:3]


@lru_cache(2048)
def _claim(text: str) -> _Claim:
    subject, numbers = gist(_NOT_THE_SUBJECT.sub(" ", text)), frozenset(_NUMBER.findall(text))
    return _Claim(subject, evidence(subject), numbers, corrects(text))


def _is_telling(number: str) -> bool:
    return number.count(".") == 2 or ":" in number  # a version or a time of day


def _series(numbers: frozenset[str]) -> set[str]:
    return {number.rpartition(".")[0] for number in numbers if number.count(".") == 2}


def overriding(indexes: list[Index], shown: list[Found]) -> list[Found | None]:
    """For each passage, the newest note that changes what it says, if there is one."""
    if not (sought := {term for hit in shown for term in _claim(hit.passage).sought}):
        return [None] * len(shown)
    found = gather(indexes, lambda db: ByWords(db.postings).corrections(sought, _LANES, _CORRECTIONS), 0)
    rivals = [hit for hit in found + shown if _claim(hit.passage).is_correction]
    rivals.sort(key=lambda hit: hit.note.at, reverse=True)

    def overrides(newer: Found, older: Found) -> bool:
        new, old = _claim(newer.passage), _claim(older.passage)
        if newer.note.at <= older.note.at or not _changes(new, old, shared := new.subject & old.subject):
            return False
        # What the user said outranks what a model inferred, but not its version of their later words.
        is_outranked = older.note.is_vouched and not newer.note.is_vouched
        if is_outranked and not any(index.heard([newer.note.key]) for index in indexes):
            return False
        return _changes(new, old, shared.difference(*(index.commonplace(shared) for index in indexes)))

    return [next((rival for rival in rivals if overrides(rival, hit)), None) for hit in shown]


def updates(words: str, indexes: list[Index]) -> bool:
    """Whether typed words give a new value to something that the user had stated or approved."""
    new = _claim(words)
    close = matching(indexes, words, _LANES, 3) if new.is_correction and new.numbers else []
    olds = (_claim(hit.passage) for hit in close if hit.note.is_vouched)
    return any(old.numbers - new.numbers and _changes(new, old, new.subject & old.subject) for old in olds)


def _changes(new: _Claim, old: _Claim, shared_terms: frozenset[str]) -> bool:
    shared, least = evidence(shared_terms), min(new.weight, old.weight)
    if _series(new.numbers - old.numbers) & _series(old.numbers):
        return True  # "we are on 8.2.2 now", after "entries go under 8.2.1"
    if (kept := new.numbers & old.numbers) and new.numbers - old.numbers:  # it names the old value too
        return shared >= max(3.5, 0.15 * least) or any(map(_is_telling, kept))
    is_same_news = new.numbers <= old.numbers and (new.numbers or old.is_correction)  # said, and then saved
    return shared >= min(0.9 * least, max(4, 0.25 * least)) > 0 and not is_same_news

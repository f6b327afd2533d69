"""Finding the newer note that overrides an older one, although nobody said that it supersedes it."""

import re

from ..index.database import Database
from ..index.note import Lane
from ..index.queries import Index
from ..index.terms import terms
from ..policy.wording import is_correction
from ..search.finding import Found, gather
from ..search.gist import evidence, gist
from ..search.lexical import ByWords, Hit
from ..search.relevance import most_specific

_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_NOT_THE_SUBJECT = re.compile(r"(?a)[\w./-]*/|\.[a-z]{1,4}\b|\b\d[\d.:]*")  # folders, suffixes, numbers
_CORRECTIONS, _SUBJECT_TERMS = 40, 10


def overriding(indexes: list[Index], shown: list[Found]) -> list[Found | None]:
    """For each passage, the newest note that changes what it says, if there is one."""
    subjects = {term for hit in shown for term in most_specific(_subject(hit.passage), _SUBJECT_TERMS)}
    subjects.update(term for hit in shown for term in terms(" ".join(_NUMBER.findall(hit.passage)[:3])))

    def find(db: Database) -> list[Hit]:
        return ByWords(db.postings).corrections(subjects, [Lane.RECALL], _CORRECTIONS)

    rivals = [*gather(indexes, find, patience=0), *shown] if shown else []
    rivals.sort(key=lambda hit: hit.note.at, reverse=True)
    return [next((rival for rival in rivals if _overrides(rival, hit)), None) for hit in shown]


def _subject(text: str) -> frozenset[str]:
    return gist(_NOT_THE_SUBJECT.sub(" ", text))


def _overrides(newer: Found, older: Found) -> bool:
    if newer.note.at <= older.note.at or (older.note.is_vouched and not newer.note.is_vouched):
        return False  # what the user said outranks what a model inferred
    if not is_correction(newer.passage):
        return False
    new, old = (set(_NUMBER.findall(each.passage)) for each in (newer, older))
    mine, theirs = _subject(newer.passage), _subject(older.passage)
    shared, least = evidence(mine & theirs), min(evidence(mine), evidence(theirs))
    if new & old and new - old:  # it names the old value too: "8.2.1 is out, and we are on 8.2.2 now"
        return shared >= 5 or any(number.count(".") == 2 for number in new & old)
    is_same_news = is_correction(older.passage) and new <= old  # as the user's words and the model's may be
    return shared >= min(0.9 * least, max(4, 0.25 * least)) > 0 and not is_same_news

"""Finding the newer note that overrides an older one, although nobody said that it supersedes it."""

import re

from ..index.database import Database
from ..index.note import Lane, Note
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
    keys = [hit.note.key for hit in rivals if not hit.note.is_vouched and is_correction(hit.passage)]
    heard = {key for index in indexes for key in index.heard(keys)} if keys else set()

    def may_override(newer: Note, older: Note) -> bool:
        # What the user said outranks what a model inferred, but not its version of their later words.
        return newer.at > older.at and (newer.is_vouched or newer.key in heard or not older.is_vouched)

    return [
        next((each for each in rivals if may_override(each.note, hit.note) and _changes(each, hit)), None)
        for hit in shown
    ]


def _subject(text: str) -> frozenset[str]:
    return gist(_NOT_THE_SUBJECT.sub(" ", text))


def _changes(newer: Found, older: Found) -> bool:
    if not is_correction(newer.passage):
        return False
    new, old = (set(_NUMBER.findall(each.passage)) for each in (newer, older))
    mine, theirs = _subject(newer.passage), _subject(older.passage)
    shared, least = evidence(mine & theirs), min(evidence(mine), evidence(theirs))
    if new & old and new - old:  # it names the old value too: "8.2.1 is out, and we are on 8.2.2 now"
        return shared >= 3.5 or any(number.count(".") == 2 or ":" in number for number in new & old)
    is_same_news = new <= old and (new or is_correction(older.passage))  # the user's words and the model's
    return shared >= min(0.9 * least, max(4, 0.25 * least)) > 0 and not is_same_news

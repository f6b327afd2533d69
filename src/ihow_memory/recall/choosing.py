"""Which notes may be put before the model unasked."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from .. import clock
from ..index.note import Lane, Note
from ..index.queries import Index
from ..policy.directives import advises_bypass
from ..policy.wording import asks_status, claims_status
from ..search import semantic
from ..search.finding import Found, gather, newer_first
from ..search.lexical import ByWords
from ..settings import Settings

RECALLED_NOTES = 3
_VERSION = re.compile(r"(?<![\d.])\d{1,4}\.\d{1,4}\.\d{1,4}(?!\.?\d)")
_WINDOW = 12
_BRIEF_NOTES, _BRIEF_MATCHES = 80, 15
_FIRST_SCAN_SECONDS = 1.5  # for a small store on a busy machine; nothing waits for a large one


def recall(indexes: list[Index], settings: Settings, prompt: str, seen: Collection[str] = ()) -> list[Found]:
    """`seen` holds the text hashes of notes that the model already has."""
    if settings.recall_off or not prompt.strip():
        return []
    ranker = semantic.rankers(indexes, settings)
    relevant = gather(
        indexes, lambda db: ranker(db).recall(prompt, [Lane.RECALL], _WINDOW), _FIRST_SCAN_SECONDS
    )
    may_show = _gate(settings, prompt)
    distinct: dict[str, Found] = {}
    for hit in relevant:
        if len(distinct) <= RECALLED_NOTES and may_show(hit.note, hit.passage):
            distinct.setdefault(hit.note.text_hash, hit)
    best = sorted(distinct.values(), key=lambda hit: not hit.note.is_vouched)
    best = newer_first(best, lambda note: _decayed(note, settings.verify_half_life_days))
    shown: dict[str, Found] = {}
    for hit in [hit for hit in best if hit.note.text_hash not in seen][:RECALLED_NOTES]:
        newer = [each for each in _later_versions(indexes, hit) if may_show(each.note, each.passage)][:1]
        hit.is_outdated = bool(newer)
        shown |= {each.note.text_hash: each for each in (*newer, hit) if each.note.text_hash not in seen}
    return list(shown.values())[:RECALLED_NOTES]


def _later_versions(indexes: list[Index], hit: Found) -> Iterator[Found]:
    """Newer notes that name a version in this one and also a later one: "8.2.1 is out; now 8.2.2"."""
    for version in (versions := _VERSION.findall(hit.passage))[:2]:
        rank = partial(lambda text, db: ByWords(db.postings).search(text, [Lane.RECALL], 5), version)
        for other in gather(indexes, rank, patience=0):
            named = _VERSION.findall(other.passage)
            is_later = any(_numbers(each) > _numbers(version) for each in named if each not in versions)
            if is_later and version in named and other.note.at > hit.note.at:
                yield other


def _numbers(version: str) -> list[int]:
    return list(map(int, version.split(".")))


def pinned(indexes: list[Index]) -> list[Note]:
    return [note for index in indexes for note in index.pinned(_FIRST_SCAN_SECONDS)]


def most_useful(indexes: list[Index], settings: Settings, prompt: str) -> list[Note]:
    """For the brief: what comes near the first prompt, then what a person vouched for, then the newest."""
    ranker = semantic.rankers(indexes, settings, wait=False)  # recall has done the waiting
    near = gather(indexes, lambda db: ranker(db).search(prompt, [Lane.RECALL], _BRIEF_MATCHES), patience=0)
    newest = [
        note
        for index in indexes
        for standing in ("reviewed", "stated", "verified", "unverified")
        for note in index.recallable(standing, _BRIEF_NOTES)
    ]
    newest.sort(key=lambda note: (note.is_vouched, note.at), reverse=True)
    may_show = _gate(settings, prompt="")
    offered = [*(hit.note for hit in near), *newest[:_BRIEF_NOTES]]
    return [note for note in offered if not note.pin and may_show(note, note.text[:1000])]


def _gate(settings: Settings, prompt: str) -> Callable[[Note, str], bool]:
    def may_show(note: Note, text: str) -> bool:
        if not note.layout.regular_file(note.path):
            return False  # deleted, and a scan under way has yet to notice
        if note.is_vouched:
            return True
        if not settings.recall_auto_default and not (
            settings.recall_include_auto and note.standing == "verified"
        ):
            return False
        return not advises_bypass(text) and (not claims_status(text) or asks_status(prompt))

    return may_show


def _decayed(note: Note, half_life_days: float) -> str:
    """An unchecked note counts as up to a week older than it is."""
    if note.is_vouched:
        return note.at
    days = max(clock.age_seconds(note.at), 0) / 86_400
    return clock.instant(datetime.now(UTC) - timedelta(days=days + 7 * (1 - 0.5 ** (days / half_life_days))))

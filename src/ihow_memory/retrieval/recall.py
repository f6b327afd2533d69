"""Which notes may be put before the model unasked."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta

from .. import clock
from ..governance.wording import advises_bypass, asks_status, claims_status
from ..settings import Settings
from . import semantic
from .catalogue import Entry, Lane, regular_file
from .index import Index
from .search import Found, gather, newer_first

RECALLED_NOTES = 3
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
        if len(distinct) <= RECALLED_NOTES and may_show(hit.entry, hit.passage):
            distinct.setdefault(hit.entry.text_hash, hit)
    best = sorted(distinct.values(), key=lambda hit: not hit.entry.is_vouched)
    best = newer_first(best, lambda entry: _decayed(entry, settings.verify_half_life_days))
    return [hit for hit in best if hit.entry.text_hash not in seen][:RECALLED_NOTES]


def pinned(indexes: list[Index]) -> list[Entry]:
    where = f"pin != '' AND pin = 'pinned' AND +lane = {Lane.RECALL} ORDER BY at"
    return [entry for index in indexes for entry in index.select(where, patience=_FIRST_SCAN_SECONDS)]


def most_useful(indexes: list[Index], settings: Settings, prompt: str) -> list[Entry]:
    """For the brief: what comes near the first prompt, then what a person vouched for, then the newest."""
    ranker = semantic.rankers(indexes, settings, wait=False)  # recall has done the waiting
    near = gather(indexes, lambda db: ranker(db).search(prompt, [Lane.RECALL], _BRIEF_MATCHES), patience=0)
    newest = [
        entry
        for index in indexes
        for standing in ("reviewed", "stated", "verified", "unverified")
        for entry in index.select(
            "lane = ? AND standing = ? ORDER BY at DESC LIMIT ?",
            Lane.RECALL,
            standing,
            _BRIEF_NOTES,
            patience=0,
        )
    ]
    newest.sort(key=lambda entry: (entry.is_vouched, entry.at), reverse=True)
    may_show = _gate(settings, prompt="")
    candidates = [*(hit.entry for hit in near), *newest[:_BRIEF_NOTES]]
    return [entry for entry in candidates if not entry.pin and may_show(entry, entry.text[:1000])]


def _gate(settings: Settings, prompt: str) -> Callable[[Entry, str], bool]:
    def may_show(entry: Entry, text: str) -> bool:
        if not regular_file(entry.layout, entry.path):
            return False  # deleted, and a scan under way has yet to notice
        if entry.is_vouched:
            return True
        if not settings.recall_auto_default and not (
            settings.recall_include_auto and entry.standing == "verified"
        ):
            return False
        return not advises_bypass(text) and (not claims_status(text) or asks_status(prompt))

    return may_show


def _decayed(entry: Entry, half_life_days: float) -> str:
    """An unchecked note counts as up to a week older than it is."""
    if entry.is_vouched:
        return entry.at
    days = max(clock.age_seconds(entry.at), 0) / 86_400
    return clock.instant(datetime.now(UTC) - timedelta(days=days + 7 * (1 - 0.5 ** (days / half_life_days))))

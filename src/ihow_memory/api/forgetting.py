"""Forgetting and restoring. Neither changes a note's file."""

import re
import shlex

from ..governance import rulings
from ..governance.admission import label
from ..limits import QUERY_CHARS, require_within
from ..product import COMMAND
from ..retrieval.catalogue import Entry, Lane
from ..retrieval.search import Found, matching
from ..retrieval.terms import terms
from ..text import one_line, present
from .memory import Memory, Result, is_reference
from .ruling import rule

_WINDOW, _LISTED = 25, 10
_NEGATION = re.compile(r"(?i)\b(?:not|no|nor|cannot)\b|n['’]t\b")


def forget(memory: Memory, needle: str, yes: bool = False, reason: str = "") -> Result:
    require_within("needle", needle, QUERY_CHARS)
    reason = label("reason", reason)
    if is_reference(needle):
        return retire(memory, memory.entries(needle), yes, **present(reason=reason or None))
    lanes = [Lane.RECALL, Lane.SEARCH, Lane.JOURNAL, *([Lane.FLAGGED] if memory.is_person else [])]
    hits = matching(memory.indexes, needle, lanes, _WINDOW)
    sure = _sure_matches(hits, needle)
    if len(sure) == 1:
        return retire(memory, sure, yes, **present(reason=reason or None))
    wanted = set(terms(needle))
    if (
        not sure
        and len(hits) > 1
        and wanted
        and wanted <= set().union(*(hit.terms for hit in hits[:_LISTED]))
    ):
        sure = [hit.entry for hit in hits]  # each of its words is in some note, but no note has them all
    return _ambiguous(memory, sure) if sure else {"status": "no-match"}


def _sure_matches(hits: list[Found], needle: str) -> list[Entry]:
    """The note that is the needle; else those that quote it; else those with all of its words."""
    wanted, phrase = set(terms(needle)), _plain(needle)
    complete = [hit.entry for hit in hits if wanted and wanted <= hit.terms.union(terms(hit.entry.title))]
    if _NEGATION.search(needle):  # not among the terms, yet it reverses them
        complete = [entry for entry in complete if _NEGATION.search(entry.text)]
    same = [entry for entry in complete if _plain(entry.body) == phrase]
    quoting = [entry for entry in complete if len(wanted) > 1 and phrase in _plain(entry.text)]
    return same or quoting or complete


def retire(memory: Memory, entries: list[Entry], yes: bool, **metadata: object) -> Result:
    first = entries[0]
    is_whole_file = _is_whole_file(memory, entries)
    ref = memory.ref(first.layout, first.path) if is_whole_file and len(entries) > 1 else memory.ref_of(first)
    is_guarded = first.kind == "journal" or any(entry.is_vouched for entry in entries)
    tier = "flagged" if first.flagged else "reviewed" if is_guarded else "auto"
    if refusal := _pinned_refusal(memory, entries, "forget"):
        return refusal | {"path": ref, "tier": tier}
    if is_guarded and not yes:
        hint = "A person wrote or approved this. Ask the user, then repeat with yes."
        return {"status": "needs-confirm", "path": ref, "tier": tier, "hint": hint}
    kind = rulings.FORGOTTEN if is_whole_file else rulings.ENTRY_FORGOTTEN
    event = rule(memory, kind, entries, tier=tier, **metadata)
    undo = f"{COMMAND} remember {shlex.quote(ref)}"
    return {"status": "forgotten", "path": ref, "eventId": event, "tier": tier, "undo": undo}


def remember(memory: Memory, needle: str) -> Result:
    require_within("needle", needle, QUERY_CHARS)
    if is_reference(needle):
        named = memory.entries(needle)
        if not (entries := [entry for entry in named if entry.forgotten]):
            return {"status": "not-forgotten", "path": memory.ref(named[0].layout, named[0].path)}
    else:
        phrase = _plain(needle)
        forgotten = (e for index in memory.indexes for e in index.select("lane = ? AND forgotten", Lane.NONE))
        entries = [entry for entry in forgotten if phrase and phrase in _plain(f"{entry.path} {entry.text}")]
        entries = [entry for entry in entries if _plain(entry.body) == phrase] or entries
        if len(entries) != 1:
            return _ambiguous(memory, entries) if entries else {"status": "not-forgotten"}
    first = entries[0]
    ref = memory.ref_of(first) if len(entries) == 1 else memory.ref(first.layout, first.path)
    if refusal := _pinned_refusal(memory, entries, "remember"):
        return refusal | {"path": ref}
    kind = rulings.REMEMBERED if _is_whole_file(memory, entries) else rulings.ENTRY_REMEMBERED
    return {"status": "remembered", "path": ref, "eventId": rule(memory, kind, entries)}


def _is_whole_file(memory: Memory, entries: list[Entry]) -> bool:
    """iHow Memory hides a whole file, later entries too, so one entry is never ruled on that way."""
    first = entries[0]
    if not first.is_part:
        return True
    return len(entries) > 1 and len(entries) == len(memory.index(first.layout).select("path = ?", first.path))


def _pinned_refusal(memory: Memory, entries: list[Entry], verb: str) -> Result | None:
    pinned = next((entry for entry in entries if entry.pin), None)
    if memory.is_person or not pinned:
        return None
    return {
        "status": "needs-confirm",
        "hint": f"It is pinned. Only the user can: /memory {verb} {pinned.tag}",
    }


def _ambiguous(memory: Memory, entries: list[Entry]) -> Result:
    return {"status": "ambiguous", "matches": [memory.brief_of(entry) for entry in entries[:_LISTED]]}


def _plain(text: str) -> str:
    return one_line(text).casefold().strip(" .。\"'“”")

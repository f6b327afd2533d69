"""Forgetting and restoring notes. Neither changes a note's file."""

import re
import shlex
from collections.abc import Collection

from .. import COMMAND
from ..index.note import LIVE, Lane, Note
from ..index.terms import terms
from ..limits import QUERY_CHARS, require_within
from ..policy.inputs import label
from ..policy.permissions import retiring_needs
from ..search.finding import Found, matching
from ..store import events
from ..text import one_line, present
from .memory import Memory, is_reference
from .results import Outcome, summary_now, summary_of
from .rulings import linked, rule, versions_of
from .sharing import advice_on_copy

_WINDOW, _LISTED = 25, 10
_NEGATION = re.compile(r"(?i)\b(?:not|no|nor|cannot)\b|n['’]t\b")


def forget(memory: Memory, needle: str, yes: bool = False, reason: str = "") -> Outcome:
    """Hide the note with this path or `#id`, or the only one that surely matches these words."""
    require_within("needle", needle, QUERY_CHARS)
    why = present(reason=label("reason", reason) or None)
    if is_reference(needle):
        return retire(memory, memory.notes(needle), why, is_confirmed=yes)
    lanes = [*LIVE, Lane.JOURNAL, *([Lane.FLAGGED] if memory.caller.is_person else [])]
    hits = matching(memory.indexes, needle, lanes, _WINDOW)
    sure, wanted = _without_explanations(memory, _sure_matches(hits, needle)), set(terms(needle))
    if len(sure) == 1:
        return retire(memory, sure, why, is_confirmed=yes)
    is_spread = len(hits) > 1 and wanted and wanted <= set().union(*(hit.terms for hit in hits[:_LISTED]))
    if not sure and is_spread:  # each of its words is in some note, but no note has them all
        sure = [hit.note for hit in hits]
    return _ambiguous(memory, sure) if sure else Outcome("no-match")


def _sure_matches(hits: list[Found], needle: str) -> list[Note]:
    """Notes whose text is the needle, or else those that quote it, or else those with all its words."""
    wanted, phrase = set(terms(needle)), _plain(needle)
    complete = [hit.note for hit in hits if wanted and wanted <= hit.terms.union(terms(hit.note.title))]
    if _NEGATION.search(needle):  # search ignores "not", but it reverses the meaning
        complete = [note for note in complete if _NEGATION.search(note.text)]
    same = [note for note in complete if _plain(note.body) == phrase]
    quoting = [note for note in complete if len(wanted) > 1 and phrase in _plain(note.text)]
    return same or quoting or complete


def _without_explanations(memory: Memory, notes: list[Note]) -> list[Note]:
    """Leave out the model's text on a rule that is itself listed: it is forgotten and restored with it.

    So is a team's copy of a note.
    """
    explaining = {note.key for note in linked(memory, events.EXPLAINED, notes)}
    own = {note.body_hash for note in notes if not note.is_team}
    return [
        note for note in notes if note.key not in explaining and not (note.is_team and note.body_hash in own)
    ]


def retire(
    memory: Memory,
    notes: list[Note],
    why: dict[str, object],
    *,
    is_confirmed: bool,
    is_restated: bool = False,
    sparing: Collection[Note] = (),
) -> Outcome:
    """Forget some notes of one file, if the caller may, and the model's text on them unless it is spared.

    `why` goes in the log.
    """
    first, pinned = notes[0], any(note.pin for note in notes)
    ref = memory.file_ref(first) if len(notes) > 1 else memory.note_ref(first)
    is_guarded = first.kind == "journal" or any(note.is_vouched for note in notes)
    tier = "flagged" if first.is_flagged else "reviewed" if is_guarded else "auto"
    if needs := retiring_needs(
        memory.caller,
        is_pinned=pinned,
        is_guarded=is_guarded,
        is_confirmed=is_confirmed,
        is_restated=is_restated,
    ):
        hint = "A person wrote or approved this. Ask the user, then repeat with yes."
        hint = _only_the_user(memory, "forget", notes) if needs == "the user" else hint
        return Outcome("needs-confirm", ref, tier=tier, hint=hint, note=summary_of(memory, first))
    event = _set_forgotten(memory, notes, True, {"tier": tier, **why}, sparing)
    undo = f"{COMMAND} remember {shlex.quote(ref)}"
    return Outcome("forgotten", ref, event, tier, undo=undo, note=summary_now(memory, first))


def remember(memory: Memory, needle: str) -> Outcome:
    """Restore the forgotten note with this path or `#id`, or the only one that holds these words.

    An earlier version takes the place of the current one.
    """
    require_within("needle", needle, QUERY_CHARS)
    if is_reference(needle):
        named = memory.notes(needle)
        if not (notes := [note for note in named if note.forgotten]):
            return Outcome("not-forgotten", memory.file_ref(named[0]))
    else:
        phrase = _plain(needle)
        forgotten = (note for index in memory.indexes for note in index.newest("forgotten"))
        notes = [note for note in forgotten if phrase and phrase in _plain(f"{note.path} {note.text}")]
        notes = [note for note in notes if _plain(note.body) == phrase] or notes
        notes = _without_explanations(memory, notes)
        if len(notes) != 1:
            return _ambiguous(memory, notes) if notes else Outcome("not-forgotten")
    ref = memory.file_ref(notes[0]) if len(notes) > 1 else memory.note_ref(notes[0])
    if retiring_needs(memory.caller, is_pinned=any(note.pin for note in notes)):
        return Outcome("needs-confirm", ref, hint=_only_the_user(memory, "remember", notes))
    current = [each for note in notes for each in versions_of(memory, note) if not each.forgotten]
    if current and not memory.caller.is_person:
        hint = f"The user replaced it with {current[0].tag}. Only they can: "
        return Outcome("needs-confirm", ref, hint=hint + memory.caller.host.command("remember", notes[0].tag))
    event, explanations = restore(memory, notes), linked(memory, events.EXPLAINED, notes)
    for each in current:
        retire(memory, [each], {"supersededBy": ref}, is_confirmed=True, sparing=explanations)
    replaced = [summary_of(memory, each) for each in current] or None
    advice, now = advice_on_copy(memory, notes[0]) if current else None, summary_now(memory, notes[0])
    return Outcome("remembered", ref, event, hint=advice, replaced=replaced, note=now)


def restore(memory: Memory, notes: list[Note]) -> str:
    """Undo any program's forgetting of some notes of one file. Returns the event's id."""
    return _set_forgotten(memory, notes, False, {})


def _set_forgotten(
    memory: Memory,
    notes: list[Note],
    is_forgotten: bool,
    facts: dict[str, object],
    sparing: Collection[Note] = (),
) -> str:
    """Log it for the notes, and for any text of the model's kept beside them that no person has approved."""

    def log(some: list[Note], **more: str) -> str:
        # iHow Memory applies its events to a whole file, so single entries get event types of our own.
        first = some[0]
        is_whole = not first.is_part or 1 < len(some) == len(memory.index(first.layout).in_file(first.path))
        hiding = events.FORGOTTEN if is_whole else events.ENTRY_FORGOTTEN
        showing = events.REMEMBERED if is_whole else events.ENTRY_REMEMBERED
        return rule(memory, hiding if is_forgotten else showing, some, **facts, **more)

    for explanation in linked(memory, events.EXPLAINED, notes):
        # One that was forgotten for its own sake, with no link to its rule in the event, stays forgotten.
        is_apart = "" in memory.index(explanation.layout).links(explanation.key, events.FORGOTTEN)
        would_change = explanation.forgotten != is_forgotten and explanation not in sparing
        if would_change and not explanation.is_vouched and (is_forgotten or not is_apart):
            log([explanation], note=f"{notes[0].layout.space}/{notes[0].key}")
    for copy in (copy for note in notes if not note.is_team for copy in memory.team_copies(note)):
        if copy.forgotten != is_forgotten and (memory.caller.is_person or not (copy.pin or copy.is_vouched)):
            log([copy])
    return log(notes)


def _only_the_user(memory: Memory, action: str, notes: list[Note]) -> str:
    tag = next(note.tag for note in notes if note.pin)
    return f"It is pinned. Only the user can: {memory.caller.host.command(action, tag)}"


def _ambiguous(memory: Memory, notes: list[Note]) -> Outcome:
    return Outcome("ambiguous", matches=[summary_of(memory, note) for note in notes[:_LISTED]])


def _plain(text: str) -> str:
    return one_line(text).casefold().strip(" .。\"'“”")

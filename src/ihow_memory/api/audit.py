"""The audit trail, and undoing a write."""

from dataclasses import dataclass
from itertools import islice

from ..errors import Refusal
from ..policy.secrets import redact
from ..store import events, journal
from ..store.layout import Layout
from ..store.writer import writing
from ..text import clip
from .forgetting import retire
from .memory import Memory
from .results import Outcome
from .rulings import linked


@dataclass
class Logged:
    """An event as a person is shown it."""

    id: str
    at: str
    type: str
    actor: str
    path: str | None
    detail: str | None


def audit(memory: Memory, limit: int = 50) -> list[Logged]:
    """The newest events of every store that the project sees."""
    layouts = (index.layout for index in memory.indexes)
    found = [_shown(memory, each, e) for each in layouts for e in islice(events.newest_first(each), limit)]
    return sorted(found, key=lambda event: event.at, reverse=True)[:limit]


def _shown(memory: Memory, layout: Layout, event: events.Event) -> Logged:
    details = map(event.metadata.get, ("reason", "supersededBy", "flagReason", "autoTier"))
    detail = next((redact(str(detail)) for detail in details if detail), None)
    path = redact(memory.ref(layout, event.path)) if event.path else None
    return Logged(redact(event.id), redact(event.at), redact(event.type), redact(event.actor), path, detail)


def rollback(memory: Memory, event_id: str) -> Outcome:
    """Remove what one automatic write or journal entry added. A copy stays in the archive."""
    layouts = [index.layout for index in memory.indexes] if len(event_id) >= 8 else []
    mentions = ((layout, event) for layout in layouts for event in events.newest_first(layout, event_id))
    matches = [(layout, event) for layout, event in mentions if event.id.startswith(event_id)]
    if len(matches) != 1:
        raise Refusal("event_not_found", f"no single event starts with {clip(event_id, 60)}. See `audit`.")
    layout, event = matches[0]
    if not ((facts := event.metadata).get("auto") and event.path):
        advice = "only an automatic write can be rolled back. Use forget or remember."
        raise Refusal("rollback_not_possible", advice)
    notes = memory.notes(memory.ref(layout, event.path))
    if event.type == events.JOURNALED:
        notes = [note for note in notes if note.at == facts.get("entryAt")]
        notes = [note for note in notes if journal.entry_hash(note.body) == facts.get("entryHash")] or notes
    else:
        notes = [note for note in notes if note.key == facts.get("candidateId") and note.automatic]
    if len(notes) != 1:
        raise Refusal("rollback_not_possible", "that note has since been removed or reviewed.")
    for explanation in (note for note in linked(memory, events.EXPLAINED, notes) if not note.is_vouched):
        retire(memory, [explanation], {"reason": "its rule was rolled back"}, is_confirmed=True)
    with writing(layout) as writer:
        undone = writer.roll_back(notes[0].path, notes[0].key, event.id, memory.caller.actor)
    return Outcome("rolled-back", memory.note_ref(notes[0]), undone.id)

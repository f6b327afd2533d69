"""The audit trail, and undoing a write."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise

from ..errors import Refusal
from ..index.note import Note
from ..index.queries import Index
from ..policy.secrets import redact
from ..store import events, journal
from ..store.layout import Layout
from ..store.writer import writing
from ..text import clip
from .forgetting import retire
from .memory import Memory
from .results import Outcome, Summary, opening_of, summary_of
from .rulings import linked

_BOOKKEEPING = (events.EXPLAINED, events.HEARD, events.REPLACING, events.VERSIONED)


@dataclass
class Logged:
    """An event as a person is shown it."""

    id: str
    at: str
    type: str
    actor: str
    path: str | None
    detail: str | None


@dataclass
class Forgetting:
    at: str
    actor: str
    reason: str
    successor: Summary | None = None


def audit(memory: Memory, limit: int = 50) -> list[Logged]:
    """The newest events of every store that the project sees."""
    layouts = (index.layout for index in memory.indexes)
    found = [shown(memory, each, e) for each in layouts for e in islice(events.newest_first(each), limit)]
    return sorted(found, key=lambda event: event.at, reverse=True)[:limit]


def trail(memory: Memory, words: list[str]) -> Iterator[tuple[Layout, events.Event]]:
    """Newest first: what was done, if each word is in the event or in the note that it is about."""

    def matches(index: Index) -> Iterator[tuple[Layout, events.Event]]:
        holders = {word: index.keys_holding(word) for word in words}
        for event in _saves_joined(events.newest_first(index.layout)):
            told = f"{event.type} {event.actor} {event.id} {event.path} {_detail(event)}".casefold()
            if all(word in told or not keys.isdisjoint(event.keys) for word, keys in holders.items()):
                yield index.layout, event

    return heapq.merge(*map(matches, memory.indexes), key=lambda each: each[1].at, reverse=True)


def forgetting_of(memory: Memory, note: Note) -> Forgetting | None:
    if not (event := memory.index(note.layout).forgetting_of(note)):
        return None
    reason, successor = str(event.metadata.get("reason", "")), str(event.metadata.get("supersededBy", ""))
    forgetting = Forgetting(redact(event.at), redact(event.actor), redact(reason))
    with suppress(Refusal):  # it may be gone, or in a project that this one does not see
        for new in memory.notes(successor)[:1] if successor else ():
            forgetting.successor = summary_of(memory, new, opening_of(new.body))
    return forgetting


def story_of(memory: Memory, ref: str) -> list[Logged]:
    """What has happened to one note, newest first. Another program's events may name only its file."""
    note = memory.notes(ref)[0]
    found = [event for event in events.newest_first(note.layout, note.key) if note.key in event.keys]
    on_file = events.newest_first(note.layout, note.path)
    found += (event for event in on_file if event.path == note.path and not event.keys and not note.is_part)
    newest = _saves_joined(sorted(found, key=lambda event: event.at, reverse=True))
    return [shown(memory, note.layout, event) for event in newest if event.type not in _BOOKKEEPING]


def _saves_joined(newest: Iterable[events.Event]) -> Iterator[events.Event]:
    """A direct save is logged as a candidate, which names the agent, and its promotion. They become one."""
    joined = None
    for event, before in pairwise(chain(newest, [events.Event("", "")])):
        is_pair = (event.type, before.type) == (events.PROMOTED, events.CREATED) and event.keys == before.keys
        if is_pair and event.actor in ("agent-auto", before.actor):
            joined = before
            yield replace(event, type="memory.saved", actor=before.actor)
        elif event is not joined:
            yield event


def _detail(event: events.Event) -> str:
    details = map(event.metadata.get, ("reason", "supersededBy", "flagReason", "autoTier"))
    return next((redact(str(detail)) for detail in details if detail), "")


def shown(memory: Memory, layout: Layout, event: events.Event) -> Logged:
    path, detail = redact(memory.ref(layout, event.path)) if event.path else None, _detail(event) or None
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

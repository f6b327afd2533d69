"""Logging a decision about notes, and the links between notes that the log holds."""

from datetime import datetime, timedelta

from .. import clock
from ..index.note import Note
from ..store import events, writer
from .memory import Memory


def rule(memory: Memory, kind: str, notes: list[Note], **facts: object) -> str:
    """Log an event on some notes of one file, so that it outranks all earlier ones. Returns its id."""
    layout, path, keys = notes[0].layout, notes[0].path, [note.key for note in notes]
    event = events.Event(kind, memory.caller.actor, facts | {"keys": keys}, path)
    latest = memory.index(layout).last_ruling_at(path, keys)
    if latest and latest >= event.at:  # written by a clock that was ahead
        event.at = clock.instant(datetime.fromisoformat(latest) + timedelta(milliseconds=1))
    writer.log_ruling(layout, event)
    if memory.caller.kind == "model" and memory.caller.session and kind in (events.PINNED, events.FORGOTTEN):
        memory.stores.ruled_on.setdefault(memory.caller.session, set()).update(keys)
    return event.id


def link(memory: Memory, kind: str, note: Note, other: Note) -> None:
    """Log a link from one note to another: `events.EXPLAINED`, `REPLACING` or `VERSIONED`."""
    rule(memory, kind, [note], note=f"{other.layout.space}/{other.key}")


def linked(memory: Memory, kind: str, notes: list[Note]) -> list[Note]:
    """The notes that these are linked to. A rule kept for every project may link into any project's space."""
    found = []
    for value in (value for note in notes for value in memory.index(note.layout).links(note.key, kind)):
        space, _, key = value.partition("/")
        layouts = (*(index.layout for index in memory.indexes), *memory.every_layout())
        layout = next((each for each in layouts if each.space == space), None)
        if layout and key and (index := memory.stores.existing_index(layout)):
            found += index.with_key(key)
    return found


def all_versions_of(memory: Memory, note: Note) -> list[Note]:
    """The other versions that editing or moving has made of a note, in any project."""
    found = [note]
    for each in found:
        found += [version for version in linked(memory, events.VERSIONED, [each]) if _is_new(version, found)]
    return found[1:]


def _is_new(note: Note, known: list[Note]) -> bool:
    return all((each.layout, each.key) != (note.layout, note.key) for each in known)


def versions_of(memory: Memory, note: Note) -> list[Note]:
    """Those that this project sees."""
    found = all_versions_of(memory, note)
    return [each for each in found if any(each.layout == index.layout for index in memory.indexes)]

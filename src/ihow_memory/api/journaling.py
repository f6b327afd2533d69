"""The journal: low-weight working notes, searched last and never recalled."""

from .. import clock
from ..errors import Refusal
from ..governance.admission import actor_id, admitted, label
from ..governance.rulings import JOURNALED
from ..limits import FILE_BYTES, NOTE_CHARS
from ..store import events
from ..store import journal as journal_format
from ..store.files import read_text, write_text
from ..store.layout import Layout
from ..store.lock import locked
from .memory import Memory, Result


def journal(memory: Memory, text: str = "", title: str = "", source_agent: str = "") -> Result:
    if not (body := admitted("text", text, NOTE_CHARS)):
        raise Refusal("journal_text_required", "give the entry as text.")
    actor = actor_id(label("sourceAgent", source_agent) or memory.default_source)
    title, layout = label("title", title), memory.index().layout
    with locked(layout):
        return add_entry(layout, actor, title, body)


def add_entry(layout: Layout, actor: str, title: str, text: str, **floor: object) -> Result:
    """The caller holds the lock."""
    day, at, body = clock.day(layout.zone), clock.instant(), journal_format.escaped(text)
    path = layout.journal(day)
    file = layout.path(path)
    content = journal_format.with_entry(read_text(file) if file.exists() else "", day, at, actor, title, body)
    if len(content.encode()) > FILE_BYTES:
        raise Refusal(
            "input_too_large", f"today's journal is full at {FILE_BYTES // 2**20} MiB. Save a note."
        )
    facts = {
        "day": day,
        "weight": "low",
        "auto": True,
        "entryAt": at,
        "entryHash": journal_format.entry_hash(body),
    }
    event = events.new_event(JOURNALED, actor, floor | facts, path=path)
    if floor:  # logged first: a crash in between must not capture the session twice
        events.append(layout, event)
    write_text(file, content)
    if not floor:
        events.append(layout, event)
    return {"path": path, "status": "journaled", "eventId": event["id"], "day": day}

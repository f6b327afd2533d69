"""The journal: working notes that are searched last and never recalled."""

from dataclasses import dataclass

from ..errors import Refusal
from ..limits import NOTE_CHARS
from ..policy.inputs import actor_id, checked, label
from ..store.writer import writing
from .memory import Memory


@dataclass
class Journaled:
    path: str
    event_id: str
    day: str
    status: str = "journaled"


def journal(memory: Memory, text: str = "", title: str = "", source_agent: str = "") -> Journaled:
    """Add an entry to today's journal."""
    if not (body := checked("text", text, NOTE_CHARS)):
        raise Refusal("journal_text_required", "give the entry as text.")
    actor, title = actor_id(label("sourceAgent", source_agent) or memory.caller.author), label("title", title)
    with writing(memory.index().layout) as writer:
        event = writer.add_journal_entry(actor, title, body)
    return Journaled(event.path, event.id, event.metadata["day"])

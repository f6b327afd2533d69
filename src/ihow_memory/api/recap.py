"""What memory did in one session, turn by turn, for its user to see."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ..errors import Refusal
from ..index.note import Note
from ..sessions.records import Context
from ..store import events
from . import notes, past
from .handoffs import sessions_of
from .memory import Memory
from .review import Review, review_of
from .rulings import linked, versions_of
from .withheld import withheld

Kind = Literal["handoff", "recalled", "past", "brief", "noted"]


@dataclass
class Entry:
    turn: int  # 0 if it is not known
    kind: Kind
    ref: str = ""
    why: str = ""
    text: str = ""  # empty if it has been removed since
    review: Review | None = None  # of a note, in its current version
    is_changed: bool = False  # that is not the version which the session had


@dataclass
class Recap:
    entries: list[Entry]
    waiting: int  # how many of the project's notes wait for review


def recap(memory: Memory) -> Recap:
    """All that this session was given, and the notes that it saved."""
    sessions, session = sessions_of(memory), memory.caller.session
    context, own = sessions.context(session) or Context(), sessions.for_person(session)
    entries = [
        *(Entry(each.turn, "recalled", each.ref, each.why) for each in context.shown),
        *(Entry(context.sent.get("brief", 0), "brief", tag) for tag in context.brief),
        *(Entry(own.noted_in.get(ref, 0), "noted", ref) for ref in own.noted),
    ]
    entries = list({(e.turn, e.kind, e.ref): e for e in entries}.values())  # a note may give two passages
    for entry in entries:
        with suppress(Refusal):
            _look_up(memory, entry)
    if (turn := context.sent.get("handoff")) and context.handoff:
        entries.insert(0, Entry(turn, "handoff", text=withheld(memory).text(context.handoff)))
    kept = (entry for entry in entries if entry.text or entry.review or entry.why)
    return Recap(sorted(kept, key=lambda entry: entry.turn), notes.count(memory, "review"))


def _look_up(memory: Memory, entry: Entry) -> None:
    if entry.ref.startswith("history/"):
        entry.kind = "past"
        entry.text = past.read(memory, entry.ref).snippet
        return
    given = memory.notes(entry.ref)[0]
    note = _current(memory, given) if given.forgotten else given
    entry.text, entry.review = note.body, review_of(memory, memory.note_ref(note))
    entry.is_changed = note.body != given.body
    if entry.kind == "noted":
        is_heard = given.standing == "stated" or given.actor == "capture"
        entry.why = "from your words" if is_heard else "saved by the agent"


def _current(memory: Memory, old: Note) -> Note:
    """The version that is live, or else the last one to be forgotten."""
    return max(
        [old, *versions_of(memory, old)],
        key=lambda note: (
            not note.forgotten,
            memory.index(note.layout).last_ruling_at(note.path, [note.key]) or "",
        ),
    )


def keep_noted(memory: Memory, refs: list[str], turn: int) -> None:
    """Record the notes that a turn saved, and any text of the model's that was kept beside them."""
    saved = [note for ref in refs for note in memory.lookup(ref)]
    saved += linked(memory, events.EXPLAINED, saved)
    if saved:
        sessions_of(memory).add_noted(memory.caller.session, [note.tag for note in saved], turn)

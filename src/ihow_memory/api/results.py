"""The two results that many use cases share: a note in brief, and what came of acting on one."""

from dataclasses import dataclass

from ..index.note import Note
from ..model import Standing
from ..text import clip, one_line
from .memory import Memory

_CHECKED_CHARS = 20_000


@dataclass
class Summary:
    """A note as a listing shows it."""

    path: str  # with its `#id`, if the file holds other notes
    id: str
    date: str
    standing: Standing
    snippet: str
    title: str
    at: str
    actor: str
    kind: str
    pin: str = ""
    waiting: str = ""  # why it waits for review, if it does
    forgotten: bool = False
    stale: str | None = None  # what has become of the files that it cites, if any is gone

    @property
    def told(self) -> str:
        return f"(Stale: {self.stale}.) {self.snippet}" if self.stale else self.snippet


@dataclass
class Outcome:
    """What came of forgetting, restoring, pinning, approving or erasing a note."""

    status: str
    path: str | None = None
    event_id: str | None = None
    tier: str | None = None
    hint: str | None = None  # what the caller can do next
    undo: str | None = None  # a command
    candidate_id: str | None = None  # of an approved candidate
    matches: list[Summary] | None = None  # when the words fit several notes
    replaced: list[Summary] | None = None  # the notes that an approval retired

    @property
    def is_unmet(self) -> bool:
        return self.status in ("no-match", "ambiguous", "needs-confirm", "not-forgotten", "not-pinned")


def summary_of(memory: Memory, note: Note, snippet: str = "") -> Summary:
    return Summary(
        *(memory.note_ref(note), note.tag, note.date, note.standing),
        *(snippet or clip(one_line(note.text[:400]), 160), note.title, note.at, note.actor, note.kind),
        *(note.pin, note.waiting, bool(note.forgotten)),
        memory.lost_paths(note.text[:_CHECKED_CHARS], note.at) or None,
    )

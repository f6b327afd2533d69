"""The two results that many use cases share: a note in brief, and what came of acting on one."""

from dataclasses import dataclass
from typing import Literal

from ..index.note import Note
from ..model import Standing
from ..text import clip, one_line
from .memory import USER_SPACE, Memory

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
    scope: Literal["project", "user", "team"] = "project"

    @property
    def told(self) -> str:
        return f"(Stale: {self.stale}.) {self.snippet}" if self.stale else self.snippet


@dataclass
class Outcome:
    """What came of forgetting, restoring, editing, pinning, approving or erasing a note."""

    status: str
    path: str | None = None
    event_id: str | None = None
    tier: str | None = None
    hint: str | None = None  # what the caller can do next
    undo: str | None = None  # a command
    candidate_id: str | None = None  # of an approved candidate
    matches: list[Summary] | None = None  # when the words fit several notes
    replaced: list[Summary] | None = None  # the notes that it retired
    note: Summary | None = None  # as it is now, for a confirmation to quote

    @property
    def is_unmet(self) -> bool:
        return self.status in ("no-match", "ambiguous", "needs-confirm", "not-forgotten", "not-pinned")

    @property
    def undone_by(self) -> tuple[str, str] | None:
        """The command, and the `#id` to give it, with which a person undoes this."""
        if self.replaced and self.status in ("edited", "moved", "remembered"):
            return "remember", self.replaced[0].id
        opposites = {"forgotten": "remember", "remembered": "forget", "pinned": "unpin", "unpinned": "pin"}
        return (opposites[self.status], self.note.id) if self.note and self.status in opposites else None


def opening_of(text: str) -> str:
    return clip(one_line(text[:400]), 160)


def staleness_of(memory: Memory, note: Note) -> str | None:
    return memory.lost_paths(note.text[:_CHECKED_CHARS], note.at) or None


def summary_now(memory: Memory, note: Note) -> Summary:
    """The summary of a note that has just been ruled on."""
    return summary_of(memory, next(iter(memory.lookup(memory.file_ref(note) + note.tag)), note))


def summary_of(memory: Memory, note: Note, snippet: str = "") -> Summary:
    return Summary(
        *(memory.note_ref(note), note.tag, note.date, note.standing),
        *(snippet or opening_of(note.text), note.title, note.at, note.actor, note.kind),
        *(note.pin, note.waiting, bool(note.forgotten)),
        staleness_of(memory, note),
        "team" if note.is_team else "user" if note.layout.space == USER_SPACE else "project",
    )

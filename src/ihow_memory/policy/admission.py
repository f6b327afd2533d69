"""The one decision on a new note, however it comes in: its standing, its store, and whether it is pinned."""

import uuid
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .. import clock, limits
from ..errors import Refusal
from ..model import Caller, Scope, Standing
from ..store import notes
from ..store.front_matter import Section, unreserved
from ..text import present, strings_in, to_json
from .directives import flag_reason
from .inputs import checked, label
from .wording import is_lasting


@dataclass(frozen=True)
class Draft:
    """A note not yet admitted: the text of its candidate file, and the scope and pin that were asked for."""

    file_text: str
    scope: Scope = "project"
    pin: bool = False

    @cached_property
    def file(self) -> notes.NoteFile:
        return notes.parse("memory/", self.file_text)

    @property
    def note(self) -> Section:
        return self.file.sections[0]

    @property
    def is_private(self) -> bool:
        return self.file.visibility != "project"


@dataclass(frozen=True)
class Evidence:
    """What the host or the Core saw for itself. A model can supply none of it."""

    is_typed: bool = False  # the user typed these very words in this turn
    is_head: bool | None = None  # whether the commit that the note claims is HEAD; None if unknown
    is_staged: bool = False  # the caller or a setting asks for it to stay a candidate


@dataclass(frozen=True)
class Admission:
    standing: Standing | None  # None: it stays a candidate
    scope: Scope
    pin: bool = False
    reason: str = ""  # why it is flagged, or stays a candidate against its author's wish

    @property
    def is_live(self) -> bool:
        return self.standing not in (None, "flagged")

    @property
    def file_standing(self) -> Standing:
        """The standing for its front matter. Never "stated", which only the log records."""
        return "unverified" if self.standing in (None, "stated") else self.standing


def draft_of(
    text: str,
    title: str,
    author: str,
    metadata: dict[str, Any],
    keywords: str = "",
    scope: Scope = "project",
    pin: bool = False,
    at: str = "",
) -> Draft:
    """Check every part of a new note, and write it out as a candidate."""
    if not (body := checked("text", text, limits.NOTE_CHARS)):
        raise Refusal("candidate_text_required", "give the note as text.")
    for part in (to_json(metadata), *strings_in(metadata)):  # JSON's escapes could hide a secret
        checked("metadata", part, limits.METADATA_CHARS)
    fields = unreserved(metadata) | present(keywords=label("keywords", keywords) or None)
    fields |= {"visibility": "private"} if scope == "private" else {}
    author, title = label("sourceAgent", author) or "unknown", label("title", title)
    file_text = notes.candidate_text(str(uuid.uuid4()), author, title, body, at or clock.instant(), fields)
    return Draft(file_text, scope, pin)


def danger_in(note: Section) -> str:
    """Why a note must wait for a person; empty if it need not. Checks every part that a model can read."""
    return flag_reason("\n".join([note.text, note.keywords, note.actor, note.metadata])) or ""


def admit(draft: Draft, caller: Caller, evidence: Evidence) -> Admission:
    """Decide on a note that is saved, promoted, approved or imported."""
    own_scope: Scope = "private" if draft.is_private else "project"
    if not caller.is_person:
        if evidence.is_staged:
            return Admission(None, own_scope)
        if evidence.is_head is False:
            return Admission(None, own_scope, reason="The claimed commit is not HEAD of that repository.")
        if reason := next(filter(None, map(danger_in, draft.file.sections)), draft.file.flag):
            return Admission("flagged", own_scope, reason=reason)
        if not evidence.is_typed:
            return Admission("verified" if evidence.is_head else "unverified", own_scope)
    standing: Standing = "reviewed" if caller.is_person else "stated"
    if own_scope == "private" or not (caller.is_person or is_lasting(draft.note.body)):
        return Admission(standing, own_scope)
    return Admission(standing, draft.scope, draft.pin and len(draft.note.text) <= limits.PINNED_CHARS)

"""Correcting a note's text, and moving it between one project and every project.

Either writes a new version and forgets the old one, so restoring the old one undoes it.
"""

from dataclasses import replace
from typing import Literal

from ..errors import Refusal
from ..index.note import Note
from ..limits import LABEL_CHARS, PINNED_CHARS, require_within
from ..model import PERSON
from ..policy.admission import Draft, Evidence, admit, draft_of
from ..store import events
from .forgetting import retire
from .memory import USER_SPACE, Memory
from .results import Outcome, summary_of
from .review import pin_note, require_unchanged, vouch_for
from .rulings import link, linked, versions_of
from .saving import write_once
from .sharing import advice_on_copy


def editable(memory: Memory, ref: str) -> Note:
    """The note that a reference names, unless it is one that cannot be given a new version."""
    note, command = memory.note(ref), memory.caller.host.command
    if note.is_team:
        raise Refusal("note_is_the_teams", f"change {note.path} in the repository, and commit it.")
    if note.kind == "journal":
        raise Refusal("cannot_edit", "a journal entry is a record. Forget it, or save a note.")
    if note.forgotten:
        newer = next((each for each in versions_of(memory, note) if not each.forgotten), None)
        advice = (
            f"Its current version is {newer.tag}." if newer else f"First: {command('remember', note.tag)}"
        )
        raise Refusal("note_is_forgotten", f"it is forgotten. {advice}")
    if note.is_held:  # its title and keywords would be approved unread
        raise Refusal("cannot_edit", f"it waits for review. First: {command('approve', note.tag)}")
    return note


def edit(memory: Memory, ref: str, text: str, seen: str = "") -> Outcome:
    """Replace a note's text, and keep all else. `seen` is the digest of the `Review` that was edited."""
    require_unchanged(memory, old := editable(memory, ref), seen)
    draft = _version_of(old, text, PERSON, at="")
    if draft.note.body == old.body:
        return Outcome("unchanged", memory.note_ref(old), note=summary_of(memory, old))
    return _replace(memory, old, draft, "edited")


def move(memory: Memory, ref: str, to: Literal["user", "project"]) -> Outcome:
    """Keep a note for every project, or for this one alone."""
    old = editable(memory, ref)
    if old.visibility != "project":
        raise Refusal("cannot_move", f"it is marked {old.visibility}, so it stays in its project.")
    if to == "project" and memory.layout.space == USER_SPACE:
        raise Refusal("cannot_move", "first choose the project that it should go to.")
    if (draft := _version_of(old, old.body, old.actor or PERSON, old.at)).scope == to:
        return Outcome("unchanged", memory.note_ref(old), note=summary_of(memory, old))
    return _replace(memory, old, replace(draft, scope=to), "moved")


def _version_of(old: Note, text: str, author: str, at: str) -> Draft:
    fields = old.fields | ({} if old.visibility == "project" else {"visibility": old.visibility})
    for name in ("imported_from", "import_source"):  # it is the user's now, so no import may retire it
        fields.pop(name, None)
    keywords = old.keywords_beside(fields)[:LABEL_CHARS]
    scope: Literal["user", "project"] = "user" if old.layout.space == USER_SPACE else "project"
    return draft_of(text, old.title, author, fields, keywords, scope, bool(old.pin), at)


def _replace(memory: Memory, old: Note, draft: Draft, status: str) -> Outcome:
    """The new version is whole before the old one goes, so a crash between them loses nothing."""
    if draft.pin:
        require_within("a pinned note", draft.note.text, PINNED_CHARS)
    saved = write_once(memory, draft, admit(draft, memory.caller, Evidence()), apart_from=old)
    vouch_for(memory, new := memory.note(saved.path + saved.tag))
    if draft.pin:
        pin_note(memory, new)
    if saved.event_id:  # else memory already had that text, in a note which an undo must leave alone
        link(memory, events.VERSIONED, new, old)
        link(memory, events.VERSIONED, old, new)
    explanations = linked(memory, events.EXPLAINED, [old]) if status == "moved" else []
    for explanation in explanations:
        link(memory, events.EXPLAINED, new, explanation)
    why: dict[str, object] = {"reason": status, "supersededBy": saved.path}
    event = retire(memory, [old], why, is_confirmed=True, sparing=explanations).event_id
    now = summary_of(memory, new := memory.note(saved.path + saved.tag))
    hint = advice_on_copy(memory, new)
    return Outcome(status, now.path, event, hint=hint, note=now, replaced=[summary_of(memory, old)])

"""Saving a note: gathering the evidence for it, having it admitted, and writing it once."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import git, limits
from ..errors import Refusal
from ..index.note import Note
from ..model import Scope, Standing
from ..policy.admission import Admission, Draft, Evidence, admit, draft_of
from ..policy.inputs import actor_id
from ..policy.quotes import users_words
from ..policy.secrets import find_secret
from ..policy.wording import is_lasting
from ..recall.composing import without_injections
from ..search.finding import restates, similar
from ..store import events
from ..store.notes import fingerprint
from ..store.writer import Promotion, unused_path, writing
from ..text import strings_in
from .forgetting import retire
from .memory import USER_SPACE, Memory
from .results import Outcome, Summary, opening_of, summary_of
from .review import pin_note, vouch_for
from .rulings import link, linked

_COMMIT = re.compile(r"(?<![0-9a-z])[0-9a-f]{7,40}(?![0-9a-z])")


@dataclass
class Saved:
    key: str
    path: str
    standing: Standing | None  # None: it is a candidate
    reason: str = ""  # why it is flagged, or stays a candidate against the caller's wish
    event_id: str | None = None  # None if the note was already there
    is_stated: bool = False
    is_pinned: bool = False
    explanation: str | None = None  # the path of the model's own text, kept beside the user's words
    superseded: Outcome | None = None
    similar: list[Summary] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    opening: str = ""  # of its text, for a confirmation to quote

    @property
    def tag(self) -> str:
        return f"#{self.key[:8]}"


def save(
    memory: Memory,
    text: str = "",
    title: str = "",
    keywords: list[str] | str = "",
    supersedes: str = "",
    yes: bool = False,
    quote: str = "",
    pin: bool = False,
    scope: Scope = "project",
    metadata: dict[str, Any] | None = None,
    source_agent: str = "",
    auto_promote: bool = True,
) -> Saved:
    """Save a note, unless it is already there, and retire the one that it `supersedes`.

    If the user typed the `quote`, their words are the note, and `text` becomes a second, unverified one.
    """
    limits.require_within("quote", quote, limits.NOTE_CHARS)
    caller, metadata = memory.caller, metadata or {}
    if not caller.is_person and text.strip() and not (text := without_injections(text)).strip():
        raise Refusal("already_in_memory", "that text was recalled from memory. Save only what is new.")
    author = source_agent or caller.author
    keywords = keywords if isinstance(keywords, str) else ", ".join(keywords)
    given = draft_of(text or quote, title, author, metadata, keywords, scope, pin)
    if pin and caller.is_person:
        limits.require_within("a pinned note", given.note.text, limits.PINNED_CHARS)
    old = memory.notes(supersedes) if supersedes else []
    is_staged = not (auto_promote and memory.settings.auto_promote)
    words = users_words(quote, caller.typed) if quote and caller.typed else None
    if not words or find_secret(words):  # widening a quote can take in a secret that the user typed
        admission = admit(given, caller, Evidence(is_head=_is_head(memory, metadata), is_staged=is_staged))
        return _store(memory, given, admission, old, is_confirmed=yes)

    # Nothing of the model's may share the user's standing, so their words get a note of their own.
    draft = draft_of(words, "", author, {}, keywords, "private" if given.is_private else scope, pin)
    is_restated = len(old) == 1 and restates(words, old[0].body) and (is_lasting(words) or not old[0].pin)
    if is_restated and old[0].pin:  # the new rule takes the old one's place
        draft = replace(draft, pin=True, scope="user" if old[0].layout.space == USER_SPACE else draft.scope)
    admission = admit(draft, caller, Evidence(is_typed=True, is_staged=is_staged))
    is_restated = is_restated and (admission.pin or not old[0].pin)  # only a pin can replace a pin
    adds_text = fingerprint(given.note.body) not in (fingerprint(quote), fingerprint(words))
    if adds_text and not admission.is_live:  # a person will review them, and should read them together
        draft = draft_of(f"{words}\n\n{text}", title, author, metadata, keywords, scope)
    saved = _store(memory, draft, admission, old, is_confirmed=yes, is_restated=is_restated)
    if adds_text and admission.is_live:
        _explain(memory, saved, given)
    return saved


def _store(
    memory: Memory,
    draft: Draft,
    admission: Admission,
    old: list[Note],
    *,
    is_confirmed: bool,
    is_restated: bool = False,
) -> Saved:
    """Write the note as admitted, retire the `old` notes, and add hints on what the caller can do next."""
    host = memory.caller.host
    close = similar(memory.indexes, memory.settings, draft.note.text, 5)  # first, or it would index this note
    saved = write_once(memory, draft, admission)
    saved.opening = opening_of(draft.note.text)
    dealt_with = [*old]  # not worth listing as similar, and nor is the model's text kept beside them
    if memory.caller.session and not memory.caller.is_person:
        in_turn = memory.stores.saved_in_turn.setdefault(memory.caller.session, [])
        in_turn.append((saved.path + saved.tag, bool(saved.event_id)))
    if admission.standing in ("stated", "reviewed"):
        vouch_for(memory, note := _note_of(memory, saved))
        dealt_with.append(note)
        if admission.pin:
            pin_note(memory, note)
        saved.is_stated, saved.is_pinned = admission.standing == "stated", admission.pin
    if saved.standing == "flagged":
        saved.hints.append(host.held_hint(saved.tag))
    elif draft.pin != admission.pin or (draft.scope == "user") != (admission.scope == "user"):
        how = "" if draft.is_private else f" The user can pin it: {host.command('pin', saved.tag)}"
        saved.hints.append(f"Saved as an ordinary note of this project.{how}")
    old = [note for note in old if note.key != saved.key]
    if old and saved.standing in (None, "flagged"):
        for note in old:
            link(memory, events.REPLACING, _note_of(memory, saved), note)
        saved.hints.append("The old note stays until this one is approved.")
    elif old:
        why: dict[str, object] = {"supersededBy": saved.path}
        saved.superseded = retire(memory, old, why, is_confirmed=is_confirmed, is_restated=is_restated)
    dealt_with += linked(memory, events.EXPLAINED, dealt_with)
    settled = {saved.key, *(note.key for note in dealt_with)}
    saved.similar = [summary_of(memory, hit.note) for hit in close if hit.note.key not in settled][:3]
    if saved.similar:
        saved.hints.append("If this replaces a similar note, repeat the call with supersedes=<its path>.")
    return saved


def _explain(memory: Memory, saved: Saved, own: Draft) -> None:
    """Keep the model's text in this project, linked to the user's words."""
    explanation = write_once(memory, own, admit(own, memory.caller, Evidence()))
    if explanation.event_id:
        link(memory, events.EXPLAINED, _note_of(memory, saved), _note_of(memory, explanation))
    saved.explanation = explanation.path
    state = "held for review" if explanation.standing == "flagged" else "unverified"
    saved.hints.append(f"The note is the user's own words. Your text is kept beside it, {state}.")


def _note_of(memory: Memory, saved: Saved) -> Note:
    return memory.notes(saved.path + saved.tag)[0]


def write_once(memory: Memory, draft: Draft, admission: Admission, apart_from: Note | None = None) -> Saved:
    """Write an admitted note, or return the identical one that the store already has."""
    layout = memory.stores.space(USER_SPACE) if admission.scope == "user" else memory.layout
    indexes, note = [memory.index(layout), *(memory.joined if layout == memory.layout else ())], draft.note
    for index in indexes:
        index.catch_up()  # so that little is left to index under the lock
    with writing(layout) as writer:
        for twin in (twin for index in indexes for twin in index.with_body(fingerprint(note.body))):
            if twin != apart_from and _is_twin(twin, draft, admission):
                standing = None if twin.kind == "candidate" else twin.standing
                return Saved(twin.key, memory.file_ref(twin), standing, admission.reason)
        author = actor_id(note.actor)
        path = staged = unused_path(layout, layout.candidates(author), note.title, note.key)
        promotion = None
        if admission.standing:
            path = unused_path(layout, layout.promoted("general"), "", note.key)
            standing, reason = admission.file_standing, admission.reason
            promotion = Promotion(note.key, draft.file_text, staged, path, standing, reason)
        by = memory.caller.actor if memory.caller.is_person else "agent-auto"
        event = writer.create(note.key, draft.file_text, staged, author, promotion, by)
    standing = promotion.standing if promotion else None
    return Saved(note.key, memory.ref(layout, path), standing, admission.reason, event.id)


def _is_twin(old: Note, draft: Draft, admission: Admission) -> bool:
    """Whether a stored note with the same body can stand for the draft."""
    # A missing title makes no difference, unless the user is about to vouch for the stored note.
    is_exact = admission.standing in ("stated", "reviewed") or bool(old.title and draft.note.title)
    if old.visibility != draft.file.visibility or (is_exact and old.title != draft.note.title):
        return False
    if old.forgotten or not old.layout.regular_file(old.path):
        return False
    if old.kind == "candidate":
        return admission.standing is None
    return old.kind == "curated" and (not old.is_flagged or admission.standing in (None, "flagged"))


def _is_head(memory: Memory, metadata: dict[str, Any]) -> bool | None:
    """Whether a commit in the metadata is HEAD. A mismatch is None (unknown) unless it names a repository."""
    claims = _COMMIT.findall(" ".join(strings_in([metadata.get("head"), metadata.get("anchors")])).lower())
    if not claims:
        return None
    names = (metadata.get(key) for key in ("repoPath", "projectDir", "repoDir", "repo"))
    named = next((Path(name) for name in names if isinstance(name, str) and os.path.isabs(name)), None)
    checkout = git.find_checkout(named or memory.workspace)
    if not checkout or not (head := git.position(checkout.root)[0]):
        return None
    return True if any(map(head.startswith, claims)) else False if named else None

"""Saving a note: checking it, giving it its standing, and writing it once."""

import os
import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import clock, git, limits
from ..errors import Refusal
from ..governance import rulings
from ..governance.admission import actor_id, admitted, label
from ..governance.promotion import Tier, promoted_text
from ..governance.quotes import typed_by_user
from ..governance.wording import flag_reason, is_lasting
from ..product import COMMAND
from ..retrieval import catalogue
from ..retrieval.catalogue import Entry
from ..retrieval.database import Database
from ..retrieval.search import similar
from ..store import events, notes
from ..store.files import write_text
from ..store.front_matter import unreserved
from ..store.layout import Layout, slug
from ..store.lock import locked
from ..text import present, to_json
from .forgetting import retire
from .memory import Memory, Result
from .promoting import promotion_event, unused_path
from .reviewing import pin_entry, release
from .ruling import rule

_COMMIT = re.compile(r"(?<![0-9a-z])[0-9a-f]{7,40}(?![0-9a-z])")


@dataclass
class Draft:
    """A note that has passed the checks on every way in."""

    body: str
    title: str
    source: str
    fields: dict[str, object]
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    @classmethod
    def of(
        cls, text: str, title: str, source: str, metadata: dict[str, Any], keywords: list[str] | str = ""
    ) -> "Draft":
        body = notes.escaped(admitted("text", text, limits.NOTE_CHARS))
        if not body:
            raise Refusal("candidate_text_required", "give the note as text.")
        admitted("metadata", to_json(metadata), limits.METADATA_CHARS)
        for value in _strings(metadata):  # JSON's escapes could hide one from the line above
            admitted("metadata", value, limits.METADATA_CHARS)
        words = label("keywords", keywords if isinstance(keywords, str) else ", ".join(keywords))
        fields = unreserved(metadata) | present(keywords=words or None)
        return cls(body, label("title", title), label("sourceAgent", source) or "unknown", fields)

    @property
    def text(self) -> str:
        return notes.whole_text(self.title, self.body)

    def automatic_tier(self, is_anchored: bool = False) -> Tier:
        reason = flag_reason("\n".join([self.text, *_strings(self.fields)]))
        return Tier("flagged", reason) if reason else Tier("verified" if is_anchored else "unverified")

    def render(self) -> str:
        fields = {"type": "memory_candidate", "candidate_id": self.id, "status": "candidate"}
        origin = {"source_agent": self.source, "created_at": clock.instant()}
        return notes.render(
            {**fields, **origin, **self.fields}, self.title or f"Candidate {self.id}", self.body
        )


def write_candidate(
    memory: Memory,
    text: str = "",
    title: str = "",
    keywords: list[str] | str = "",
    supersedes: str = "",
    yes: bool = False,
    quote: str = "",
    pin: bool = False,
    scope: str = "project",
    metadata: dict[str, Any] | None = None,
    source_agent: str = "",
    auto_promote: bool = True,
) -> Result:
    limits.require_within("quote", quote, limits.NOTE_CHARS)
    source, metadata = source_agent or memory.default_source, metadata or {}
    draft = Draft.of(text or quote, title, source, metadata, keywords)
    is_stated = bool(quote.strip() and memory.typed and typed_by_user(quote, memory.typed))
    if is_stated:  # nothing of the model's may share the user's standing
        draft = Draft.of(quote, "", source, {}, keywords)
    if pin and memory.is_person:
        limits.require_within("a pinned note", draft.text, limits.PINNED_CHARS)
    retiring = memory.entries(supersedes) if supersedes else []
    anchored = None if is_stated else _check_anchor(memory, metadata)
    tier: Tier | None = Tier("reviewed") if memory.is_person else draft.automatic_tier(bool(anchored))
    if not memory.is_person and not (auto_promote and memory.settings.auto_promote and anchored is not False):
        tier = None
    is_live = tier is not None and tier.name != "flagged"
    may_last = is_live and (memory.is_person or (is_stated and is_lasting(draft.body)))
    may_pin = may_last and len(draft.text) <= limits.PINNED_CHARS
    layout = memory.user_layout if scope == "user" and may_last else memory.layout

    # First, so that no caller waits for this note's indexing.
    close = similar(memory.indexes, memory.settings, draft.text, 4)
    result = save_once(memory, layout, draft, tier, exact=is_stated or memory.is_person)
    hints = []
    if anchored is False and auto_promote and result["status"] == "candidate":
        reason = "The claimed commit is not HEAD of that repository."
        result["autoPromote"] = {"promoted": False, "reason": reason, "category": "conflict"}
    tag = f"#{result['candidateId'][:8]}"
    if is_live and (is_stated or memory.is_person):
        result |= _vouch(memory, result, is_stated, pin and may_pin)
    if tier and tier.name == "flagged" and result.get("autoPromote", {}).get("tier") == "flagged":
        hints.append(f"Held back until the user releases it: /memory release {tag}, or `{COMMAND} review`.")
    elif (pin and not may_pin) or (scope == "user" and not may_last):
        hints.append(f"Saved as an ordinary note of this project. The user can pin it: /memory pin {tag}")
    if retiring := [entry for entry in retiring if entry.key != result["candidateId"]]:
        if is_live:
            result["superseded"] = retire(memory, retiring, yes, supersededBy=result["path"])
        else:
            hints.append("The old note stays, since this one is not live.")
    settled = {result["candidateId"], *(entry.key for entry in retiring)}
    if others := [memory.brief_of(hit.entry) for hit in close if hit.entry.key not in settled]:
        result["similar"] = others[:3]
        hints.append("If this replaces a similar note, repeat the call with supersedes=<its path>.")
    return result | present(hint=" ".join(hints) or None)


def _vouch(memory: Memory, saved: Result, is_stated: bool, pin: bool) -> Result:
    """Give the user's standing to the note just saved, or to its twin that was already there."""
    entry = next(entry for entry in memory.entries(saved["path"]) if entry.key == saved["candidateId"])
    if not entry.is_vouched:
        if is_stated or entry.is_part:  # a release would cover the other entries of its file
            rule(memory, rulings.STATED, [entry], textHash=entry.text_hash)
        else:
            release(memory, saved["path"])
    if pin:
        pin_entry(memory, entry)
    return present(stated=is_stated or None, pinned=pin or None)


def save_once(memory: Memory, layout: Layout, draft: Draft, tier: Tier | None, exact: bool = False) -> Result:
    """Write the note unless it is already there. With no tier it stays a candidate.

    Unless `exact`, a missing title does not make it another note.
    """
    index, body_hash = memory.index(layout), notes.fingerprint(draft.body)
    log = f"{layout.events}/{clock.day(layout.zone)}.ndjson"
    candidate = draft.render()
    visibility = notes.parse("memory/", candidate, 0)[0].visibility

    def look(db: Database) -> tuple[list[Entry], int]:
        read_to = db.sql.execute("SELECT read_to FROM logs WHERE log = ?", (log,)).fetchone()
        return catalogue.select(db, layout, "body_hash = ? AND NOT forgotten", body_hash), read_to[
            0
        ] if read_to else 0

    while True:
        same, read_to = index.query(look)
        for entry in same:
            titles_agree = entry.title == draft.title or not (exact or (entry.title and draft.title))
            is_as_visible = entry.visibility == visibility and catalogue.regular_file(layout, entry.path)
            if titles_agree and is_as_visible and _serves_as(entry, tier):
                name = None if entry.kind == "candidate" else entry.standing
                return _saved(memory.ref(layout, entry.path), entry.key, name) | {"duplicate": True}
        with locked(layout):
            # Another process may have saved the same note since the look above.
            unread = events.tail(layout, log, read_to) if os.path.exists(layout.filename(log)) else b""
            if body_hash.encode() not in unread.rpartition(b"\n")[0]:
                return _write(memory, layout, draft, candidate, tier, body_hash)
        index.refresh([log])


def _serves_as(entry: Entry, tier: Tier | None) -> bool:
    if entry.kind == "candidate":
        return tier is None
    return entry.kind == "curated" and (
        not entry.flagged or tier is None or tier.name in ("flagged", "reviewed")
    )


def _write(
    memory: Memory, layout: Layout, draft: Draft, candidate: str, tier: Tier | None, body_hash: str
) -> Result:
    actor = actor_id(draft.source)
    staged = unused_path(layout, layout.candidates(actor), slug(draft.title) or draft.id, draft.id)
    sandbox = "memory/_mcp" if layout.shared else None
    facts = present(candidateId=draft.id, status="candidate", sandbox=sandbox, bodyHash=body_hash)
    logged = [events.new_event("candidate.created", actor, facts, path=staged)]
    path = staged
    if tier:
        path = unused_path(layout, layout.promoted("general"), draft.id, draft.id)
        by = memory.actor if tier.name == "reviewed" else "agent-auto"
        logged.append(promotion_event(layout, by, draft.id, staged, path, tier, {}))
    file = layout.path(path)
    write_text(file, promoted_text(candidate, tier) if tier else candidate)
    try:
        if tier and not layout.shared:
            name = f"{clock.file_stamp(logged[0]['at'])}-{draft.id}.md"
            write_text(layout.history / name, candidate, durable=False)
        events.append(layout, *logged)
    except BaseException:
        file.unlink()  # the caller is told that it failed, so it must not appear later
        raise
    outcome = present(eventId=logged[-1]["id"], reason=tier and tier.flag_reason)
    return _saved(memory.ref(layout, path), draft.id, tier.name if tier else None, **outcome)


def _saved(ref: str, key: str, tier: str | None, **outcome: object) -> Result:
    result: Result = {"candidateId": key, "path": ref, "status": "promoted" if tier else "candidate"}
    return result | (
        {"autoPromote": {"promoted": True, "path": ref, "tier": tier, **outcome}} if tier else {}
    )


def _check_anchor(memory: Memory, metadata: dict[str, Any]) -> bool | None:
    """True: the claimed commit is HEAD. False: a named repository contradicts it. None: nothing is known."""
    claims = _COMMIT.findall(" ".join(_strings([metadata.get("head"), metadata.get("anchors")])).lower())
    if not claims:
        return None
    names = (metadata.get(key) for key in ("repoPath", "projectDir", "repoDir", "repo"))
    named = next((Path(name) for name in names if isinstance(name, str) and os.path.isabs(name)), None)
    checkout = git.find_checkout(named or memory.workspace)
    if not checkout or not (head := git.head_commit(checkout.root)):
        return None
    return True if any(map(head.startswith, claims)) else False if named else None


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []

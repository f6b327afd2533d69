"""The model's two tools for moving a candidate into memory. Neither can make it reviewed."""

import os
from dataclasses import dataclass
from typing import TypedDict

from ..errors import Refusal
from ..index.note import Note
from ..limits import FILE_BYTES
from ..policy.admission import Draft, Evidence, admit
from ..policy.inputs import actor_id, checked, label
from ..policy.targets import checked_target, target_label
from ..store import events
from ..store.files import read_text
from ..store.front_matter import FrontMatter
from ..store.layout import slug
from ..store.writer import Promotion, archive_ref, unused_path, writing
from .forgetting import retire
from .memory import Memory, is_reference
from .results import Outcome
from .rulings import linked


class Target(TypedDict, total=False):
    scope: str
    title: str
    path: str


@dataclass
class Promoted:
    plan: Promotion
    path: str
    archived: str  # where the candidate's file is kept
    event_id: str | None = None  # None after a dry run
    hint: str | None = None
    superseded: Outcome | None = None


def promote(memory: Memory, candidate: str, target: Target | None = None) -> Promoted:
    """Move a candidate to a file of its own."""
    return _promote(
        memory, _candidate(memory, candidate), target or {}, memory.caller.actor, is_durable=False
    )


def durable_promote(
    memory: Memory,
    candidate: str,
    dry_run: bool = False,
    real_write: bool = False,
    target: Target | None = None,
    actor: str = "",
) -> Promoted:
    """Move a candidate to a chosen file, which may hold other notes, or only show the plan for that."""
    if dry_run and real_write:
        raise Refusal("durable_promote_mode_conflict", "set only one of dryRun and realWrite.")
    if not (dry_run or real_write):
        raise Refusal("durable_promote_requires_explicit_dry_run_or_real_write", "set dryRun or realWrite.")
    by, note = actor_id(label("actor", actor) or memory.caller.actor), _candidate(memory, candidate)
    if dry_run:
        return plan_promotion(memory, note, target or {}, is_durable=True)
    return _promote(memory, note, target or {}, by, is_durable=True)


def _promote(memory: Memory, note: Note, target: Target, actor: str, *, is_durable: bool) -> Promoted:
    with writing(note.layout) as writer:  # planned under the lock, or the target could change meanwhile
        promoted = plan_promotion(memory, note, target, is_durable=is_durable)
        promoted.event_id = writer.promote(promoted.plan, actor, is_durable=is_durable).id
    if promoted.plan.standing == "flagged":
        promoted.hint = memory.caller.host.held_hint(note.tag)
    else:
        for old in replaced_by(memory, [note]):
            promoted.superseded = retire(memory, [old], {"supersededBy": promoted.path}, is_confirmed=False)
    return promoted


def replaced_by(memory: Memory, held: list[Note]) -> list[Note]:
    """The notes that these were saved to supersede, and that are still in memory."""
    return [old for old in linked(memory, events.REPLACING, held) if not old.forgotten]


def plan_promotion(memory: Memory, note: Note, given: Target, *, is_durable: bool) -> Promoted:
    """Read a candidate's file, have it admitted, and choose where it goes. Nothing is written."""
    layout = note.layout
    target = {key: target_label(f"target.{key}", str(value)) for key, value in given.items() if value}
    if not layout.regular_file(note.path):
        raise Refusal("candidate_not_found", "another caller has just promoted it.")
    draft = Draft(text := read_text(layout.path(note.path)))
    checked("the candidate", text, FILE_BYTES, "redact_check_failed_candidate_contains_secret_like_content")
    if not ((fields := FrontMatter(text)).says("type", "memory_candidate") or fields.get("candidate_id")):
        raise Refusal("candidate_frontmatter_required", "this file is no candidate. Save its text as a note.")
    if "path" in target and (is_durable or not layout.shared):
        path = checked_target(layout, target["path"])
    else:
        scope = slug(target.get("scope", "")) or "general"
        folder = f"memory/scopes/{scope}" if is_durable else layout.promoted(scope)
        path = unused_path(layout, folder, target.get("title", ""), note.key)
    admission = admit(draft, memory.caller, Evidence())
    plan = Promotion(note.key, text, note.path, path, admission.file_standing, admission.reason, target)
    _check_target(memory, note, plan, may_append=is_durable)
    return Promoted(plan, memory.ref(layout, path), archive_ref(layout, plan))


def _candidate(memory: Memory, ref: str) -> Note:
    if not (ref := ref.strip()):
        raise Refusal("candidate_ref_required", "give the candidate's path or id.")
    by_id = [note for index in memory.indexes for note in index.with_key(ref) if note.key == ref]
    found = by_id or (memory.lookup(ref) if is_reference(ref) or ref.endswith(".md") else [])
    if not found or found[0].forgotten:
        raise Refusal("candidate_not_found", "give the path or id that write_candidate returned.")
    if found[0].kind != "candidate":
        advice = "it is already durable. Only a person approves a flagged note."
        raise Refusal("candidate_must_be_from_inbox", advice)
    return found[0]


def _check_target(memory: Memory, note: Note, plan: Promotion, *, may_append: bool) -> None:
    """Refuse a file whose standing, pin or visibility differs, since an appended note would take them on."""
    index = memory.index(note.layout)
    index.refresh([plan.path])
    if index.is_path_forgotten(plan.path):
        raise Refusal("target_is_forgotten", "a note there would stay hidden. Choose another path.")
    if os.path.lexists(note.layout.filename(plan.path)):
        there = {(old.standing, bool(old.flag), old.pin, old.visibility) for old in index.in_file(plan.path)}
        if not (may_append and there == {(plan.standing, plan.standing == "flagged", "", note.visibility)}):
            advice = "that file is not one to add to. Choose another path, or give none."
            raise Refusal("target_exists", advice)

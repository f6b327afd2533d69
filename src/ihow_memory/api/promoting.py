"""Promoting a staged candidate. Only a person's promotion makes it reviewed."""

import os
import posixpath
from dataclasses import dataclass
from typing import Any

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from .. import clock
from ..errors import Refusal
from ..governance import rulings
from ..governance.admission import actor_id, admitted, label
from ..governance.promotion import Tier, checked_target, promoted_text, target_label
from ..governance.wording import flag_reason
from ..limits import FILE_BYTES, require_within
from ..retrieval.catalogue import Entry
from ..store import events
from ..store.files import read_text, write_text
from ..store.front_matter import FrontMatter
from ..store.layout import Layout, slug
from ..store.lock import locked
from ..text import present
from .memory import Memory, Result, is_reference

_DURABLE = "memory.promoted.durable"


class Target(TypedDict, total=False):
    scope: str
    title: str
    path: str


@dataclass
class _Plan:
    candidate: Entry
    source: str
    content: str
    tier: Tier
    path: str
    target: dict[str, str]


def promote(memory: Memory, candidate: str, target: Target | None = None) -> Result:
    plan = _plan(memory, candidate, target or {}, is_durable=False)
    layout = plan.candidate.layout
    event = promotion_event(
        layout, memory.actor, plan.candidate.key, plan.candidate.path, plan.path, plan.tier, plan.target
    )
    _carry_out(plan, event, may_append=False, keeps_history=not layout.shared)
    return _outcome(memory, plan) | {"status": "promoted", "eventId": event["id"]}


def durable_promote(
    memory: Memory,
    candidate: str,
    dry_run: bool = False,
    real_write: bool = False,
    target: Target | None = None,
    actor: str = "",
) -> Result:
    if dry_run and real_write:
        raise Refusal("durable_promote_mode_conflict", "set only one of dryRun and realWrite.")
    if not (dry_run or real_write):
        raise Refusal("durable_promote_requires_explicit_dry_run_or_real_write", "set dryRun or realWrite.")
    by = actor_id(label("actor", actor) or memory.actor)
    plan = _plan(memory, candidate, target or {}, is_durable=True)
    entry, layout = plan.candidate, plan.candidate.layout
    archive = layout.history / posixpath.basename(entry.path)
    archived = layout.ref_of(archive) or archive.relative_to(layout.base).as_posix()
    facts = {"candidateId": entry.key, "target": plan.target, "dryRun": dry_run, "source": "candidate/inbox"}
    facts |= {"archiveCandidateTo": archived, **plan.tier.event_metadata()}
    event = events.new_event(_DURABLE, by, facts, candidatePath=entry.path, targetPath=plan.path)
    result = {
        "candidateId": entry.key,
        "status": "dry-run",
        "dryRun": dry_run,
        "plan": {"candidatePath": entry.path, "targetPath": plan.path, "operation": "append"}
        | {"appendContent": plan.content, "archiveCandidateTo": archived},
        "proof": {"redactCheck": "passed", "targetWhitelistEnforced": True, "dryRunNoWrites": dry_run},
    }
    if dry_run:
        return result
    _carry_out(plan, event, may_append=True, keeps_history=True)
    return (
        result
        | _outcome(memory, plan)
        | {"status": "promoted", "eventId": event["id"]}
        | {"archivedCandidatePath": archived}
    )


def promotion_event(
    layout: Layout, actor: str, key: str, staged: str, path: str, tier: Tier, target: dict[str, str]
) -> events.Event:
    facts: dict[str, Any] = {"candidateId": key, "target": target, "stagingOnly": layout.shared}
    facts |= {"targetMemoryPath": path.removeprefix("memory/"), **tier.event_metadata()}
    return events.new_event(rulings.PROMOTED, actor, facts, candidatePath=staged, targetPath=path)


def unused_path(layout: Layout, folder: str, name: str, key: str) -> str:
    stem = f"{folder}/{clock.file_stamp(clock.instant())}-{name}"
    return f"{stem}-{key[:8]}.md" if os.path.lexists(layout.filename(f"{stem}.md")) else f"{stem}.md"


def _plan(memory: Memory, ref: str, given: Target, is_durable: bool) -> _Plan:
    entry = _candidate(memory, ref)
    layout = entry.layout
    target = {key: target_label(f"target.{key}", str(value)) for key, value in given.items() if value}
    source = read_text(layout.path(entry.path))
    admitted(
        "the candidate", source, FILE_BYTES, "redact_check_failed_candidate_contains_secret_like_content"
    )
    fields = FrontMatter(source)
    if not fields.says("type", "memory_candidate") and not fields.get("candidate_id"):
        raise Refusal(
            "candidate_frontmatter_required", "this file is no candidate. Save its text as a new note."
        )
    reason = flag_reason(entry.text) or ("it was already flagged" if entry.flagged else None)
    tier = Tier("reviewed") if memory.is_person else Tier("flagged" if reason else "unverified", reason)
    if "path" in target and (is_durable or not layout.shared):
        path = checked_target(layout, target["path"])
    else:
        scope = slug(target.get("scope", "")) or "general"
        folder = f"memory/scopes/{scope}" if is_durable else layout.promoted(scope)
        path = unused_path(layout, folder, slug(target.get("title", "")) or entry.key, entry.key)
    plan = _Plan(entry, source, promoted_text(source, tier), tier, path, target)
    _check_room(memory, plan, is_durable)
    return plan


def _candidate(memory: Memory, ref: str) -> Entry:
    if not (ref := ref.strip()):
        raise Refusal("candidate_ref_required", "give the candidate's path or id.")
    by_id = [entry for index in memory.indexes for entry in index.select("key = ?", ref)]
    found = by_id or (memory.lookup(ref) if is_reference(ref) or ref.endswith(".md") else [])
    if not found or (found[0].forgotten and not memory.is_person):
        raise Refusal("candidate_not_found", "give the path or id that write_candidate returned.")
    if found[0].kind != "candidate":
        raise Refusal(
            "candidate_must_be_from_inbox", "it is already durable. Only a person releases a flagged note."
        )
    return found[0]


def _check_room(memory: Memory, plan: _Plan, may_append: bool) -> None:
    """An appended entry takes the standing of its file, so the two must already be equal."""
    layout = plan.candidate.layout
    index = memory.index(layout)
    index.refresh([plan.path])
    last = "SELECT kind FROM rulings WHERE path = ? AND kind IN (?, ?) ORDER BY at DESC"
    kinds = (rulings.FORGOTTEN, rulings.REMEMBERED)
    if index.query(lambda db: db.sql.execute(last, (plan.path, *kinds)).fetchone()) == (rulings.FORGOTTEN,):
        raise Refusal("target_is_forgotten", "a note there would stay hidden. Choose another path.")
    if not os.path.lexists(layout.filename(plan.path)):
        return
    held = index.select("path = ?", plan.path)
    is_equal = held and all(
        (entry.standing, entry.pin, entry.visibility) == (plan.tier.name, "", plan.candidate.visibility)
        for entry in held
    )
    if not (may_append and is_equal):
        raise Refusal("target_exists", "that file is not one to add to. Choose another path, or give none.")


def _carry_out(plan: _Plan, event: events.Event, may_append: bool, keeps_history: bool) -> None:
    layout = plan.candidate.layout
    staged, target = layout.path(plan.candidate.path), layout.path(plan.path)
    with locked(layout):
        if not staged.exists():
            raise Refusal("candidate_not_found", "another caller has just promoted it.")
        before = ""
        if target.exists():
            if not may_append:
                raise Refusal("target_exists", "another caller has just written there. Try again.")
            before = read_text(target).rstrip() + "\n\n"
        require_within("the target file", before + plan.content, FILE_BYTES // 4)
        write_text(target, before + plan.content)
        if keeps_history:
            archive = layout.history / staged.name
            name = f"{staged.stem}-{plan.candidate.key[:8]}.md" if archive.exists() else staged.name
            write_text(archive.with_name(name), plan.source, durable=False)
        staged.unlink()
        events.append(layout, event)


def _outcome(memory: Memory, plan: _Plan) -> Result:
    hint = f"Flagged until the user releases it: /memory release {plan.candidate.tag}"
    return {
        "candidateId": plan.candidate.key,
        "path": memory.ref(plan.candidate.layout, plan.path),
    } | present(tier=plan.tier.name, hint=hint if plan.tier.flag_reason else None)

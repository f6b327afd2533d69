"""Checkpoints, in iHow Memory's format. They must be exact: one that it cannot read makes it ignore all."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from .. import clock
from ..errors import Refusal
from ..policy.secrets import redact_for_checkpoint
from ..store.files import private, stamp
from ..store.layout import Layout
from ..store.writer import Writer, writing
from ..text import clip, present, sha256, to_json
from .work import OUR_REASON, Checkpoint, RecordedGit, Work, kept

_MAX_BYTES = 32 * 1024
_KEPT = 32
_ENTRIES = 240  # iHow Memory gives up past 256 entries, and each of its own takes two
_LISTS = ("completed", "pending", "decisions", "blockers", "nextActions")


class Lookup(NamedTuple):
    works: list[Work]  # newest first
    fault: str | None = None  # a code, if some could not be read

    def newest(self, *, complete: bool) -> Work | None:
        return next((work for work in self.works if (work.source == "checkpoint-complete") == complete), None)


def write(writer: Writer, work: Work, kind: str, event: str, event_count: int | None = None) -> str | None:
    """Save a checkpoint. Returns its id, or None if other programs have filled the folder."""
    artifact = _artifact(writer.layout, work, kind, event, event_count)
    while len(to_json(artifact).encode()) > _MAX_BYTES - 200:  # the two digests are still to come
        max(artifact["state"]["completed"], artifact["state"]["pending"], artifact["anchors"]["files"],
            artifact["evidence"], key=len).pop()  # fmt: skip
    digest = _digest(artifact)
    artifact |= {"id": f"cp_{digest}", "integrity": {"contentSha256": digest}}
    if not _make_room(writer):
        return None
    writer.add_checkpoint(f"cp_{digest}", to_json(artifact, sort_keys=True))
    return f"cp_{digest}"


def _artifact(layout: Layout, work: Work, kind: str, event: str, event_count: int | None) -> dict[str, Any]:
    redactions = 0

    def safe(text: str, width: int = 300) -> str:
        nonlocal redactions
        cleaned, count = redact_for_checkpoint(clip(text, width))
        redactions += count + text.count("[redacted]")
        return cleaned.strip() if cleaned.strip() and len(cleaned) <= 512 else "[redacted]"

    state: dict[str, Any] = {name: [] for name in _LISTS}
    state |= present(objective=safe(work.objective, 400) if work.objective else None)
    state |= {"completed": [*map(safe, work.completed[-20:])], "pending": [*map(safe, work.pending[:20])]}
    state["decisions"] = [*map(safe, work.decisions)]
    files = [{"path": name, "sha256": sha} for name, sha in work.fingerprints.items() if len(name) <= 512]
    anchors: dict[str, Any] = {"commands": [], "files": files}
    if git := work.git:
        names = present(repo=git.repo and safe(git.repo), branch=git.branch and safe(git.branch))
        anchors["git"] = git.model_dump(exclude={"uncommitted", "hashes"}, exclude_none=True) | names
    evidence = [{"kind": "file", "ref": safe(name)} for name in work.files[-24:]]
    signal = "shadow" if kind == "crash_floor" else "native"
    trigger = {"kind": kind, "signal": signal, "reasonCode": OUR_REASON + kind}
    return {
        "schemaVersion": 1,
        "createdAt": work.saved_at,
        "project": _project(work.cwd, work.checkout) | {"workspaceId": sha256(f"workspace\0{layout.space}")},
        "session": {"runtime": work.tool, "sessionIdHash": work.session},
        "trigger": trigger | {"sourceEvent": safe(event, 60)},
        "state": state,
        "anchors": anchors,
        "evidence": evidence,
        "coverage": present(complete=False, omittedCounts={}, eventCount=event_count),
        "redaction": {"count": redactions, "applied": redactions > 0},
    }


def _project(cwd: str, checkout: str) -> dict[str, str]:
    return {
        "cwdHash": sha256(f"cwd\0{os.path.realpath(cwd)}"),
        "projectId": sha256(f"project\0{os.path.realpath(checkout)}"),
    }


def _digest(artifact: dict[str, Any]) -> str:
    return sha256(to_json(artifact | {"id": "", "integrity": {"contentSha256": ""}}, sort_keys=True))


def _make_room(writer: Writer) -> bool:
    entries, works = _read_all(writer.layout)
    ours = [work.checkpoint for work in works if work and work.checkpoint and work.checkpoint.is_ours]
    # In a shared root, a busy project must not push out a quiet one's last checkpoint.
    last_of_each = {checkpoint.project_id: checkpoint.id for checkpoint in reversed(ours)}
    names = sorted((checkpoint.id for checkpoint in ours), key=lambda name: name not in last_of_each.values())
    room = min(_ENTRIES - (entries - len(ours)), _KEPT)
    for name in names[max(room - 1, 0) :]:
        writer.remove_checkpoint(name)
    return room > 0


def remove_ours(layout: Layout, is_unwanted: Callable[[Work], bool]) -> None:
    if layout.checkpoints.is_dir():
        with writing(layout) as writer:
            for work in filter(None, _read_all(layout)[1]):
                if work.checkpoint and work.checkpoint.is_ours and is_unwanted(work):
                    writer.remove_checkpoint(work.checkpoint.id)


def look_up(layout: Layout, cwd: str, checkout: str) -> Lookup:
    """This project's checkpoints. A damaged one is skipped."""
    try:
        _, works = _read_all(layout)
    except OSError, Refusal:
        return Lookup([], "checkpoints_unreadable")
    ids = _project(cwd, checkout)
    mine = [
        work.model_copy(update={"cwd": cwd, "checkout": checkout})
        for work in works
        if work and (saved := work.checkpoint)
        if (saved.project_id == ids["projectId"] if saved.project_id else saved.cwd_hash == ids["cwdHash"])
    ]
    return Lookup(mine, "invalid_artifact_skipped" if None in works else None)


def _read_all(layout: Layout) -> tuple[int, list[Work | None]]:
    entries: list[os.DirEntry[str]] = []
    with suppress(FileNotFoundError):
        entries = list(os.scandir(layout.checkpoints))
    works = []
    for entry in entries:
        with suppress(FileNotFoundError):
            if entry.name.startswith("cp_") and entry.name.endswith(".json"):
                works.append(_read(entry.path, stamp(entry.stat(follow_symlinks=False))))
    return len(entries), sorted(works, key=lambda work: work.saved_at if work else "", reverse=True)


@lru_cache(512)
def _read(path: str, _stamp: str) -> Work | None:
    try:
        with open(path, "rb", opener=private) as file:
            artifact = json.loads(file.read(_MAX_BYTES + 1))
        if not artifact["id"] == Path(path).stem == f"cp_{_digest(artifact)}":
            return None
        return _work(artifact)
    except OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return None


def _work(artifact: dict[str, Any]) -> Work:
    state = {name: [kept(item, 512) for item in artifact["state"][name]] for name in _LISTS}
    objective = kept(artifact["state"].get("objective", ""), 512)
    anchors, project, coverage = artifact["anchors"], artifact["project"], artifact["coverage"]
    kind, signal, reason = (kept(artifact["trigger"][name], 128) for name in ("kind", "signal", "reasonCode"))
    git = {k: v if k == "dirty" else kept(v, 512) for k, v in anchors.get("git", {}).items()}
    whole_state = state | present(objective=objective or None)
    return Work(
        tool=kept(artifact["session"]["runtime"], 128),
        source="checkpoint-complete" if coverage["complete"] else "checkpoint-partial",
        session=artifact["session"].get("sessionIdHash", ""),
        saved_at=clock.instant(datetime.fromisoformat(artifact["createdAt"])),
        objective=objective,
        decisions=state["decisions"],
        completed=state["completed"],
        pending=state["pending"] + state["nextActions"] + state["blockers"],
        files=[kept(item["ref"], 512) for item in artifact["evidence"] if item["kind"] == "file"],
        narrative="" if reason.startswith(OUR_REASON) else to_json(whole_state, sort_keys=True),
        git=RecordedGit.model_validate(git) if git else None,
        fingerprints={file["path"]: file["sha256"] for file in anchors["files"] if "sha256" in file},
        checkpoint=Checkpoint(
            id=artifact["id"],
            kind=kind,
            signal=signal,
            reason_code=reason,
            coverage=coverage,
            project_id=project.get("projectId"),
            cwd_hash=project.get("cwdHash"),
        ),
    )

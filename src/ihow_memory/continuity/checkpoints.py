"""Checkpoints in the artifact format that iHow Memory reads. One that it cannot read disables them all."""

import json
import os
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from .. import clock
from ..errors import Refusal
from ..governance.secrets import redact_for_checkpoint
from ..product import RUNTIME
from ..store.files import private, stamp, write_text
from ..store.layout import Layout
from ..text import clip, present, sha256, to_json
from .work import Work, kept

_MAX_BYTES = 32 * 1024
_KEPT = 32
_ENTRIES = 240  # iHow Memory gives up past 256 entries, and each of its own takes two
_OURS = "dsh_ihow_memory_"  # in reasonCode, since another plugin may write under the same runtime
_LISTS = ("completed", "pending", "decisions", "blockers", "nextActions")


class Lookup(NamedTuple):
    works: list[Work]  # newest first
    status: dict[str, str]

    def newest(self, *, complete: bool) -> Work | None:
        return next((work for work in self.works if (work.source == "checkpoint-complete") == complete), None)


def write(layout: Layout, work: Work, kind: str, event: str, event_count: int | None = None) -> str | None:
    """The caller holds the lock. Returns the id, or None if other programs have filled the folder."""
    artifact = _artifact(layout, work, kind, event, event_count)
    while len(to_json(artifact).encode()) > _MAX_BYTES - 200:  # the two digests are still to come
        max(artifact["state"]["completed"], artifact["state"]["pending"], artifact["anchors"]["files"],
            artifact["evidence"], key=len).pop()  # fmt: skip
    digest = _digest(artifact)
    artifact |= {"id": f"cp_{digest}", "integrity": {"contentSha256": digest}}
    if not _make_room(layout):
        return None
    write_text(layout.checkpoints / f"cp_{digest}.json", to_json(artifact, sort_keys=True))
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
    anchors: dict[str, Any] = {"commands": []}
    anchors["files"] = [
        {"path": name, "sha256": digest} for name, digest in work.fingerprints.items() if len(name) <= 512
    ]
    if git := work.git:
        anchors["git"] = {name: safe(git[name]) for name in ("repo", "branch") if name in git}
        anchors["git"] |= {name: git[name] for name in ("head", "dirty", "statusHash") if name in git}
    evidence = [{"kind": "file", "ref": safe(name)} for name in work.files[-24:]]
    signal = "shadow" if kind == "crash_floor" else "native"
    return {
        "schemaVersion": 1,
        "createdAt": work.saved_at,
        "project": _project(work.cwd, work.checkout) | {"workspaceId": sha256(f"workspace\0{layout.space}")},
        "session": {"runtime": RUNTIME, "sessionIdHash": work.session},
        "trigger": {
            "kind": kind,
            "signal": signal,
            "reasonCode": _OURS + kind,
            "sourceEvent": safe(event, 60),
        },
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


def _make_room(layout: Layout) -> bool:
    entries, works = _read_all(layout)
    artifacts = (work.artifact for work in works if work and work.artifact)
    ours = [artifact for artifact in artifacts if artifact["trigger"]["reasonCode"].startswith(_OURS)]
    # In a shared root, a busy project must not push out a quiet one's last checkpoint.
    last_of_each = {artifact["project"].get("projectId"): artifact["id"] for artifact in reversed(ours)}
    names = sorted((artifact["id"] for artifact in ours), key=lambda name: name not in last_of_each.values())
    room = min(_ENTRIES - (entries - len(ours)), _KEPT)
    for name in names[max(room - 1, 0) :]:
        (layout.checkpoints / f"{name}.json").unlink(missing_ok=True)
    return room > 0


def look_up(layout: Layout, cwd: str, checkout: str) -> Lookup:
    """This project's checkpoints. A bad one is skipped, and costs nothing else."""
    try:
        _, works = _read_all(layout)
    except (OSError, Refusal):
        return Lookup([], {"status": "degraded", "reasonCode": "checkpoints_unreadable"})
    ids, place = _project(cwd, checkout), {"cwd": cwd, "checkout": checkout}
    mine = []
    for work in filter(None, works):
        project = (work.artifact or {})["project"]
        key = "projectId" if "projectId" in project else "cwdHash"
        if project.get(key) == ids[key]:
            mine.append(work.model_copy(update=place))
    if None in works:
        return Lookup(mine, {"status": "degraded", "reasonCode": "invalid_artifact_skipped"})
    return Lookup(mine, {"status": "ok" if mine else "missing"})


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
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _work(artifact: dict[str, Any]) -> Work:
    state = {name: [kept(item, 512) for item in artifact["state"][name]] for name in _LISTS}
    objective = kept(artifact["state"].get("objective", ""), 512)
    anchors, trigger = artifact["anchors"], artifact["trigger"]
    trigger |= {name: kept(trigger[name], 128) for name in ("kind", "signal", "reasonCode")}
    git = {k: v if k == "dirty" else kept(v, 512) for k, v in anchors.get("git", {}).items()}
    return Work(
        tool=kept(artifact["session"]["runtime"], 128),
        source="checkpoint-complete" if artifact["coverage"]["complete"] else "checkpoint-partial",
        session=artifact["session"].get("sessionIdHash", ""),
        saved_at=clock.instant(datetime.fromisoformat(artifact["createdAt"])),
        objective=objective,
        completed=state["completed"],
        pending=state["pending"] + state["nextActions"] + state["blockers"],
        files=[kept(item["ref"], 512) for item in artifact["evidence"] if item["kind"] == "file"],
        narrative=to_json(state | present(objective=objective or None), sort_keys=True),
        git=git or None,
        fingerprints={file["path"]: file["sha256"] for file in anchors["files"] if "sha256" in file},
        artifact=artifact | {"project": dict(artifact["project"])},
    )

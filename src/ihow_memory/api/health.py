"""How a store is doing: its status, the checks behind `doctor`, and the other spaces."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .. import __version__, clock
from ..continuity import activation
from ..continuity.anchors import STALE_SECONDS
from ..continuity.work import Work
from ..governance.rulings import JOURNALED
from ..governance.secrets import redact
from ..product import COMMAND
from ..retrieval.catalogue import walk
from ..retrieval.database import Database
from ..store import events
from ..store.layout import Layout, kind_of, space_name
from ..store.lock import is_stale
from ..text import present
from . import semantic
from .finding import count
from .memory import Memory, Result
from .resuming import checkpoints_of

_HELD_SECONDS = 60  # a write holds the lock for milliseconds


def status(memory: Memory) -> Result:
    index, layout = memory.index(), memory.layout

    def facts(db: Database) -> tuple[int, tuple[str, str] | None]:
        floor = "SELECT at, value FROM rulings WHERE kind = ? ORDER BY at DESC"
        documents = db.sql.execute("SELECT count(*) FROM notes WHERE lane >= 0").fetchone()[0]
        return documents, db.sql.execute(floor, (JOURNALED,)).fetchone()

    documents, floor = index.query(facts)
    lookup, meaning = checkpoints_of(memory), semantic.status(memory)
    is_hybrid = meaning["state"] in ("embedding", "ready")
    workspace = {"root": layout.root, "space": layout.space, "path": layout.base, "memoryRoot": layout.memory}
    workspace |= {"project": memory.folders[1], "stateRoot": layout.state_root}
    workspace["mode"] = "existing-memory-root" if layout.shared else "managed-space"
    return {
        "ok": True,
        "core": __version__,
        "workspace": {name: str(value) for name, value in workspace.items()},
        "index": {"path": str(index.file), "providerId": "fts", "status": "ready", "documents": documents}
        | present(inMemoryBecause=index.in_memory_because),
        "provider": {
            "id": "hybrid" if is_hybrid else "fts",
            "model": meaning["model"],
            "ready": True,
            "cloud": False,
        },
        "capabilities": {"lexical": True, "semantic": is_hybrid},
        "recallReadiness": {
            "lexicalReady": True,
            "semanticAvailable": is_hybrid,
            "semanticReady": meaning["state"] == "ready",
            "reason": meaning["detail"],
        },
        "protectionState": {
            "lookup": lookup.status,
            "latestComplete": _checkpoint(lookup.newest(complete=True)),
            "latestPartial": _checkpoint(lookup.newest(complete=False)),
            "latestFloor": floor
            and {"kind": "journal", "at": floor[0], "runtime": floor[1].partition(":")[0]},
            "stale": bool(lookup.works) and clock.age_seconds(lookup.works[0].saved_at) > STALE_SECONDS,
        },
        "sync": {"enabled": False},
        "activation": activation.report(layout),
        "awaitingReview": count(memory, "review"),
        "problems": problems(memory)[:20],
    }


def summary(report: Result) -> list[tuple[str, str]]:
    """A status in plain words."""
    state = report["activation"]
    return [
        ("Project", report["workspace"]["project"]),
        ("Memory", report["workspace"]["memoryRoot"]),
        ("Notes", f"{report['index']['documents']}, and {report['awaitingReview']} waiting for review"),
        ("Search", report["recallReadiness"]["reason"]),
        ("Activation", f"{state['status']} ({state['reasonCode']})"),
        *((f"Hook {hook}", f"last ran {at}") for hook, at in state["hooksLastRan"].items()),
        *((f"Hook {hook}", "failed the last time") for hook in state["failing"]),
        *(("Problem", f"{item['path']}: {item['problem']}") for item in report["problems"]),
    ]


def _checkpoint(work: Work | None) -> Result | None:
    if not (artifact := work and work.artifact):
        return None
    trigger, coverage = artifact["trigger"], artifact["coverage"]
    return present(
        artifactId=artifact["id"],
        createdAt=artifact["createdAt"],
        triggerKind=trigger["kind"],
        triggerSignal=trigger["signal"],
        coverageComplete=coverage["complete"],
        eventCount=coverage.get("eventCount"),
    )


def problems(memory: Memory) -> list[Result]:
    """Files that could not be read, or that hold a secret."""
    listing = "SELECT path, problem FROM files WHERE problem IS NOT NULL LIMIT 1000"
    return [
        {"path": redact(memory.ref(index.layout, path)), "problem": problem}
        for index in memory.indexes
        for path, problem in [
            *index.query(lambda db: db.sql.execute(listing).fetchall()),
            *index.unusable.items(),
        ]
    ]


def reindex(memory: Memory) -> Result:
    for index in memory.indexes:
        index.rebuild()
    return {"status": "reindexed", "notes": count(memory, "live"), "problems": problems(memory)}


def check(memory: Memory) -> list[Result]:
    layout, found = memory.layout, problems(memory)
    has_secret = [item["problem"].startswith("secret_") for item in found]
    listed = [f"{item['path']}: {item['problem']}" for item in found]
    faults = {
        "permissions": _permission_faults(layout),
        "lock": _lock_faults(layout),
        "log": _log_faults(layout),
        "index": _index_faults(memory),
        "notes": (
            (text, f"mend the file, then run `{COMMAND} reindex`")
            for text, is_secret in zip(listed, has_secret, strict=True)
            if not is_secret
        ),
        "secrets": (
            (text, f"revoke the secret, then edit the file or run `{COMMAND} purge PATH`")
            for text, is_secret in zip(listed, has_secret, strict=True)
            if is_secret
        ),
    }
    report = []
    for name, pairs in ((name, list(pairs)) for name, pairs in faults.items()):
        detail, remedy = ("; ".join(dict.fromkeys(pair[side] for pair in pairs[:10])) for side in (0, 1))
        report.append({"check": name, "ok": not pairs, "detail": detail, "remedy": remedy})
    meaning = semantic.status(memory)
    remedy = meaning.get("remedy", "")
    return [*report, {"check": "semantic", "ok": not remedy, "detail": meaning["detail"], "remedy": remedy}]


def _permission_faults(layout: Layout) -> Iterator[tuple[str, str]]:
    ours = {layout.memory / "_mcp" if layout.shared else layout.base, layout.state}
    for folder in sorted(folder for folder in ours | {layout.memory} if folder.is_dir()):
        mode, name = folder.stat().st_mode, shlex.quote(str(folder))
        if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) or not mode & 0o200:
            yield f"{folder} cannot be written", f"chmod u+rwx {name}"
        elif folder in ours and os.name == "posix" and mode & 0o077:
            yield f"{folder} is open to other users", f"chmod 700 {name}"


def _lock_faults(layout: Layout) -> Iterator[tuple[str, str]]:
    for path in layout.locks():
        with suppress(OSError):  # a stale lock is no fault: the next write breaks it
            if (
                not is_stale(path)
                and clock.age_seconds(clock.instant_of(path.stat().st_mtime)) > _HELD_SECONDS
            ):
                owner = path.read_text("ascii", "replace").partition("\n")[0][:12]
                yield (
                    f"process {owner} has held {path} for minutes",
                    f"if it is no memory server: rm {shlex.quote(str(path))}",
                )


def _log_faults(layout: Layout) -> Iterator[tuple[str, str]]:
    for log in events.logs(layout):
        name = layout.filename(log)
        try:
            # A torn write is harmless, and no reader minds it. A damaged forget has been lost.
            lost = [
                number
                for number, line in enumerate(events.tail(layout, log).split(b"\n"), 1)
                if b'"memory.forgotten"' in line and not events.parse(line)
            ]
        except OSError as error:
            yield f"{log} cannot be read ({error.strerror})", f"make {name} a file that you can read"
        else:
            if lost:
                yield (
                    f"{log} has a damaged forget on line {lost[0]}",
                    f"delete that line of {name}, and run `{COMMAND} forget` again",
                )


def _index_faults(memory: Memory) -> Iterator[tuple[str, str]]:
    for index in memory.indexes:
        verdict = index.query(lambda db: db.sql.execute("PRAGMA quick_check(1)").fetchone()[0])
        if index.in_memory_because:
            yield (
                f"{index.file} cannot be used: {index.in_memory_because}",
                "free the disk, or set stateRoot to a writable folder",
            )
        elif verdict != "ok":
            yield f"{index.file} is damaged", f"{COMMAND} reindex"


def layouts(memory: Memory) -> list[Layout]:
    """This project's store, then every managed space under the home."""
    names = sorted(path.parent.name for path in Path(memory.settings.memory_home).glob("*/memory"))
    managed = (memory.stores.layout(name) for name in names if name == space_name(name))
    return [memory.layout, *(layout for layout in managed if layout.memory != memory.layout.memory)]


def spaces(memory: Memory) -> Result:
    def describe(layout: Layout) -> Result:
        files = sum(kind_of(path) != "candidate" for path, _ in walk(layout, "memory", {}))
        return {
            "space": layout.space,
            "path": str(layout.memory),
            "files": files,
            "current": layout == memory.layout,
        }

    return {"spaces": [describe(layout) for layout in layouts(memory)]}

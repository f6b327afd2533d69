"""What the console shows of a store, and approvals that hold only for the text that was shown."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field

from ..continuity import anchors
from ..continuity.handoff import NEXT_STEP
from ..continuity.sessions import work_of_every_project
from ..continuity.work import Work
from ..errors import Refusal
from ..governance.secrets import redact
from ..governance.wording import flag_reason
from ..limits import QUERY_CHARS, require_within
from ..retrieval import search
from ..retrieval.catalogue import Entry
from ..store.files import read_text
from ..store.front_matter import FrontMatter
from ..text import sha256, to_json
from . import finding, health, history, reviewing
from .memory import Memory, Result
from .resuming import checkpoints_of

PAGE = 50


def in_space(memory: Memory, space: str) -> Memory:
    """Another store by name, or with no name the project's. A new view sees stores created since."""
    chosen = next((each for each in health.layouts(memory)[1:] if each.space == space), None)
    if space and not chosen:
        raise Refusal("space_not_found", "that space is gone. Choose another.")
    return replace(memory, chosen=chosen)


def spaces(memory: Memory) -> Result:
    return {"project": memory.folders[1].name, "others": [each.space for each in health.layouts(memory)[1:]]}


def page(
    memory: Memory,
    view: finding.View | Literal["audit", "handoffs"] = "live",
    query: str = "",
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0,
) -> Result:
    """A page of one view, or of the best matches for a query, with the size of every view of notes."""
    require_within("query", query, QUERY_CHARS)
    if query:
        hits = search.search(memory.indexes, memory.settings, query, PAGE, flagged=True)
        items = [finding.describe(memory, hit.entry) | {"snippet": hit.snippet(query)} for hit in hits]
    elif view == "audit":
        items = [_with_note(memory, e) for e in history.audit(memory, offset + PAGE + 1)["events"][offset:]]
    elif view == "handoffs":
        items = _handoffs(memory, offset)
    else:
        items = finding.list_notes(memory, view, PAGE + 1, offset)["notes"]
    counts = {name: finding.count(memory, name) for name in get_args(finding.View)}
    return {"items": items[:PAGE], "more": len(items) > PAGE, "size": PAGE, "counts": counts}


def open_note(memory: Memory, ref: str) -> Result:
    """A note, with everything that approving it would approve."""
    entry = memory.entries(ref)[0]
    covered = _covered(memory, entry)
    reason = ""
    if entry.flagged:
        recorded = FrontMatter(read_text(entry.layout.path(entry.path))).get("flag_reason")
        reason = flag_reason(entry.text) or redact(recorded)
    return finding.describe(memory, entry) | {
        "texts": [{"title": e.title, "body": e.body, "keywords": e.keywords.strip()} for e in covered],
        "reason": reason or (flag_reason(entry.text) if entry.kind == "candidate" else None) or "",
        "seen": _digest(covered),
    }


def approve(memory: Memory, ref: str, seen: str, pin: bool = False) -> Result:
    """Release or pin a note, unless it has changed since `open_note` gave `seen`."""
    entry = memory.entries(ref)[0]
    covered = _covered(memory, entry)
    if _digest(covered) != seen:
        raise Refusal("note_changed", "it has changed since you opened it. Read it again.")
    if pin:
        return reviewing.pin(memory, ref)
    return reviewing.release(memory, memory.ref(entry.layout, entry.path) if len(covered) > 1 else ref)


def _covered(memory: Memory, entry: Entry) -> list[Entry]:
    """A file has one standing, so releasing one of its notes releases them all."""
    is_held = entry.kind != "journal" and (entry.automatic or entry.flagged or entry.kind == "candidate")
    return memory.entries(memory.ref(entry.layout, entry.path)) if is_held else [entry]


def _digest(entries: list[Entry]) -> str:
    return sha256(to_json([(entry.text_hash, entry.keywords) for entry in entries]))


def _with_note(memory: Memory, event: Result) -> Result:
    """A file's name says little, so an event about one note also quotes it."""
    with suppress(Refusal, KeyError):
        layout, path = memory.locate(event["path"])
        if len(entries := memory.index(layout).select("path = ? LIMIT 2", path)) == 1:
            return event | {"note": entries[0].title or memory.brief_of(entries[0])["snippet"]}
    return event


def _handoffs(memory: Memory, offset: int) -> list[Result]:
    """The saved work of every project that uses this store, each judged against its own checkout."""
    works = {work.session: work for work in work_of_every_project(memory.layout)}
    for folder in {str(memory.workspace), *(work.cwd for work in works.values())}:
        for work in checkpoints_of(memory.at(Path(folder))).works:
            if work.parts():
                works.setdefault(work.session, work)

    @cache
    def observe(checkout: str, files: tuple[str, ...]) -> anchors.Anchors:
        return anchors.observe(memory.layout, checkout, files)

    def describe(work: Work) -> Result:
        verdict = anchors.judge(work, observe(work.checkout, tuple(work.fingerprints)), is_same_checkout=True)
        return {
            "id": work.session,
            "at": work.saved_at,
            "actor": work.tool,
            "folder": redact(work.checkout),
            "parts": {name: redact(text) for name, text in work.parts().items()},
            "verdict": verdict.state,
            "reason": f"{redact(verdict.reason)}. The agent is told: {NEXT_STEP[verdict.state]}",
        }

    newest = sorted(works.values(), key=lambda work: work.saved_at, reverse=True)
    return [describe(work) for work in newest[offset : offset + PAGE + 1]]

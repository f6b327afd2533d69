"""The audit trail, undoing a write, and erasing a note for good."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..errors import Refusal
from ..governance import rulings
from ..governance.secrets import redact
from ..retrieval.catalogue import Entry
from ..retrieval.semantic import erase_unused_vectors
from ..store import events, journal
from ..store.files import read_text, write_text
from ..store.layout import Layout
from ..store.lock import locked
from ..store.notes import without
from ..text import clip, present
from .memory import Memory, Result


def audit(memory: Memory, limit: int = 50, mentioning: str = "") -> Result:
    """The newest events of every store that the project sees."""
    found = [
        _summary(memory, index.layout, event)
        for index in memory.indexes
        for event in islice(events.newest_first(index.layout, mentioning), limit)
    ]
    return {"events": sorted(found, key=lambda event: event["at"], reverse=True)[:limit]}


def _summary(memory: Memory, layout: Layout, event: events.Event) -> Result:
    path, metadata = event.get("targetPath") or event.get("path"), event["metadata"]
    detail = next(filter(None, map(metadata.get, ("reason", "supersededBy", "flagReason", "autoTier"))), None)
    shown = {name: event.get(name, "") for name in ("id", "at", "type", "actor")}
    shown |= present(path=path and memory.ref(layout, str(path)), detail=detail)
    return {name: redact(str(value)) for name, value in shown.items()}


def rollback(memory: Memory, event_id: str) -> Result:
    """Remove what one automatic write or journal entry added. Its text stays in history."""
    matches = [
        (index.layout, event)
        for index in memory.indexes
        for event in (events.newest_first(index.layout, event_id) if len(event_id) >= 8 else ())
        if str(event.get("id")).startswith(event_id)
    ]
    if len(matches) != 1:
        raise Refusal("event_not_found", f"no single event starts with {clip(event_id, 60)}. See `audit`.")
    layout, event = matches[0]
    facts, path = event["metadata"], event.get("targetPath") or event.get("path")
    if not facts.get("auto") or not path:
        raise Refusal(
            "rollback_not_possible", "only an automatic write can be rolled back. Use forget or remember."
        )
    entries = memory.entries(memory.ref(layout, str(path)))
    if event["type"] == rulings.JOURNALED:
        entries = [entry for entry in entries if entry.at == facts.get("entryAt")]
        exact = [entry for entry in entries if journal.entry_hash(entry.body) == facts.get("entryHash")]
        entries = exact or entries
    else:
        entries = [entry for entry in entries if entry.key == facts.get("candidateId") and entry.automatic]
    if len(entries) != 1:
        raise Refusal("rollback_not_possible", "that note has since been removed or reviewed.")
    file = layout.path(entries[0].path)
    with locked(layout):
        write_text(layout.history.with_name("rolled-back") / f"{entries[0].key}.md", read_text(file))
        _remove(entries)
        undone = {"rolledBackEventId": event["id"], "removed": True}
        logged = events.new_event("memory.rolledback", memory.actor, undone, path=entries[0].path)
        events.append(layout, logged)
    return {"status": "rolled-back", "path": memory.ref_of(entries[0]), "eventId": logged["id"]}


def purge(memory: Memory, ref: str) -> Result:
    """Erase a note from its file, history, the gardener's views and our index."""
    entries = memory.entries(ref)
    layout, path = entries[0].layout, entries[0].path
    keys = {entry.key for entry in entries}
    with locked(layout):
        _remove(entries)
        for copy in layout.history.parent.glob("*/*.md"):
            with suppress(Refusal):  # not text, so not a copy
                text = read_text(copy)
                if entries[0].is_part or any(key in text for key in keys):
                    _rewrite(copy, text, without(path, text, keys))
        events.append(layout, events.new_event("memory.purged", memory.actor, path=path))
    for view in layout.base.glob("gardener/**/*.*"):  # each cites the files that it quotes
        if view.is_file() and path.encode() in view.read_bytes():
            view.unlink()
    memory.index(layout).rebuild()
    erase_unused_vectors(memory.index(layout))
    return {"status": "purged", "path": memory.ref_of(entries[0])}


def _remove(entries: list[Entry]) -> None:
    file = entries[0].layout.path(entries[0].path)
    text = read_text(file)
    _rewrite(file, text, without(entries[0].path, text, {entry.key for entry in entries}))


def _rewrite(file: Path, before: str, after: str) -> None:
    if not after:
        file.unlink()
    elif after != before:
        write_text(file, after)

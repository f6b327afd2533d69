"""Bringing notes in from other tools, and writing the live ones out as a plain vault."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Refusal
from ..model import Caller, Progress
from ..policy.admission import Evidence, admit, draft_of
from ..policy.secrets import redact
from ..store import notes
from ..store.files import read_text, write_text
from ..store.front_matter import FrontMatter, field_lines
from ..text import clip, one_line, present, printable, well_formed
from .memory import Memory
from .saving import write_once

_GRAPH_BYTES = 64 * 2**20
_INDEX_LINE = re.compile(r"(?:#.*|[-*] \[.*\]\(.*\.md\).*)?")


class _Item(NamedTuple):
    origin: str
    title: str = ""
    text: str = ""
    visibility: str = "project"
    fault: str = ""


@dataclass
class ImportedItem:
    origin: str
    title: str
    status: str = "new"  # or flagged, duplicate or refused
    path: str | None = None
    reason: str | None = None  # why it was refused


@dataclass
class Imported:
    preview: bool
    counts: dict[str, int]  # of each status
    items: list[ImportedItem]


@dataclass
class Exported:
    folder: str
    notes: int
    status: str = "exported"


def import_notes(memory: Memory, source: Path, *, preview: bool, progress: Progress) -> Imported:
    """Bring in a file or folder as unverified notes. One that is already here, even forgotten, is skipped."""
    memory = replace(memory, caller=Caller("import", memory.caller.host))
    source = source.expanduser().resolve()
    if not source.exists():
        raise Refusal("import_source_not_found", f"{source} does not exist.")
    if source.is_relative_to(memory.layout.memory):
        raise Refusal("import_source_is_memory", "that is this project's memory already.")
    is_graph = source.is_file() and source.suffix.lower() in (".jsonl", ".json")
    items = list(_graph(source) if is_graph else _markdown(source, memory.layout.memory))
    report, seen = [], set[str]()
    for done, item in enumerate(items, 1):
        row = ImportedItem(redact(item.origin), clip(one_line(redact(item.title)), 200))
        try:
            if item.fault:
                raise Refusal("unreadable", item.fault)
            visibility = None if item.visibility == "project" else item.visibility
            metadata = present(imported_from=row.origin, visibility=visibility)
            draft = draft_of(item.text, item.title[:200], memory.caller.author, metadata)
            admission, text_hash = admit(draft, memory.caller, Evidence()), notes.fingerprint(draft.note.text)
            body_hash = notes.fingerprint(draft.note.body)
            same = (note for index in memory.indexes for note in index.with_body(body_hash))
            if text_hash in seen or any(note.title in (draft.note.title, "") for note in same):
                row.status = "duplicate"
            else:
                row.status = "new" if admission.is_live else "flagged"
                row.path = None if preview else write_once(memory, draft, admission).path
            seen.add(text_hash)
        except Refusal as refusal:
            row.status, row.reason = "refused", str(refusal)
        report.append(row)
        progress(done, len(items))
    return Imported(preview, dict(Counter(row.status for row in report)), report)


def _markdown(source: Path, own: Path) -> Iterator[_Item]:
    files = [source] if source.is_file() else []
    for parent, folders, names in os.walk(source):
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(parent, name) != own)
        markdown = (name for name in names if name[0] != "." and name.lower().endswith((".md", ".markdown")))
        files += (Path(parent, name) for name in sorted(markdown))
    for file in (file for file in files if not file.is_symlink()):
        origin = well_formed(file.relative_to(source).as_posix() if file != source else file.name)
        try:
            text = read_text(file)
        except (OSError, Refusal) as error:
            yield _Item(origin, fault=getattr(error, "strerror", None) or str(error))
            continue
        if file.name == "MEMORY.md" and all(_INDEX_LINE.fullmatch(line.strip()) for line in text.split("\n")):
            continue  # Claude Code's list of links to the files beside it
        fields, parsed = FrontMatter(text), notes.parse(f"import/{origin}", text)
        for note in parsed.sections:
            is_named = note.key != fields.get("candidate_id") and not fields.get("standing")
            name = fields.get("title") or fields.get("name") or (Path(origin).stem if is_named else "")
            yield _Item(origin, note.title or name, note.body, parsed.visibility)


def _graph(source: Path) -> Iterator[_Item]:
    """The graph file of the MCP server-memory package, as a note for each observation and each relation."""
    for number, line in enumerate(read_text(source, _GRAPH_BYTES).split("\n"), 1):
        origin = f"{source.name}:{number}"
        try:
            yield from _graph_items(origin, json.loads(line)) if line.strip() else ()
        except (ValueError, LookupError, TypeError, RecursionError):
            yield _Item(origin, fault="the line is not an entity or a relation of server-memory.")


def _graph_items(origin: str, record: dict[str, Any]) -> list[_Item]:
    is_relation = record["type"] == "relation"
    keys = ("from", "relationType", "to") if is_relation else ("name", "entityType")
    names = [record[key] for key in keys]
    facts = [] if is_relation else record["observations"]
    if not isinstance(facts, list) or not all(isinstance(part, str) for part in names + facts):
        raise TypeError
    if is_relation:
        return [_Item(origin, text=f"{names[0]} {names[1].replace('_', ' ')} {names[2]}")]
    subject = f"{names[0]} ({names[1]})"
    return [_Item(origin, subject, fact) for fact in facts] or [_Item(origin, text=subject)]


def export_notes(memory: Memory, folder: Path, progress: Progress) -> Exported:
    """Write the live notes, redacted, to a new or empty folder."""
    folder = folder.expanduser().resolve()
    if any(folder.is_relative_to(index.layout.memory) for index in memory.indexes):
        raise Refusal("export_target_is_memory", "choose a folder outside the memory folder.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal("export_target_not_empty", f"{folder} is in use. Choose a new or empty folder.")
    live = [note for index in memory.indexes for note in reversed(index.newest("live"))]
    names: set[str] = set()
    for done, note in enumerate(live, 1):
        words = re.sub(r"[^\w+-]", " ", printable(note.title or note.body[:60]))
        name = one_line(words)[:60].strip() or "note"
        while name.casefold() in names:
            name = f"{name} {done}"
        names.add(name.casefold())
        fields = present(
            created=note.at,
            standing=note.standing,
            reviewed=False if note.automatic else None,  # or a store on this folder would trust it
            visibility=None if note.visibility == "project" else note.visibility,
        )
        heading = f"# {note.title}\n\n" if note.title else ""
        text = f"---\n{field_lines(fields)}---\n\n{heading}{note.body}\n"
        write_text(folder / f"{name}.md", text, durable=False)
        progress(done, len(live))
    return Exported(str(folder), len(live))

"""Digests: the decisions, open items and repeats in the newest notes, each line cited. No note changes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Literal

from .. import clock
from ..errors import Refusal
from ..index.note import Note
from ..policy.inputs import actor_id, label
from ..policy.secrets import find_secret
from ..policy.wording import calls_itself_outdated, line_kind
from ..store import digests, writer
from ..store.digests import Digest, Line, Source
from ..store.events import Event
from ..store.layout import slug
from ..text import clip, one_line, sha256, to_json
from .memory import Memory
from .notes import journal_text

_MAX_LINES = 200
_MARKER = re.compile(r"^\s*(?:[-*+>#]+|\d+[.)])\s+")
# Which notes each named scope takes in. Any other scope names a folder. None takes audit-only notes.
_VISIBILITIES = {
    "project": ["project"],
    "public": ["project"],
    "private": ["private"],
    "all": ["project", "private"],
}


@dataclass
class ExportedDigest:
    draft_id: str
    path: str
    event_id: str


def organize(memory: Memory, scope: str = "project", since: str = "", actor: str = "") -> Digest:
    """Draft a digest of one scope, from the files changed since a date or within a span such as 7d."""
    scope, by = label("scope", scope) or "project", actor_id(label("actor", actor) or memory.caller.actor)
    cutoff = datetime.fromisoformat(clock.moment_named("since", since)).timestamp() if since.strip() else 0
    folder = "memory/sources/" if scope == "source" else f"memory/scopes/{slug(scope)}/"
    folder, layout = "" if scope in _VISIBILITIES else folder, memory.layout
    limit = -1 if cutoff else _MAX_LINES + 1
    notes, excluded = memory.index().under(folder, _VISIBILITIES.get(scope, ["project"]), limit)
    digest, first_seen = Digest(scope, since, excluded), dict[str, Line]()
    for note in notes:
        if not ((status := layout.regular_file(note.path)) and status.st_mtime >= cutoff):
            continue
        if len(digest.lines) >= _MAX_LINES:
            digest.is_cut = True
            break
        body = journal_text(memory, note.body) if note.kind == "journal" else note.body
        for line in islice(_lines(note, body), _MAX_LINES):
            line.repeats = first_seen.get(line.text.casefold())
            first_seen.setdefault(line.text.casefold(), line)
            digest.lines.append(line)
        if all(source.source != note.path for source in digest.sources):
            data = layout.path(note.path).read_bytes()
            digest.sources.append(Source(note.path, sha256(data), data.count(b"\n"), note.visibility))
    digest.id = f"gdr_{sha256(to_json(digests.draft_json(digest)))[:16]}"  # the same notes give the same id
    unsettled = len(digest.lines) - digest.settled
    counts = {"decisionsFacts": digest.settled, "nextActionsOpenQuestions": unsettled}
    event = Event("memory.organized", by, {"draftId": digest.id, "scope": scope, **counts})
    digest.at, digest.event_id = event.at, event.id
    digests.save_draft(layout, digest)
    writer.log(layout, event, durable=False)
    return digest


def export_vault(
    memory: Memory, from_draft: str, format: Literal["markdown"] = "markdown", actor: str = ""
) -> ExportedDigest:
    """Write a draft that `organize` made as Markdown."""
    by, layout = actor_id(label("actor", actor) or memory.caller.actor), memory.layout
    name = Path(from_draft.strip()).name.removesuffix(".json")
    text, is_blocked = digests.markdown_of(layout, name)
    if is_blocked or find_secret(text):
        raise Refusal("export_blocked_items_fail_closed", "the draft holds a secret. Run organize again.")
    digests.save_markdown(layout, name, text)
    event = Event("memory.exported", by, {"draftId": name, "format": format}, digests.export_path(name))
    writer.log(layout, event, durable=False)
    return ExportedDigest(name, event.path, event.id)


def _lines(note: Note, body: str) -> Iterator[Line]:
    is_code = False
    for number, line in enumerate(body.split("\n"), note.line):
        is_code ^= (is_fence := line.lstrip().startswith("```"))
        text = clip(one_line(_MARKER.sub("", line)), 300)
        if len(text) >= 8 and not (is_code or is_fence):
            yield Line(text, line_kind(text), note.path, number, calls_itself_outdated(text))

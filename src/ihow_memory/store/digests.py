"""A digest's two files: the draft, in iHow Memory's "gardener" format, and the Markdown made from it."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..errors import Refusal
from ..text import present, sha256, to_json
from .files import write_text
from .layout import Layout, confined

SOURCE_OF_TRUTH = "The Markdown notes. This is only a view of them."
_HEADINGS = {
    "decisions_facts": "Decisions / facts",
    "next_actions_open_questions": "Next actions / open questions",
    "duplicate_stale_flags": "Repeated or outdated",
}


@dataclass
class Line:
    """One line of a note, with its file and line number."""

    text: str
    kind: str  # decision, fact, next_action or open_question
    path: str
    number: int
    is_outdated: bool
    repeats: Line | None = None


@dataclass
class Source:
    source: str
    sha256: str
    lines: int
    visibility: str


@dataclass
class Digest:
    scope: str
    since: str
    excluded: int  # files outside the scope
    lines: list[Line] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    is_cut: bool = False  # older notes were left out
    id: str = ""
    at: str = ""
    event_id: str = ""

    @property
    def settled(self) -> int:
        return sum(line.kind in ("decision", "fact") for line in self.lines)

    @property
    def summary(self) -> str:
        counts = f"{self.settled} decisions and facts and {len(self.lines) - self.settled} open items"
        return f"{counts}, from {len(self.sources)} files."


def draft_json(digest: Digest, repeat: type[str] = str) -> dict[str, Any]:
    """The draft file, and `memory.organize`'s result. `repeat` wraps keys that a short result may omit."""

    def evidence(*lines: Line | None) -> list[object]:
        return [
            {"source": c.path, "lineStart": c.number, "lineEnd": c.number, repeat("quote"): c.text}
            for c in filter(None, lines)
        ]

    items: dict[bool, list[object]] = {True: [], False: []}
    flags = []
    for line in digest.lines:
        kinds = ["duplicate"] * bool(line.repeats) + ["stale"] * line.is_outdated
        item = {"id": f"item_{sha256(to_json(evidence(line)[0]))[:16]}", "type": line.kind, "text": line.text}
        facts = {repeat("claim_kind"): "evidence", "evidence": evidence(line), "flags": kinds}
        items[line.kind in ("decision", "fact")].append({**item, **facts})
        for kind in kinds:
            cited = evidence(line, line.repeats if kind == "duplicate" else None)
            flags.append({"kind": kind, "text": line.text, "evidence": cited})
    redacted = sum("[redacted]" in line.text for line in digest.lines)
    safety = {"secret_redaction": "passed", "redacted_items": redacted, "blocked_items": 0}
    return {
        "schema_version": "alpha24.gardener.v1",
        "mode": "review-first",
        "source_of_truth": SOURCE_OF_TRUTH,
        "scope_label": digest.scope,
        "source_window": present(since=digest.since or None, older_notes_omitted=digest.is_cut or None),
        "current_state_summary": {"kind": "inference", "text": digest.summary, "evidence": []},
        **dict(zip(_HEADINGS, (items[True], items[False], flags), strict=True)),
        "sources": list(map(vars, digest.sources)),
        "safety": safety | {"export_safe": True, "out_of_scope_sources_excluded": digest.excluded},
        **{"draft_id": digest.id, "created_at": digest.at, "audit_event_id": digest.event_id},
        "draft_path": _draft_path(digest.id),
    }


def _draft_path(name: str) -> str:
    return f"gardener/drafts/{name}.json"


def export_path(name: str) -> str:
    return f"gardener/exports/{name}/memory-gardener-digest.md"


def save_draft(layout: Layout, digest: Digest) -> None:
    write_text(confined(layout.base, _draft_path(digest.id)), to_json(draft_json(digest)), durable=False)


def markdown_of(layout: Layout, name: str) -> tuple[str, bool]:
    """A saved draft as Markdown, and whether the program that wrote it blocked anything in it."""
    folder = (layout.base / export_path(name)).parent
    try:
        if not re.fullmatch(r"gdr_[0-9a-f]{16}", name):
            raise FileNotFoundError(name)
        draft = json.loads(confined(layout.base, _draft_path(name)).read_bytes())
        lines = [f"# Memory digest {name}\n\n> {SOURCE_OF_TRUTH}\n", draft["current_state_summary"]["text"]]
        for key, heading in _HEADINGS.items():
            lines.append(f"\n## {heading}\n")
            for item in draft[key]:
                lines.append(f"- {item.get('text', '')}")
                for cited in item["evidence"]:
                    link = Path(os.path.relpath(layout.filename(cited["source"]), folder)).as_posix()
                    lines.append(f"  - [{cited['source']}:L{cited['lineStart']}]({quote(link)})")
        return "\n".join(lines) + "\n", bool(draft["safety"]["blocked_items"])
    except OSError, ValueError, LookupError, TypeError:
        raise Refusal("draft_not_found", "give a draft_id that organize returned.") from None


def save_markdown(layout: Layout, name: str, text: str) -> None:
    write_text(confined(layout.base, export_path(name)), text, durable=False)


def remove_citing(layout: Layout, path: str) -> None:
    """Delete every draft and digest that quotes from a file."""
    for file in layout.base.glob("gardener/**/*.*"):
        if file.is_file() and path.encode() in file.read_bytes():
            file.unlink()

"""The gardener: a cited draft of what memory says, and its Markdown digest. It changes no note."""

import json
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from .. import clock
from ..errors import Refusal
from ..governance.admission import actor_id, label
from ..governance.secrets import find_secret
from ..governance.wording import calls_itself_outdated, line_kind
from ..retrieval.catalogue import Entry, Lane, regular_file
from ..store import events
from ..store.files import write_text
from ..store.layout import Layout, confined, slug
from ..text import clip, one_line, present, sha256, to_json
from .memory import Memory, Result

_MAX_ITEMS = 200  # from the newest notes; the draft says when it leaves some out
_MARKER = re.compile(r"^\s*(?:[-*+>#]+|\d+[.)])\s+")
_SOURCE_OF_TRUTH = "The Markdown notes. This is only a view of them."
_SECTIONS = {
    "decisions_facts": "Decisions / facts",
    "next_actions_open_questions": "Next actions / open questions",
}


def organize(memory: Memory, scope: str = "project", since: str = "", actor: str = "") -> Result:
    scope, by = label("scope", scope) or "project", actor_id(label("actor", actor) or memory.actor)
    cutoff, index = _cutoff(since), memory.index()
    layout = index.layout
    live, (within, *values) = f"lane IN ({Lane.RECALL}, {Lane.SEARCH}, {Lane.JOURNAL})", _scope_filter(scope)
    counting = f"SELECT count(DISTINCT path) FROM notes WHERE {live} AND NOT ({within})"
    excluded = index.query(lambda db: db.sql.execute(counting, values).fetchone()[0])
    newest = (
        f"id IN (SELECT id FROM notes WHERE {live} AND {within} ORDER BY at DESC LIMIT ?) ORDER BY at DESC"
    )
    in_scope = index.select(newest, *values, -1 if cutoff else _MAX_ITEMS + 1)
    items: list[Result] = []
    sources: dict[str, Result] = {}
    is_cut = False
    for entry in in_scope:
        if cutoff and not ((status := regular_file(layout, entry.path)) and status.st_mtime >= cutoff):
            continue
        if len(items) >= _MAX_ITEMS:
            is_cut = True
            break
        items += islice(_items(entry), _MAX_ITEMS)
        data = layout.path(entry.path).read_bytes()
        facts = {"sha256": sha256(data), "lines": data.count(b"\n"), "visibility": entry.visibility}
        sources[entry.path] = {"source": entry.path, **facts}
    settled = [item for item in items if item["type"] in ("decision", "fact")]
    pending = [item for item in items if item["type"] not in ("decision", "fact")]
    summary = f"{len(settled)} decisions and facts and {len(pending)} open items, from {len(sources)} files."
    draft: Result = {
        "schema_version": "alpha24.gardener.v1",
        "mode": "review-first",
        "source_of_truth": _SOURCE_OF_TRUTH,
        "scope_label": scope,
        "source_window": present(since=since or None, older_notes_omitted=is_cut or None),
        "current_state_summary": {"kind": "inference", "text": summary, "evidence": []},
        "decisions_facts": settled,
        "next_actions_open_questions": pending,
        "duplicate_stale_flags": list(_flags(items)),
        "sources": list(sources.values()),
        "safety": {
            "secret_redaction": "passed",
            "redacted_items": sum("[redacted]" in item["text"] for item in items),
            "blocked_items": 0,
            "export_safe": True,
            "out_of_scope_sources_excluded": excluded,
        },
    }
    name = f"gdr_{sha256(to_json(draft))[:16]}"
    counts = {"decisionsFacts": len(settled), "nextActionsOpenQuestions": len(pending)}
    event = events.new_event("memory.organized", by, {"draftId": name, "scope": scope, **counts})
    path = f"gardener/drafts/{name}.json"
    draft |= {"draft_id": name, "created_at": event["at"], "audit_event_id": event["id"], "draft_path": path}
    write_text(confined(layout.base, path), to_json(draft), durable=False)
    events.append(layout, event, durable=False)
    return draft


def export_vault(
    memory: Memory, from_draft: str, format: Literal["markdown"] = "markdown", actor: str = ""
) -> Result:
    by, layout = actor_id(label("actor", actor) or memory.actor), memory.index().layout
    name = Path(from_draft.strip()).name.removesuffix(".json")
    path = f"gardener/exports/{name}/memory-gardener-digest.md"
    try:
        if not re.fullmatch(r"gdr_[0-9a-f]{16}", name):
            raise FileNotFoundError(name)
        draft = json.loads(confined(layout.base, f"gardener/drafts/{name}.json").read_bytes())
        digest = _digest(layout, name, draft, (layout.base / path).parent)
        is_blocked = draft["safety"]["blocked_items"] or find_secret(digest)
    except (OSError, ValueError, LookupError, TypeError):
        raise Refusal("draft_not_found", "give a draft_id that organize returned.") from None
    if is_blocked:
        raise Refusal("export_blocked_items_fail_closed", "the draft holds a secret. Run organize again.")
    write_text(confined(layout.base, path), digest, durable=False)
    event = events.new_event("memory.exported", by, {"draftId": name, "format": format}, path=path)
    events.append(layout, event, durable=False)
    safety = {"secret_redaction": "passed", "export_safe": True, "blocked_items": 0}
    return {"ok": True, "draft_id": name, "format": format, "path": path, "audit_event_id": event["id"]} | {
        "safety": safety | {"blocked_items_policy": "fail-closed"},
        "source_of_truth": _SOURCE_OF_TRUTH,
    }


def _cutoff(since: str) -> float | None:
    if not (since := since.strip()):
        return None
    if span := re.fullmatch(r"(\d{1,4})([hdw])", since):
        hours = int(span[1]) * {"h": 1, "d": 24, "w": 168}[span[2]]
        return (datetime.now(UTC) - timedelta(hours=hours)).timestamp()
    if at := clock.normalised(since):
        return datetime.fromisoformat(at).timestamp()
    raise Refusal("invalid_argument", "since takes 24h, 7d, 2w or a date such as 2027-01-31.")


def _scope_filter(scope: str) -> tuple[str, ...]:
    """SQL, then its values. Audit-only notes are in no scope."""
    if scope in ("project", "public", "private"):
        return "visibility = ?", "private" if scope == "private" else "project"
    if scope == "all":
        return ("visibility != 'audit-only'",)
    folder = "memory/sources/" if scope == "source" else f"memory/scopes/{slug(scope)}/"
    return "visibility = 'project' AND instr(path, ?) = 1", folder


def _items(entry: Entry) -> Iterator[Result]:
    is_code = False
    for number, line in enumerate(entry.body.split("\n"), entry.line):
        is_code ^= (is_fence := line.lstrip().startswith("```"))
        text = clip(one_line(_MARKER.sub("", line)), 300)
        if len(text) >= 8 and not (is_code or is_fence):
            evidence = {"source": entry.path, "lineStart": number, "lineEnd": number, "quote": text}
            yield {"id": f"item_{sha256(to_json(evidence))[:16]}", "type": line_kind(text), "text": text} | {
                "claim_kind": "evidence",
                "evidence": [evidence],
                "flags": [],
            }


def _flags(items: list[Result]) -> Iterator[Result]:
    first_seen: dict[str, Result] = {}
    for item in items:
        first = first_seen.setdefault(item["text"].casefold(), item)
        for kind, applies in (
            ("duplicate", first is not item),
            ("stale", calls_itself_outdated(item["text"])),
        ):
            if applies:
                item["flags"].append(kind)
                evidence = item["evidence"] + (first["evidence"] if kind == "duplicate" else [])
                yield {"kind": kind, "text": item["text"], "evidence": evidence}


def _digest(layout: Layout, name: str, draft: Result, folder: Path) -> str:
    lines = [
        f"# Memory digest {name}",
        "",
        f"> {_SOURCE_OF_TRUTH}",
        "",
        draft["current_state_summary"]["text"],
    ]
    for key, heading in (_SECTIONS | {"duplicate_stale_flags": "Repeated or outdated"}).items():
        lines += ["", f"## {heading}", ""]
        for item in draft[key]:
            lines.append(f"- {item.get('text', '')}")
            for evidence in item["evidence"]:
                link = Path(os.path.relpath(layout.filename(evidence["source"]), folder)).as_posix()
                lines.append(f"  - [{evidence['source']}:L{evidence['lineStart']}]({quote(link)})")
    return "\n".join(lines) + "\n"

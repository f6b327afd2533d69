"""Searching, reading and listing notes, and showing what a prompt would recall."""

from typing import Literal

from ..errors import Refusal
from ..governance.secrets import redact
from ..limits import QUERY_CHARS, require_within
from ..retrieval import injection, recall, search
from ..retrieval.catalogue import Entry, Lane, regular_file
from ..retrieval.search import Found
from ..retrieval.terms import terms
from ..store.files import read_text
from ..store.front_matter import FrontMatter
from ..store.layout import is_skipped
from ..text import clip, one_line, present
from .memory import Memory, Result, not_found

View = Literal["live", "pinned", "review", "forgotten", "journal"]
_VIEWS: dict[View, str] = {
    "live": f"lane IN ({Lane.RECALL}, {Lane.SEARCH})",
    "pinned": "pin != '' AND NOT forgotten",
    "review": f"id IN (SELECT id FROM notes WHERE lane = {Lane.FLAGGED} OR lane = {Lane.NONE}"
    " UNION SELECT id FROM notes WHERE pin != '' AND pin = 'changed') AND NOT forgotten",
    "forgotten": f"lane = {Lane.NONE} AND forgotten",
    "journal": f"lane = {Lane.JOURNAL}",
}
_CUT_NOTICE = "\n\n[truncated: request mode=full or a larger maxChars]"


def search_notes(memory: Memory, query: str, limit: int = 5, include_flagged: bool = False) -> Result:
    require_within("query", query, QUERY_CHARS)
    hits = search.search(
        memory.indexes, memory.settings, query, min(max(limit, 1), 25), flagged=include_flagged
    )
    return {"results": [_hit(memory, hit, query) for hit in hits]}


def _hit(memory: Memory, hit: Found, query: str) -> Result:
    entry = hit.entry
    citation = {"path": memory.ref(entry.layout, entry.path), "snippet": hit.snippet(query)}
    return citation | present(
        id=entry.tag,
        line=hit.line if hit.start else None,
        date=entry.at[:10],
        standing=entry.standing,
        score=-round(hit.score, 4),
        source="fts",
        citation=citation,
    )


def read(
    memory: Memory, ref: str, mode: Literal["preview", "full"] = "preview", max_chars: int = 8000
) -> Result:
    if max_chars < 1:
        raise Refusal("memory_read_invalid_max_chars", "give a positive whole number.")
    entry = next(iter(memory.lookup(ref)), None)  # a file with no note may be empty or unreadable
    layout, path = (entry.layout, entry.path) if entry else memory.locate(ref)
    is_part = entry and entry.is_part and entry.tag in ref
    if not path.endswith(".md") or is_skipped(path) or not regular_file(layout, path):
        raise not_found()
    content = entry.text if entry and is_part else redact(read_text(layout.path(path)))
    opening = (entry.text if entry else content[FrontMatter(content).end :])[:1000]
    citation = {"path": memory.ref(layout, path), "snippet": clip(one_line(opening), 300)}
    cap = None if mode == "full" else min(max(max_chars, 256), 100_000)
    units = content.encode("utf-16-le")  # the contract counts as JavaScript does
    if is_cut := cap is not None and len(units) > 2 * cap:
        content = units[: 2 * ((cap or 0) - len(_CUT_NOTICE))].decode("utf-16-le", "ignore") + _CUT_NOTICE
    return (
        citation
        | {"content": content, "source": "markdown", "citation": citation, "contentMode": mode}
        | {"truncated": is_cut, "originalChars": len(units) // 2, "maxChars": cap}
        | present(
            next="Read again with mode=full." if is_cut else None,
            standing=entry and entry.standing,
            forgotten=True if entry and entry.forgotten else None,
        )
    )


def describe(memory: Memory, entry: Entry) -> Result:
    """A note as people are shown it."""
    reasons = {
        "flagged": entry.flagged,
        "candidate": entry.kind == "candidate",
        "changed since it was pinned": entry.pin == "changed",
    }
    return memory.brief_of(entry) | {
        "title": entry.title,
        "at": entry.at,
        "actor": entry.actor,
        "kind": entry.kind,
        "pin": entry.pin,
        "waiting": "" if entry.forgotten else next((why for why, waits in reasons.items() if waits), ""),
        "forgotten": bool(entry.forgotten),
    }


def show(memory: Memory, ref: str) -> Result:
    """Each note behind a reference, with its whole text."""
    return {"notes": [describe(memory, entry) | {"body": entry.body} for entry in memory.entries(ref)]}


def list_notes(memory: Memory, view: View = "live", limit: int = 50, offset: int = 0) -> Result:
    where = f"id IN (SELECT id FROM notes WHERE {_VIEWS[view]} ORDER BY at DESC, id DESC LIMIT ?)"
    entries = [entry for index in memory.indexes for entry in index.select(where, offset + limit)]
    entries.sort(key=lambda entry: (entry.at, entry.id), reverse=True)
    notes = [describe(memory, entry) for entry in entries[offset : offset + limit]]
    return {"notes": notes, "total": count(memory, view)}


def count(memory: Memory, view: View) -> int:
    counting = f"SELECT count(*) FROM notes WHERE {_VIEWS[view]}"
    return sum(
        index.query(lambda db: int(db.sql.execute(counting).fetchone()[0])) for index in memory.indexes
    )


def recall_for(memory: Memory, prompt: str) -> Result:
    """What this prompt would be given, and why."""
    require_within("the prompt", prompt, QUERY_CHARS)
    for index in memory.indexes:
        index.catch_up()  # no turn is waiting, so a first index may take its time
    hits = recall.recall(memory.indexes, memory.settings, prompt)
    return {
        "text": injection.fenced(recalled_section(memory, hits, prompt)),
        "notes": [describe(memory, hit.entry) | {"why": why_recalled(hit, prompt)} for hit in hits],
    }


def recalled_section(memory: Memory, hits: list[Found], prompt: str) -> str:
    return injection.recalled(hits, [memory.ref_of(hit.entry) for hit in hits], prompt)


def why_recalled(hit: Found, prompt: str) -> str:
    ends = prompt if len(prompt) < 4000 else f"{prompt[:2000]} {prompt[-2000:]}"
    held = hit.terms.union(terms(hit.entry.keywords))
    shared = list(dict.fromkeys(term for term in terms(ends) if term in held))
    return f"shares {', '.join(shared[:8])} with the prompt" if shared else "close to the prompt in meaning"

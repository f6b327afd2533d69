"""Searching, reading and listing notes."""

from dataclasses import dataclass
from typing import Literal

from ..errors import Refusal
from ..index.queries import View
from ..limits import QUERY_CHARS, require_within
from ..model import Standing
from ..policy.secrets import redact
from ..search import finding
from ..store.files import read_text
from ..store.front_matter import FrontMatter
from ..store.layout import is_skipped
from ..text import clip, one_line
from .memory import Memory, not_found
from .results import Summary, summary_of

_CUT_NOTICE = "\n\n[truncated: request mode=full or a larger maxChars]"


@dataclass
class SearchResult:
    note: Summary  # its snippet is the part that matches
    file: str
    line: int | None  # of that part, if it is not the note's first
    score: float  # higher is better


@dataclass
class FileText:
    path: str
    snippet: str
    content: str
    original_chars: int  # in UTF-16 units, as iHow Memory counts
    max_chars: int | None  # None if the whole was asked for
    standing: Standing | None
    forgotten: bool


@dataclass
class Listing:
    notes: list[Summary]
    total: int


def search(memory: Memory, query: str, limit: int = 5, include_flagged: bool = False) -> list[SearchResult]:
    """The notes that best match a query, and after them journal entries."""
    require_within("query", query, QUERY_CHARS)
    return [
        SearchResult(
            summary_of(memory, hit.note, hit.snippet(query)),
            memory.file_ref(hit.note),
            hit.line if hit.start else None,
            hit.score,
        )
        for hit in finding.search(memory.indexes, memory.settings, query, limit, flagged=include_flagged)
    ]


def read(
    memory: Memory, ref: str, mode: Literal["preview", "full"] = "preview", max_chars: int = 8000
) -> FileText:
    """A note's file with its secrets redacted, or only that note if the reference picks one of several."""
    if max_chars < 1:
        raise Refusal("memory_read_invalid_max_chars", "give a positive whole number.")
    note = next(iter(memory.lookup(ref)), None)  # a file with no note may be empty or unreadable
    layout, path = (note.layout, note.path) if note else memory.locate(ref)
    if not path.endswith(".md") or is_skipped(path) or not layout.regular_file(path):
        raise not_found()
    content = note.text if note and note.is_part and note.tag in ref else redact(read_text(layout.path(path)))
    snippet = clip(one_line((note.text if note else content[FrontMatter(content).end :])[:1000]), 300)
    cap = None if mode == "full" else min(max(max_chars, 256), 100_000)
    units = content.encode("utf-16-le")
    if cap and len(units) > 2 * cap:
        content = units[: 2 * (cap - len(_CUT_NOTICE))].decode("utf-16-le", "ignore") + _CUT_NOTICE
    state = (note.standing, bool(note.forgotten)) if note else (None, False)
    return FileText(memory.ref(layout, path), snippet, content, len(units) // 2, cap, *state)


def list_notes(memory: Memory, view: View = "live", limit: int = 50, offset: int = 0) -> Listing:
    """One page of a view, newest first."""
    notes = [note for index in memory.indexes for note in index.newest(view, offset + limit)]
    notes.sort(key=lambda note: (note.at, note.id), reverse=True)
    return Listing([summary_of(memory, note) for note in notes[offset : offset + limit]], count(memory, view))


def count(memory: Memory, view: View) -> int:
    """How many notes a view holds."""
    return sum(index.count(view) for index in memory.indexes)

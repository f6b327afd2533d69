"""Searching, reading and listing notes."""

from dataclasses import dataclass, replace
from typing import Literal

from ..errors import Refusal
from ..index.note import Note
from ..index.queries import Selection, View
from ..index.terms import terms
from ..limits import QUERY_CHARS, require_within
from ..model import Standing
from ..policy.secrets import redact
from ..recall.uses import count_uses
from ..search import finding
from ..store.files import read_text
from ..store.front_matter import FrontMatter
from ..store.layout import is_markdown, is_skipped
from ..store.notes import without
from ..text import clip, one_line
from .memory import Memory, not_found
from .results import Summary, staleness_of, summary_of
from .rulings import versions_of

Listed = Literal[View, "stale", "team"]
_ALL = Selection()
_FORGOTTEN = "This note is forgotten, so its text is withheld."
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
    forgotten: bool = False
    stale: str | None = None
    versions: list[Summary] | None = None  # the others that editing or moving has made; for a person only


@dataclass
class Listing:
    notes: list[Summary]
    total: int


def search(memory: Memory, query: str, limit: int = 5, include_flagged: bool = False) -> list[SearchResult]:
    """The notes that best match a query, and after them journal entries."""
    require_within("query", query, QUERY_CHARS)
    results = []
    for hit in finding.search(memory.indexes, memory.settings, query, limit, flagged=include_flagged):
        if hit.note.kind == "journal" and (shown := journal_text(memory, hit.passage)) != hit.passage:
            if not set(terms(query)) & set(terms(shown)):
                continue
            hit = finding.Found(replace(hit.note, text=shown, title=""), hit.score, 0, len(shown))  # noqa: PLW2901
        summary = summary_of(memory, hit.note, hit.snippet(query))
        line = hit.line if hit.start else None
        results.append(SearchResult(summary, memory.file_ref(hit.note), line, hit.score))
    return results


def journal_text(memory: Memory, text: str) -> str:
    """Some of the journal as this caller may see it. An entry may repeat a forgotten or flagged note."""
    if memory.caller.is_person:
        return text
    from .withheld import withheld  # slow to import, and a person's command does not need it

    return withheld(memory).text(text)


def read(
    memory: Memory, ref: str, mode: Literal["preview", "full"] = "preview", max_chars: int = 8000
) -> FileText:
    """A note's file with its secrets redacted, or only that note if the reference picks one of several."""
    if max_chars < 1:
        raise Refusal("memory_read_invalid_max_chars", "give a positive whole number.")
    note = next(iter(memory.lookup(ref)), None)  # a file with no note may be empty or unreadable
    layout, path = (note.layout, note.path) if note else memory.locate(ref)
    if not is_markdown(path) or is_skipped(path) or not layout.regular_file(path):
        raise not_found()
    content = note.text if note and note.is_part and note.tag in ref else redact(read_text(layout.path(path)))
    opening = note.text if note else content[FrontMatter(content).end :]
    if note and note.kind == "journal":
        content, opening = journal_text(memory, content), journal_text(memory, opening)
    elif note and not memory.caller.is_person:
        content = _without_forgotten(memory, note, content)
        opening = _FORGOTTEN if note.forgotten else opening
    snippet = clip(one_line(opening[:1000]), 300)
    standing = note.standing if note else None
    text = file_text(memory.ref(layout, path), snippet, content, mode, max_chars, standing)
    if note and memory.caller.is_person:
        text.versions = [summary_of(memory, each) for each in versions_of(memory, note)] or None
    if not note or note.forgotten:
        return replace(text, forgotten=bool(note))
    count_uses(memory.layout, [] if memory.caller.is_person else [note.tag])
    return replace(text, stale=staleness_of(memory, note))


def _without_forgotten(memory: Memory, note: Note, content: str) -> str:
    in_file = memory.index(note.layout).in_file(note.path)
    if note.forgotten and (content == note.text or all(each.forgotten for each in in_file)):
        return _FORGOTTEN
    return without(note.path, content, {each.key for each in in_file if each.forgotten})


def file_text(
    path: str, snippet: str, content: str, mode: str, max_chars: int, standing: Standing | None
) -> FileText:
    """A text cut as `read` was asked to."""
    cap = None if mode == "full" else min(max(max_chars, 256), 100_000)
    units = content.encode("utf-16-le")
    if cap and len(units) > 2 * cap:
        content = units[: 2 * (cap - len(_CUT_NOTICE))].decode("utf-16-le", "ignore") + _CUT_NOTICE
    return FileText(path, snippet, content, len(units) // 2, cap, standing)


def list_notes(
    memory: Memory, view: Listed = "live", limit: int = 50, offset: int = 0, wanted: Selection = _ALL
) -> Listing:
    """One page of a view. The stale notes are the live ones that cite a file which is gone."""
    page, total = notes_in(memory, view, limit, offset, wanted)
    return Listing([summary_of(memory, note) for note in page], total)


def notes_in(
    memory: Memory, view: Listed, limit: int, offset: int, wanted: Selection
) -> tuple[list[Note], int]:
    if view == "stale":
        live, _ = (
            notes_in(memory, "live", count(memory, "live") + 1, 0, wanted) if memory.removals else ([], 0)
        )
        stale = [note for note in live if staleness_of(memory, note)]
        return stale[offset : offset + limit], len(stale)
    indexes = [index for index in memory.indexes if view != "team" or index.layout.checkout]
    found = {
        index: index.listed("live" if view == "team" else view, wanted, offset + limit) for index in indexes
    }
    places = [(place, index) for index, (first, _) in found.items() for place in first]
    places.sort(key=lambda each: (each[0].at, each[0].id), reverse=wanted.order != "oldest")
    places = sorted(places, key=lambda each: each[0].group)[offset : offset + limit]
    ids = {index: [place.id for place, own in places if own is index] for index in indexes}
    notes = {(index, note.id): note for index in indexes for note in index.with_ids(ids[index])}
    page = [note for place, index in places if (note := notes.get((index, place.id)))]
    return page, sum(total for _, total in found.values())


def count(memory: Memory, view: View) -> int:
    """How many notes a view holds."""
    return sum(index.count(view) for index in memory.indexes)

"""The console's lists, a page at a time."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Literal, get_args

from pydantic import Field

from ... import clock
from ...api import audit, handoffs, notes, past
from ...api.memory import Memory
from ...api.results import Summary, opening_of, summary_of
from ...index.note import Note
from ...index.queries import Selection, View
from ...limits import QUERY_CHARS, require_within
from ...policy.secrets import redact
from ...store.events import Event
from ...store.layout import Layout
from .. import wire
from ..wire import Json

PAGE = 50
_LEAD_CHARS = 40  # of a row's text, before the first match


@dataclass
class Page:
    items: list[Json]  # each has a `key` to tell it from the rest, and a `shape` that says how to draw it
    total: int | None  # None where counting would mean reading everything
    is_close: bool = False  # no note has the query's words, so these are the closest


def page(
    memory: Memory,
    view: notes.Listed | Literal["tasks", "handoffs", "history", "audit"] = "live",
    query: str = "",
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0,
    order: Literal["newest", "oldest", "author", "standing"] = "newest",
    author: str = "",
    standing: str = "",
    since: str = "",
    until: str = "",
) -> Json:
    """One page of a view, with the size of each view of notes and who has written any."""
    require_within("query", query, QUERY_CHARS)
    wanted = Selection(query, author, standing, *clock.span(since, until), order)
    match view:
        case "tasks" | "handoffs":
            found = _work(memory, view == "tasks", wanted, offset)
        case "history":
            turns = past.find_turns(memory, query, offset + PAGE + 1)[offset:]
            found = Page([{"shape": "turn", **hit.turn.model_dump()} for hit in turns], None)
        case "audit":
            found = _events(memory, wanted, offset)
        case _:
            found = _notes(memory, view, wanted, offset)
    more = len(found.items) > PAGE
    total = found.total if more else offset + len(found.items)
    counts = {name: notes.count(memory, name) for name in get_args(View)}
    authors = sorted({name for index in memory.indexes for name in index.authors()})
    shown: Json = wire.plain(replace(found, items=found.items[:PAGE], total=total))
    return shown | {"more": more, "size": PAGE, "counts": counts, "authors": authors}


def _notes(memory: Memory, view: notes.Listed, wanted: Selection, offset: int) -> Page:
    found, total = notes.notes_in(memory, view, PAGE + 1, offset, wanted)
    if not total and view == "live" and wanted.query and wanted == Selection(wanted.query):
        close = [hit.note for hit in notes.search(memory, wanted.query, PAGE) if hit.note.kind != "journal"]
        return Page([_row(note) for note in close], len(close), is_close=bool(close))
    return Page([note_row(memory, note, _around_match(note, wanted)) for note in found], total)


def _around_match(note: Note, wanted: Selection) -> str:
    first = min((at for word in wanted.words if (at := note.body.casefold().find(word)) >= 0), default=0)
    return opening_of(note.body if first < 2 * _LEAD_CHARS else f"…{note.body[first - _LEAD_CHARS :]}")


def _row(note: Summary) -> Json:
    return {"shape": "note", "key": note.path, **wire.plain(note)}


def note_row(memory: Memory, note: Note, snippet: str = "") -> Json:
    """A forgotten note also says when and why, and what replaced it."""
    row = _row(summary_of(memory, note, snippet or opening_of(note.body)))
    if note.forgotten and (forgetting := audit.forgetting_of(memory, note)):
        row["forgetting"] = wire.plain(forgetting)
    return row


def _events(memory: Memory, wanted: Selection, offset: int) -> Page:
    def row(layout: Layout, event: Event) -> Json:
        """A file's name says little, so an event about one note also quotes it."""
        index = memory.index(layout)
        about = [note for key in event.keys[:2] for note in index.with_key(key)] or index.in_file(
            event.path, 2
        )
        note = note_row(memory, about[0], _around_match(about[0], wanted)) if len(about) == 1 else None
        return {
            "shape": "event",
            "key": event.id,
            "note": note,
            **wire.plain(audit.shown(memory, layout, event)),
        }

    trail = audit.trail(memory, wanted.words)
    found = list(islice(trail, offset + PAGE + 1))
    total = len(found) + sum(1 for _ in trail) if wanted.words else None
    return Page([row(*each) for each in found[offset:]], total)


def _work(memory: Memory, are_tasks: bool, wanted: Selection, offset: int) -> Page:
    def row(handoff: handoffs.Handoff) -> Json:
        work, verdict = handoff.work, handoff.verdict
        return {
            **{"shape": "work", "key": work.task_id if are_tasks else work.session, "at": work.saved_at},
            **{"actor": work.tool, "folder": redact(work.checkout), "verdict": verdict.state},
            "parts": {name: redact(text) for name, text in work.parts().items()},
            "reason": redact(verdict.reason),
        }

    works = handoffs.open_tasks_of(memory) if are_tasks else handoffs.of_every_project(memory)
    works = [work for work in works if all(word in work.told().casefold() for word in wanted.words)]
    return Page(list(map(row, handoffs.judged(memory, works[offset : offset + PAGE + 1]))), len(works))

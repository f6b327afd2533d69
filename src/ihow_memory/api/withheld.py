"""What a project must not be told again, and erasing a purged note from what sessions left behind."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from ..index.note import Note
from ..index.queries import Index
from ..recall.withholding import Sentences, Withheld, trace_of
from ..sessions import checkpoints
from ..sessions.records import Sessions
from ..sessions.work import CRASH_TITLE
from ..store import events
from ..store.checkouts import Checkouts
from ..store.files import append_lines
from ..store.history import History
from ..store.layout import Layout
from ..store.writer import writing
from .memory import USER_SPACE, Memory

_PURGED = "purged.txt"  # in the state folder: a line for each purged note, from which it cannot be read back
_NOTHING = frozenset[str](), frozenset[str]()


def withheld(memory: Memory, *, purged_only: bool = False) -> Withheld:
    """A filter for the forgotten, flagged and purged notes of every store that the project sees."""
    indexes = tuple(memory.indexes)
    versions = () if purged_only else tuple(index.version() for index in indexes)
    hidden = (_NOTHING if purged_only else _hidden(index, indexes, versions) for index in indexes)
    purged = (_purged(index.layout) for index in indexes)
    return Withheld(map(_sentences, hidden, purged, strict=False), dangers=not purged_only)


def _purged(layout: Layout) -> str:
    with suppress(OSError):
        return (layout.state / _PURGED).read_text("ascii", "replace")
    return ""


@lru_cache(8)
def _hidden(
    index: Index, seen: tuple[Index, ...], _versions: object
) -> tuple[frozenset[str], frozenset[str]]:
    return index.withheld(beside=[other for other in seen if other is not index])


@lru_cache(8)
def _sentences(hidden: tuple[frozenset[str], frozenset[str]], purged: str) -> Sentences:
    bodies, traces = hidden
    return Sentences(bodies, [*traces, *purged.splitlines()])


def erase_copies(memory: Memory, notes: list[Note]) -> None:
    """Take these notes' words out of history, saved work, our checkpoints and crash entries."""
    layout = notes[0].layout
    traces = [trace for note in notes for trace in memory.index(layout).links(note.key, events.HEARD)]
    # Other agents' transcripts are not ours to change, so their copies must still be recognised later.
    lines = [*traces, *(trace_of(note.body) for note in notes)]
    append_lines(layout.state / _PURGED, "".join(f"{line}\n" for line in lines))
    eraser = Withheld([Sentences([note.body for note in notes], traces)], dangers=False)
    # The project's history may be kept with any of its checkouts.
    known = Checkouts(memory.settings)
    users = (each for each in known.all if layout.space in (each.space, *each.linked))
    spaces = {member.space for each in users for member in known.group_of(each)}
    project = {layout, memory.layout, *map(memory.stores.space, spaces)}
    for each in project.union(memory.every_layout() if layout.space == USER_SPACE else ()):
        for history in map(History, each.state.glob("history/*")):
            changed = [n for n in history.sessions() if history.rewrite(n, partial(eraser.turn, said=set()))]
            if changed:
                memory.stores.turn_index(history).take_in(changed, erases=True)
        for sessions in Sessions.of_every_project(each):
            sessions.rewrite(eraser.work, eraser.text, {note.text_hash for note in notes})
        checkpoints.remove_ours(each, lambda work: eraser.work(work) != work)
        remove_crash_entries(memory, each, lambda e: e not in notes and eraser.text(e.body) != e.body)


def remove_crash_entries(memory: Memory, layout: Layout, is_unwanted: Callable[[Note], bool]) -> None:
    """Erase some of the journal entries that our crash sweep wrote."""
    index = memory.stores.existing_index(layout)
    if index and (entries := list(filter(is_unwanted, index.journal_titled(CRASH_TITLE)))):
        with writing(layout) as writer:
            for entry in entries:
                writer.erase(entry.path, {entry.key}, memory.caller.actor, is_part=True)
        index.refresh(entry.path for entry in entries)
        index.erase_deleted()

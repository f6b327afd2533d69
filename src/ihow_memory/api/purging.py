"""Erasing a note for good, from its file and from every copy that we made."""

from contextlib import suppress
from dataclasses import replace

from ..errors import Refusal
from ..index import catalogue
from ..index.note import Note
from ..search.semantic import erase_unused_vectors
from ..store import digests, events, remote
from ..store.files import read_text
from ..store.layout import Layout
from ..store.merging import other_version_prefix
from ..store.writer import remove_leftovers, writing
from .memory import Memory, not_found
from .results import Outcome
from .rulings import all_versions_of, linked
from .withheld import erase_copies


def to_purge(memory: Memory, ref: str) -> list[Note]:
    """The notes that a reference names, even if they were rolled back, deleted by hand or partly purged."""
    if named := memory.lookup(ref):
        return named
    path, _, tag = ref.strip().partition("#")
    for layout in (index.layout for index in memory.indexes if len(tag) == 8 or path):
        own = layout.normalise(path) if path else ""
        about = [e for e in events.newest_first(layout, tag) if e.path and own in ("", e.path)]
        known = {key: e.path for e in reversed(about) for key in e.keys if key.startswith(tag)}
        if known and (own or len(known) == 1):
            return [_remains(layout, file, key) for key, file in known.items()]
    for index in memory.indexes:  # a hand-written note that was deleted leaves no record to go by
        index.erase_deleted()
    raise not_found()


def _remains(layout: Layout, path: str, key: str) -> Note:
    """The note as the archive has it; with no text, if the archive has it no more."""
    for copy in layout.archive.glob("*/*.md"):
        with suppress(OSError, Refusal):
            text = read_text(copy)
            found = catalogue.notes_in(layout, path, text) if key in copy.name + text else ()
            if note := next((each for each in found if each.key == key), None):
                return note
    return replace(next(catalogue.notes_in(layout, path, "-")), key=key, text="")


def purge(memory: Memory, named: list[Note]) -> Outcome:
    """Erase notes that `to_purge` gave, and say what is out of our reach."""
    if named[0].is_team:
        raise Refusal("note_is_the_teams", f"delete {named[0].path} in a commit, or hide it with `forget`.")
    left = [
        f"The team's copy stays: delete {copy.path} in a commit." for copy in memory.team_copies(named[0])
    ]
    later = (each for each in all_versions_of(memory, named[0]) if not _is_earlier(each, named[0]))
    left += (f"A later version stays: {each.tag}." for each in later)
    if remote.is_set_up(home := memory.settings.home) and not named[0].layout.shared:
        left.append(
            "Sync erases it on your other machines. If it was ever synced, it stays in git's history: in your"
            f" remote, and in {home / remote.FOLDER} on each machine. To be rid of it, sync everywhere,"
            " delete those, and sync to a new remote."
        )
    erase(memory, named)
    return Outcome("purged", memory.note_ref(named[0]), hint=" ".join(left) or None)


def erase(memory: Memory, named: list[Note]) -> None:
    """Erase some notes of one file, with earlier versions, the model's notes on them and syncing's copies.

    The notes themselves go last, so that a purge which is cut short can be run again.
    """
    index = memory.index(named[0].layout)
    others = [note for note in linked(memory, events.EXPLAINED, named) if not note.is_vouched]
    others += (old for note in named for old in all_versions_of(memory, note) if _is_earlier(old, note))
    others += (copy for note in named for copy in index.copies_of(note) if copy not in others)
    waiting = [] if named[0].is_part else index.newest("review")
    others += (note for note in waiting if note.path.startswith(other_version_prefix(named[0].path)))
    for notes in (*([note] for note in others), named):
        layout, path = notes[0].layout, notes[0].path
        erase_copies(memory, notes)
        digests.remove_citing(layout, path)
        with writing(layout) as writer:
            writer.erase(path, {note.key for note in notes}, memory.caller.actor, is_part=notes[0].is_part)
        remove_leftovers(layout, [note.body[:40] for note in notes if note.body])
    for each in map(memory.index, {note.layout for note in (*others, *named)}):
        each.catch_up()
        each.refresh(note.path for note in (*others, *named) if note.layout == each.layout)
        each.erase_deleted()
        erase_unused_vectors(each)


def _is_earlier(version: Note, note: Note) -> bool:
    """Purging an old version is how a person erases what they edited out, so later ones stay."""
    return version.forgotten and (not note.forgotten or version.at <= note.at)

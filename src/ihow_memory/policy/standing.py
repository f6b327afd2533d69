"""A stored note's standing, from what its file says and what the event log has ruled since."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .. import clock
from ..model import PERSON, Standing
from ..store import events
from ..store.events import Event
from ..store.layout import kind_of

# A line of the log can hold a ruling only if it has one of these. Most have none, and are not parsed.
RULING_WORDS = (
    *(b'forgotten"', b'remembered"', b'pinned"', b'stated"', b'explained"', b'replacing"', b'heard"'),
    *(b'versioned"', b'undone"', b'"anchor"', b'"floorRuntime"', f'"{PERSON}"'.encode()),
)
_HIDING, _SHOWING = (events.FORGOTTEN, events.ENTRY_FORGOTTEN), (events.REMEMBERED, events.ENTRY_REMEMBERED)
_ON_NOTES = (*_HIDING, *_SHOWING, events.PINNED, events.UNPINNED, events.STATED, events.UNDONE)
_LINKING = (events.EXPLAINED, events.REPLACING, events.HEARD, events.VERSIONED)
_APPROVING = (events.PROMOTED, events.REVIEWED, events.PINNED, events.STATED)

# "changed": its text is no longer what was pinned. "contested": another program has forgotten it.
Pin = Literal["", "pinned", "changed", "contested"]


class Ruling(NamedTuple):
    """What one event says about one note."""

    at: str
    kind: str  # the event's type
    path: str
    key: str  # the note's, which lets the ruling follow a renamed file; empty if the event names none
    whole_file: bool
    is_ours: bool  # this product logged it, and so checked who was asking
    value: (
        str  # the hash of the text that was pinned or stated, a linked note, a crashed session or an instant
    )

    def for_copy(self, path: str, original: str) -> Ruling:
        """Forgetting a file also forgets a conflicted copy of it, whatever that says."""
        return self._replace(path=path) if self.path == original and self.kind in _HIDING + _SHOWING else self


@dataclass
class Record:
    """What the rulings on one note add up to."""

    forgotten: bool = False
    pin: Pin = ""
    stated: bool = False
    approved: bool = False  # by a person, through this product
    was_at_head: bool = False  # the commit that it claims was HEAD when it was saved


def rulings_of(event: Event, path: str) -> Iterator[Ruling]:
    """What an event on the file at `path` says about each note that it names."""
    kind, facts = event.type, event.metadata
    keys = [facts.get("candidateId")] if kind == events.PROMOTED else facts.get("keys")
    value = str(facts.get("textHash") or facts.get("note") or facts.get("trace") or facts.get("since") or "")
    kinds = [kind] if kind in (*_ON_NOTES, *_LINKING) else []
    if kind == events.JOURNALED and facts.get("floor"):  # iHow Memory's word for an entry about a crash
        kinds, value = [kind], f"{facts.get('entryAt')} {facts.get('floorRuntime')} {facts.get('sessionId')}"
    elif kind == events.PROMOTED and facts.get("provenanceKind") == "anchor":  # its commit was HEAD
        kinds = [kind]
    elif kind in _APPROVING and event.actor == PERSON:
        kinds.append(events.REVIEWED)
    at, is_ours = clock.normalised(event.at) or "", isinstance(keys, list) and bool(keys)
    for each in kinds:
        is_whole = each in (events.FORGOTTEN, events.REMEMBERED) or bool(facts.get("wholeFile"))
        for key in keys if isinstance(keys, list) and keys else [""]:
            yield Ruling(at, each, path, str(key), is_whole and each != events.REVIEWED, is_ours, value)


def record_of(
    path: str, key: str, at: str, text_hash: str, rulings: Iterable[Ruling], held_in: Callable[[str], str]
) -> Record:
    """Add up a note's rulings, oldest first. `held_in(path)` is the hash of its text there, if any."""
    record, is_contested = Record(), False
    for ruling in _not_undone(rulings, key):
        if ruling.path == path:
            # A forgotten journal day does not take later entries with it.
            is_later_entry = ruling.kind == events.FORGOTTEN and kind_of(path) == "journal" and at > ruling.at
            # A pin on a file follows a hand-written note through edits, which change its key (a hash).
            is_other_note = ruling.kind == events.PINNED and "-" in key
            applies = ruling.key == key or (ruling.whole_file and not is_later_entry and not is_other_note)
        else:
            # A ruling follows a rename. A copy is a note of its own, but an exact one is forgotten too.
            followed = ("", text_hash) if ruling.kind in _HIDING + _SHOWING and "-" in key else ("",)
            applies = ruling.key == key and held_in(ruling.path) in followed
        if not applies:
            continue
        if ruling.kind in _HIDING or ruling.kind in _SHOWING:
            # Another program lets its model forget and restore. For a pinned note, only the user may.
            is_allowed = ruling.is_ours or not record.pin
            record.forgotten = ruling.kind in _HIDING if is_allowed else record.forgotten
            is_contested = ruling.kind in _HIDING and not is_allowed
        elif ruling.kind == events.PINNED:
            record.pin = "pinned" if ruling.value == text_hash else "changed"
        elif ruling.kind == events.UNPINNED:
            record.pin, record.forgotten = "", record.forgotten or is_contested
        elif ruling.kind == events.STATED:
            record.stated = ruling.value == text_hash
        record.approved |= ruling.kind == events.REVIEWED
        record.was_at_head |= ruling.kind == events.PROMOTED
    if is_contested and record.pin == "pinned" and not record.forgotten:
        record.pin = "contested"
    return record


def _not_undone(rulings: Iterable[Ruling], key: str) -> list[Ruling]:
    kept: list[Ruling] = []
    for ruling in rulings:
        if ruling.kind != events.UNDONE:
            kept.append(ruling)
        elif ruling.key == key:
            kept = [earlier for earlier in kept if earlier.at <= ruling.value]
    return kept


def standing_of(automatic: bool, is_marked: bool, is_dangerous: bool, record: Record) -> Standing:
    """`is_marked`: its file says it is flagged. `is_dangerous`: a tool wrote it, in dangerous words."""
    # Another program marks its model's promotions as reviewed, so the file alone cannot clear the wording.
    if is_marked or (is_dangerous and not record.approved):
        return "flagged"
    if not automatic:
        return "reviewed"
    return "stated" if record.stated else "verified" if record.was_at_head else "unverified"

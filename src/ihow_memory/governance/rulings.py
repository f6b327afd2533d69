"""What the event log rules about a note: forgotten, pinned, stated by the user, anchored in git."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .. import clock
from ..store.events import Event
from ..store.layout import kind_of

FORGOTTEN, REMEMBERED = "memory.forgotten", "memory.remembered"
# iHow Memory skips types that it does not know, where it would take these for the whole file.
ENTRY_FORGOTTEN, ENTRY_REMEMBERED = "memory.entry.forgotten", "memory.entry.remembered"
PINNED, UNPINNED, STATED = "memory.pinned", "memory.unpinned", "memory.stated"
PROMOTED, JOURNALED = "memory.promoted", "memory.journal.appended"

# Most of a log is writes, which rule nothing and need not be parsed.
RULING_WORDS = (b'forgotten"', b'remembered"', b'pinned"', b'stated"', b'"anchor"', b'"floorRuntime"')

Standing = Literal["reviewed", "stated", "verified", "unverified", "flagged"]
Pin = Literal["", "pinned", "changed"]


class Ruling(NamedTuple):
    at: str
    kind: str
    path: str
    key: str  # lets it follow a renamed file; empty if unknown
    whole_file: bool
    value: str  # the hash of the text that was pinned or stated; for a floor entry, its session


@dataclass
class Verdict:
    forgotten: bool = False
    pin: Pin = ""
    stated: bool = False
    anchored: bool = False


def rulings_of(event: Event, path: str) -> Iterator[Ruling]:
    kind, metadata = event["type"], event["metadata"]
    value = str(metadata.get("textHash", ""))
    if kind == JOURNALED and metadata.get("floor"):
        value = f"{metadata.get('floorRuntime')}:{metadata.get('sessionId')}"
    elif kind == PROMOTED and metadata.get("provenanceKind") == "anchor":
        metadata = {"keys": [metadata.get("candidateId")]}
    elif kind not in (FORGOTTEN, REMEMBERED, ENTRY_FORGOTTEN, ENTRY_REMEMBERED, PINNED, UNPINNED, STATED):
        return
    whole_file = kind in (FORGOTTEN, REMEMBERED) or bool(metadata.get("wholeFile"))
    keys = metadata.get("keys")
    for key in keys if isinstance(keys, list) and keys else [""]:
        yield Ruling(clock.normalised(event.get("at")) or "", kind, path, str(key), whole_file, value)


def judge(
    path: str, key: str, at: str, text_hash: str, rulings: Iterable[Ruling], holds: Callable[[str], bool]
) -> Verdict:
    """Replay, oldest first, the rulings on a note's path or key. `holds`: has that file still the key?"""
    verdict = Verdict()
    for ruling in rulings:
        if ruling.path == path:
            # A forgotten journal day does not take later entries with it.
            is_later_entry = ruling.kind == FORGOTTEN and kind_of(path) == "journal" and at > ruling.at
            applies = ruling.key == key or (ruling.whole_file and not is_later_entry)
        else:
            applies = ruling.key == key and not holds(ruling.path)  # renamed, not copied
        if not applies:
            continue
        if ruling.kind in (FORGOTTEN, ENTRY_FORGOTTEN, REMEMBERED, ENTRY_REMEMBERED):
            verdict.forgotten = ruling.kind in (FORGOTTEN, ENTRY_FORGOTTEN)
        elif ruling.kind == PINNED:
            verdict.pin = "pinned" if ruling.value == text_hash else "changed"
        elif ruling.kind == UNPINNED:
            verdict.pin = ""
        elif ruling.kind == STATED:
            verdict.stated = ruling.value == text_hash
        elif ruling.kind == PROMOTED:
            verdict.anchored = True
    return verdict


def standing(automatic: bool, flagged: bool, verdict: Verdict) -> Standing:
    if flagged:
        return "flagged"
    if not automatic:
        return "reviewed"
    return "stated" if verdict.stated else "verified" if verdict.anchored else "unverified"

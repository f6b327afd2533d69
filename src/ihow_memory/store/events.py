"""The event log's format, and reading it: one JSON object a line, in one file a day."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from .. import clock
from ..text import present, to_json
from .files import private
from .layout import EVENT_FOLDERS, Layout

CREATED, PROMOTED, JOURNALED = "candidate.created", "memory.promoted", "memory.journal.appended"
FORGOTTEN, REMEMBERED = "memory.forgotten", "memory.remembered"
# iHow Memory ignores the rest. It applies the two above to a whole file, so single entries have their own.
ENTRY_FORGOTTEN, ENTRY_REMEMBERED = "memory.entry.forgotten", "memory.entry.remembered"
PINNED, UNPINNED, STATED, REVIEWED = "memory.pinned", "memory.unpinned", "memory.stated", "memory.reviewed"
PURGED = "memory.purged"
EXPLAINED = "memory.explained"  # links the user's words to the model's own note on them
HEARD = "memory.heard"  # blurred hashes of the user's words that the model saved this note for
REPLACING = "memory.replacing"  # links a held note to the one that it will replace once approved
VERSIONED = "memory.versioned"  # links a note to the version before or after it
UNDONE = "memory.undone"  # cancels what was ruled on a note after an instant


@dataclass
class Event:
    type: str
    actor: str
    metadata: dict[str, Any] = field(default_factory=dict)
    path: str = ""  # the file that it is about; for a promotion, the new one
    candidate_path: str = ""  # only for a promotion
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    at: str = field(default_factory=clock.instant)

    @property
    def keys(self) -> list[str]:
        """Of the notes that it is about."""
        keys = self.metadata.get("keys") or [self.metadata.get("candidateId")]
        return [key for key in keys if isinstance(key, str)] if isinstance(keys, list) else []

    def line(self) -> str:
        paths = {"candidatePath": self.candidate_path, "targetPath": self.path}
        fields = {"id": self.id, "at": self.at, "type": self.type, "actor": self.actor}
        where = paths if self.candidate_path else present(path=self.path or None)
        return to_json({**fields, **where, **present(metadata=self.metadata or None)}) + "\n"


def parse(line: bytes) -> Event | None:
    """The event on a line that any program wrote; None if the line is damaged."""
    # After a half-written line, another program may append a whole event with no line break between.
    for text in (line, line[max(line.rfind(b'{"id":'), 0) :]):
        with suppress(ValueError, RecursionError):
            fields = json.loads(text)
            if isinstance(fields, dict) and isinstance(fields.get("type"), str):
                metadata = fields.get("metadata")
                path, target, *rest = (
                    value if isinstance(value := fields.get(name), str) else ""
                    for name in ("path", "targetPath", "candidatePath", "id", "at")
                )
                facts = metadata if isinstance(metadata, dict) else {}
                return Event(fields["type"], str(fields.get("actor", "")), facts, path or target, *rest)
    return None


def logs_in(layout: Layout, folder: str) -> list[str]:
    try:
        names = os.listdir(layout.filename(folder))
    except OSError:
        return []
    return [f"{folder}/{name}" for name in sorted(names) if name.endswith(".ndjson") and name[0] != "."]


def logs(layout: Layout) -> list[str]:
    return [log for folder in EVENT_FOLDERS for log in logs_in(layout, folder)]


def tail(layout: Layout, log: str, start: int = 0) -> bytes:
    with open(layout.filename(log), "rb", buffering=0, opener=private) as file:
        file.seek(start)
        return file.readall()


def event_at(layout: Layout, log: str, position: int) -> Event | None:
    with suppress(OSError), open(layout.filename(log), "rb", opener=private) as file:
        file.seek(position)
        return parse(file.readline())
    return None


def newest_first(layout: Layout, mentioning: str = "") -> Iterator[Event]:
    """Events whose line holds the given text, each once. Older days are read only if the caller goes on."""
    days: dict[str, list[str]] = {}
    for log in logs(layout):
        days.setdefault(log.rpartition("/")[2], []).append(log)
    needle = mentioning.encode()
    seen = set()
    for day in sorted(days, reverse=True):
        texts = (text for log in days[day] if needle in (text := tail(layout, log)))
        found = [line for text in texts for line in text.split(b"\n") if needle in line]
        parsed: Iterator[Event] = filter(None, map(parse, reversed(found)))
        if len(days[day]) > 1:
            parsed = iter(sorted(parsed, key=lambda event: event.at, reverse=True))
        for event in parsed:
            if event.id not in seen:
                seen.add(event.id)
                yield event

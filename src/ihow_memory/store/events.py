"""The event log: one JSON object a line, only ever appended to."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .. import clock
from ..text import present, to_json
from .files import append_lines, private
from .layout import EVENT_FOLDERS, Layout

Event = dict[str, Any]


def new_event(kind: str, actor: str, metadata: dict[str, Any] | None = None, **fields: str) -> Event:
    return present(
        id=str(uuid.uuid4()), at=clock.instant(), type=kind, actor=actor, **fields, metadata=metadata
    )


def append(layout: Layout, *events: Event, durable: bool = True) -> None:
    _append(layout, layout.events, clock.day(layout.zone), events, durable)


def append_ruling(layout: Layout, event: Event) -> None:
    """Log a forget or the like so that every reader replays it last, whatever its layout and time zone."""
    folders = [layout.events]
    if not layout.shared and os.path.isdir(layout.filename(EVENT_FOLDERS[1])):
        folders.append(EVENT_FOLDERS[1])  # all that a reader in the shared layout looks at
    for folder in folders:
        days = [day for log in logs_in(layout, folder) if clock.normalised(day := log[len(folder) + 1 : -7])]
        _append(layout, folder, max([clock.day(layout.zone), *days]), (event,), True)


def _append(layout: Layout, folder: str, day: str, events: tuple[Event, ...], durable: bool) -> None:
    lines = "".join(to_json(event) + "\n" for event in events)
    append_lines(layout.path(f"{folder}/{day}.ndjson"), lines, durable=durable)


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


def parse(line: bytes) -> Event | None:
    # A program that appends straight after a torn write leaves a whole event at the end of a bad line.
    for text in (line, line[max(line.rfind(b'{"id":'), 0) :]):
        with suppress(ValueError, RecursionError):
            event = json.loads(text)
            if isinstance(event, dict) and isinstance(event.get("type"), str):
                metadata = event.get("metadata")
                return event | {"metadata": metadata if isinstance(metadata, dict) else {}}
    return None


def newest_first(layout: Layout, mentioning: str = "") -> Iterator[Event]:
    """Events whose line holds the given text, each once, reading only as many days as are asked for."""
    days: dict[str, list[str]] = {}
    for log in logs(layout):
        days.setdefault(log.rpartition("/")[2], []).append(log)
    needle = mentioning.encode()
    seen = set()
    for day in sorted(days, reverse=True):
        found = [line for log in days[day] for line in tail(layout, log).split(b"\n") if needle in line]
        parsed: Iterator[Event] = filter(None, map(parse, reversed(found)))
        if len(days[day]) > 1:
            parsed = iter(sorted(parsed, key=lambda event: str(event.get("at")), reverse=True))
        for event in parsed:
            if (identity := str(event.get("id"))) not in seen:
                seen.add(identity)
                yield event

"""Logging a ruling on notes, so that it outranks every earlier one."""

from datetime import UTC, datetime, timedelta
from typing import Any

from .. import clock
from ..retrieval.catalogue import Entry
from ..store import events
from ..text import to_json
from .memory import Memory


def rule(memory: Memory, kind: str, entries: list[Entry], **metadata: Any) -> str:
    """The entries are of one file. Returns the event's id."""
    layout, path = entries[0].layout, entries[0].path
    keys = [entry.key for entry in entries]
    event = events.new_event(kind, memory.actor, metadata | {"keys": keys}, path=path)
    newest = "SELECT max(at) FROM rulings WHERE path = ? OR key IN (SELECT value FROM json_each(?))"
    latest = memory.index(layout).query(
        lambda db: db.sql.execute(newest, (path, to_json(keys))).fetchone()[0]
    )
    if latest and latest >= event["at"]:  # a clock that was ahead must not make this one void
        event["at"] = clock.instant(
            datetime.fromisoformat(latest).astimezone(UTC) + timedelta(milliseconds=1)
        )
    events.append_ruling(layout, event)
    return str(event["id"])

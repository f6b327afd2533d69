"""The activation ledger: which hooks ran and when. It holds hashes and counts, never text."""

import json
from contextlib import suppress
from typing import Any

from .. import clock
from ..store.files import append_lines, write_text
from ..store.layout import Layout
from ..text import sha256, to_json

_MAX_BYTES, _KEPT_ROWS = 64 * 1024, 100
_FAILURE_SECONDS = 24 * 3600


def record(layout: Layout, hook: str, session: str, *, failed: bool = False, characters: int = 0) -> None:
    row = {"at": clock.instant(), "hook": hook, "status": "failed" if failed else "completed"}
    path = layout.state / "activation.ndjson"
    with suppress(OSError):  # evidence must never cost a turn
        line = to_json(row | {"session": sha256(session)[:16], "characters": characters})
        append_lines(path, line + "\n", durable=False)
        if path.stat().st_size > _MAX_BYTES:
            rows = _rows(layout)
            last_of_each = {(row["hook"], row["status"]): row for row in rows[:-_KEPT_ROWS]}
            kept = [*sorted(last_of_each.values(), key=lambda row: row["at"]), *rows[-_KEPT_ROWS:]]
            write_text(path, "".join(to_json(row) + "\n" for row in kept), durable=False)


def report(layout: Layout) -> dict[str, Any]:
    """Never ACTIVE: any program of the same user could have written this evidence."""
    rows = _rows(layout)
    last = {row["hook"]: row for row in rows}
    failing = [hook for hook, row in last.items() if row["status"] == "failed"]
    last_ran = {row["hook"]: row["at"] for row in rows if row["status"] == "completed"}
    if any(clock.age_seconds(last[hook]["at"]) < _FAILURE_SECONDS for hook in failing):
        status, reason = "NEEDS REPAIR", "RECENT_FAILURE"
    elif rows:
        status = "READY — WAITING FOR FIRST ACTIVITY"
        reason = "COMPLETION_UNATTESTED" if last_ran else "STALE_FAILURE"
    else:
        status, reason = "TOOLS ONLY", "NOT_ENABLED_TOOLS_ONLY"
    return {
        "status": status,
        "reasonCode": f"ACTIVATION_{reason}",
        "hooksLastRan": last_ran,
        "failing": failing,
    }


def _rows(layout: Layout) -> list[dict[str, Any]]:
    rows = []
    with suppress(OSError):
        for line in (layout.state / "activation.ndjson").read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):
                row = json.loads(line)
                if (at := clock.normalised(row["at"])) and {type(row["hook"]), type(row["status"])} == {str}:
                    rows.append(row | {"at": at})
    return rows

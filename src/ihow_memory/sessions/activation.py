"""The activation ledger: which hooks ran and when. It holds hashes and counts, never text."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from .. import clock
from ..store.files import append_lines, write_text
from ..store.layout import Layout
from ..text import sha256, to_json

_LEDGER = "activation.ndjson"
_MAX_BYTES, _KEPT_RUNS = 64 * 1024, 100
_FAILURE_SECONDS = 24 * 3600


class _Run(NamedTuple):
    at: str
    hook: str
    has_failed: bool
    line: bytes


@dataclass
class Activation:
    last_ran: dict[str, str]  # when each hook last completed
    failing: list[str]  # the hooks whose last run failed
    needs_repair: bool  # one of those failed within a day


def record(layout: Layout, hook: str, session: str, *, failed: bool = False, characters: int = 0) -> None:
    row = {"at": clock.instant(), "hook": hook, "status": "failed" if failed else "completed"}
    path = layout.state / _LEDGER
    with suppress(OSError):  # a turn must not fail because this cannot be written
        line = to_json(row | {"session": sha256(session)[:16], "characters": characters})
        append_lines(path, line + "\n", durable=False)
        if path.stat().st_size > _MAX_BYTES:
            runs = _runs(layout)
            last_of_each = {(run.hook, run.has_failed): run for run in runs[:-_KEPT_RUNS]}
            kept = [*sorted(last_of_each.values()), *runs[-_KEPT_RUNS:]]
            write_text(path, "".join(f"{run.line.decode()}\n" for run in kept), durable=False)


def recorded[T](
    layout: Layout, hook: str, session: str, run: Callable[[], T], text_of: Callable[[T], str]
) -> T:
    """Run a hook, and record whether it worked and the length of the text that its result gives the model."""
    try:
        result = run()
    except Exception:
        record(layout, hook, session, failed=True)
        raise
    record(layout, hook, session, characters=len(text_of(result)))
    return result


def report(layout: Layout) -> Activation:
    runs = _runs(layout)
    failed = [run for run in {run.hook: run for run in runs}.values() if run.has_failed]
    is_recent = any(clock.age_seconds(run.at) < _FAILURE_SECONDS for run in failed)
    return Activation({r.hook: r.at for r in runs if not r.has_failed}, [r.hook for r in failed], is_recent)


def _runs(layout: Layout) -> list[_Run]:
    runs = []
    with suppress(OSError):
        for line in (layout.state / _LEDGER).read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):
                row = json.loads(line.decode())
                if at := clock.normalised(row["at"]):
                    runs.append(_Run(at, str(row["hook"]), row["status"] == "failed", line))
    return runs

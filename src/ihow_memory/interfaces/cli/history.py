"""The command for a project's history."""

from dataclasses import dataclass
from typing import Annotated

import typer

from ... import COMMAND, clock
from ...api import handoffs, history, notes, past
from ...api.memory import Memory, reference
from ...api.results import Outcome, Summary
from .app import Limit, Yes, command, confirmed, show_outcome
from .terminal import ProgressBar, minute, say, table

_WORDS = "Words to look for; a turn's id; or one of: import, delete ID, delete all, off, on."
_DATE = "A date, or a span back from now such as 7d."


@dataclass
class _Found:
    turns: list[Summary]


Result = _Found | notes.FileText | history.HistoryImport | Outcome


def _show(result: Result) -> None:
    if isinstance(result, _Found):
        rows = ((turn.id[1:], minute(turn.at), turn.actor, turn.snippet) for turn in result.turns)
        empty = f"No turn found. `{COMMAND} history import` brings in earlier sessions."
        table(("id", "at (UTC)", "in", "turn"), rows, empty)
    elif isinstance(result, notes.FileText):
        say(result.content)
    elif isinstance(result, Outcome):
        show_outcome(result)
    else:
        for fault in result.unreadable:
            say(fault, error=True)
        sessions = ", ".join(f"{count} of {tool}" for tool, count in result.sessions.items())
        found = f"{result.turns} turns since {(result.oldest or '')[:10]}. Sessions: {sessions}."
        done = f"Preview: {found} Repeat with --yes to import." if result.preview else f"Imported {found}"
        say(done if result.turns else "There is no new turn of this project to import.")


@command("history", _show)
def run(
    memory: Memory,
    words: Annotated[list[str] | None, typer.Argument(help=_WORDS)] = None,
    since: Annotated[str, typer.Option(help=_DATE)] = "",
    until: Annotated[str, typer.Option(help=_DATE)] = "",
    limit: Limit = 20,
    yes: Yes = False,
) -> Result:
    """Search, import or delete this project's past turns."""
    match words or []:
        case ["import"]:
            return history.import_history(memory, preview=not yes, progress=ProgressBar("Reading", least=20))
        case ["on" | "off" as state]:
            history.switch(memory, on=state == "on")
            return Outcome(f"history is {'on' if history.is_on(memory) else 'off'}")
        case ["delete", which] if which == "all" or reference(which).startswith("#"):
            return _delete(memory, which, yes)
        case [word] if reference(word).startswith("#"):
            return past.read(memory, f"history/{word.removeprefix('#')}", "full")
    query = " ".join(words or [])
    hits = past.find_turns(memory, query, limit, *clock.span(since, until))
    return _Found([hit.result(query).note for hit in hits])


def _delete(memory: Memory, which: str, yes: bool) -> Outcome:
    kept = history.history_of(memory)
    if which == "all":
        with_work = {work.session for work in handoffs.sessions_of(memory).all_work()}
        sessions = list({*kept.sessions(), *with_work})
    else:
        sessions = [past.place_of(memory, which.removeprefix("#")).session]
    turns = sum(1 for session in sessions for _ in kept.turns(session))
    what = f"{turns} turns in {len(sessions)} session(s)"
    if not (yes or confirmed(f"Delete {what} for good?")):
        return Outcome("needs-confirm", what)
    history.take_off_the_record(memory, sessions)
    return Outcome("deleted", what)

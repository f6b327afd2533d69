"""Commands about the store as a whole."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from ...api import audit, checks, digests, exporting, handoffs, importing, purging, status
from ...api.memory import Memory, reference
from ...api.results import Outcome, summary_of
from ...policy.secrets import redact
from ...store.digests import Digest
from ...text import printable
from .. import wire
from .app import Limit, Ref, Yes, command, confirmed, show_outcome
from .terminal import ProgressBar, minute, say, table

_CLOSE = "First mark the task with these words as finished."
_SOURCE = "A Markdown file, folder or vault, or server-memory's JSONL."


@command("status", lambda report: table(("", ""), report.in_words()), wire.status_report)
def show_status(memory: Memory) -> status.Status:
    """Show where memory is, and when each hook last ran."""
    return status.status(memory)


def _show_spaces(spaces: list[status.Space]) -> None:
    table(("", "space", "files", "folder"), (("*" * s.current, s.space, s.files, s.path) for s in spaces))


@command("spaces", _show_spaces, lambda spaces: {"spaces": wire.plain(spaces)})
def list_spaces(memory: Memory) -> list[status.Space]:
    """List every project's memory."""
    return status.spaces(memory)


@command(
    "reindex", lambda done: say(f"Indexed {done.notes} notes; {len(done.problems)} files have a problem.")
)
def reindex(memory: Memory) -> status.Reindexed:
    """Rebuild the index from the files."""
    return status.reindex(memory)


def _show_checks(found: list[checks.Check]) -> None:
    table(("check", "ok", "detail", "remedy", "warning"), map(astuple, found))


@command("check", _show_checks, hidden=True)
def check(memory: Memory) -> list[checks.Check]:
    """The store's share of `doctor`."""
    return checks.check(memory)


def _show_handoffs(found: handoffs.Continuation) -> None:
    for each in found.handoffs:
        work = each.work
        state = "Transcript" if not work.parts() else "Open" if work.is_open else "Finished"
        say(f"{state} ({work.tool}, {work.saved_at[:16]}Z, unverified)")
        say(f"  {each.verdict.state}: {redact(each.verdict.reason)}")
        lines = [f"{name}: {text}" for name, text in work.parts().items()] or work.told().split("\n")
        say("".join(f"  {line}\n" for line in lines))
    for work in found.more_tasks:
        say(f"Open ({work.tool}, {work.saved_at[:16]}Z): {work.objective}")
    if not found.handoffs:
        say("There is no saved work to pick up.", error=True)


@command("continue", _show_handoffs, wire.continuation)
def continue_work(
    memory: Memory,
    hint: Annotated[str, typer.Argument(help="Words from a task, or from another project's path.")] = "",
    limit: Limit = 5,
    close: Annotated[str, typer.Option(metavar="WORDS", help=_CLOSE)] = "",
) -> handoffs.Continuation:
    """Show the open tasks and other earlier work, checked against git."""
    if close:
        say(f"Closed: {handoffs.close_task(memory, close).objective}", error=True)
    return handoffs.continue_work(memory, project_hint=hint, limit=limit)


def _show_audit(events: list[audit.Logged]) -> None:
    rows = (
        (e.id[:8], minute(e.at), e.type.removeprefix("memory."), e.actor, e.path or "", e.detail or "")
        for e in events
    )
    table(("event", "at (UTC)", "what", "by", "path", "detail"), rows, "Nothing has happened yet.")


@command("audit", _show_audit, lambda events: {"events": wire.plain(events)})
def show_audit(memory: Memory, limit: Limit = 30) -> list[audit.Logged]:
    """Show the audit trail, newest first."""
    return audit.audit(memory, limit)


@command("rollback", show_outcome)
def rollback(
    memory: Memory, event: Annotated[str, typer.Argument(help="An event's id, from `audit`.")]
) -> Outcome:
    """Undo one automatic write or journal entry."""
    return audit.rollback(memory, event)


@command("purge", show_outcome)
def purge(memory: Memory, ref: Ref, yes: Yes = False) -> Outcome:
    """Erase a note for good, with the copies in the archive, the index and past turns."""
    named = purging.to_purge(memory, reference(ref))
    notes = [summary_of(memory, note) for note in named]
    if not (yes or confirmed(printable("".join(f"{note.snippet}\n" for note in notes) + "Erase for good?"))):
        return Outcome("needs-confirm", notes[0].path)
    return purging.purge(memory, named)


class _Written(NamedTuple):
    digest: Digest
    file: str


@command(
    "organize",
    lambda written: say(f"{written.digest.summary}\n{written.file}"),
    lambda written: wire.digest(written.digest) | {"digest": written.file},
)
def organize(
    memory: Memory,
    scope: Annotated[str, typer.Option(help="project, private, all, or a folder under scopes/.")] = "project",
    since: Annotated[str, typer.Option(help="24h, 7d, 2w or a date.")] = "",
) -> _Written:
    """Write a cited digest of decisions, open items and repeats."""
    digest = digests.organize(memory, scope, since)
    return _Written(digest, str(memory.layout.base / digests.export_vault(memory, digest.id).path))


def _show_import(result: importing.Imported) -> None:
    if items := [item for item in result.items if result.preview or item.status not in ("new", "duplicate")]:
        rows = ((item.status, item.origin, item.reason or item.title) for item in items)
        table(("status", "from", "note"), rows)
    counts = ", ".join(f"{count} {state}" for state, count in result.counts.items()) or "no notes found"
    say(f"Preview: {counts}. Repeat with --yes to import." if result.preview else f"Imported: {counts}.")


@command("import", _show_import)
def import_notes(
    memory: Memory,
    source: Annotated[Path, typer.Argument(help=_SOURCE)],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Import; without this, only preview.")] = False,
) -> importing.Imported:
    """Import notes, as unverified. Shows a preview unless --yes is given."""
    progress = ProgressBar("Importing", least=100)
    return importing.import_notes(memory, source, preview=not yes, progress=progress)


@command("export", lambda done: say(f"Wrote {done.notes} notes to {done.folder}"))
def export(
    memory: Memory,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    user: Annotated[bool, typer.Option("--user", help="Add the notes kept for every project.")] = False,
) -> exporting.Exported:
    """Write this project's live notes as a plain Markdown vault."""
    return exporting.export_notes(memory, folder, ProgressBar("Exporting", least=1000), with_user=user)

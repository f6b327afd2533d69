"""Commands about the store as a whole. Each imports what it needs, so that `search` starts quickly."""

from pathlib import Path
from typing import Annotated

import typer

from ...api import finding
from ...api.memory import Memory, Result
from ...text import printable
from ..terminal import ProgressBar, say, table
from .app import Limit, Ref, Yes, command, confirmed, reference, show_outcome


def _show_status(result: Result) -> None:
    from ...api import health

    table(("", ""), health.summary(result))


@command("status", _show_status)
def status(memory: Memory) -> Result:
    """Show where memory is, and when each hook last ran."""
    from ...api import health

    return health.status(memory)


def _show_spaces(result: Result) -> None:
    rows = (("*" if s["current"] else "", s["space"], s["files"], s["path"]) for s in result["spaces"])
    table(("", "space", "files", "folder"), rows)


@command("spaces", _show_spaces)
def spaces(memory: Memory) -> Result:
    """List every project's memory."""
    from ...api import health

    return health.spaces(memory)


@command(
    "reindex",
    lambda result: say(f"Indexed {result['notes']} notes; {len(result['problems'])} files have a problem."),
)
def reindex(memory: Memory) -> Result:
    """Rebuild the index from the files."""
    from ...api import health

    return health.reindex(memory)


@command(
    "check",
    lambda checks: table(("check", "ok", "detail", "remedy"), (c.values() for c in checks)),
    hidden=True,
)
def check(memory: Memory) -> list[Result]:
    """The store's share of `doctor`."""
    from ...api import health

    return health.check(memory)


def _show_packet(packet: Result) -> None:
    for found in packet["candidates"]:
        verdict, story = found["verdict"], found["narrative"]
        say(f"{verdict['state']}: {verdict['reason']}\n{found['tool']}, {story['capturedAt']}, unverified:")
        say("".join(f"  {line}\n" for line in story["text"].split("\n")))
    if not packet["candidates"]:
        say("There is no saved work to pick up.", error=True)


@command("continue", _show_packet)
def continue_work(
    memory: Memory,
    hint: Annotated[str, typer.Argument(help="Words from another project's path or work.")] = "",
    limit: Limit = 5,
) -> Result:
    """Show earlier work to pick up, checked against git."""
    from ...api import resuming

    return resuming.continue_work(memory, project_hint=hint, limit=limit)


def _show_audit(result: Result) -> None:
    rows = (
        (
            e["id"][:8],
            e["at"][:16].replace("T", " "),
            e["type"].removeprefix("memory."),
            e["actor"],
            e.get("path", ""),
            e.get("detail", ""),
        )
        for e in result["events"]
    )
    table(("event", "at (UTC)", "what", "by", "path", "detail"), rows, "Nothing has happened yet.")


@command("audit", _show_audit)
def audit(memory: Memory, limit: Limit = 30) -> Result:
    """Show the audit trail, newest first."""
    from ...api import history

    return history.audit(memory, limit)


@command("rollback", show_outcome)
def rollback(
    memory: Memory, event: Annotated[str, typer.Argument(help="An event's id, from `audit`.")]
) -> Result:
    """Undo one automatic write or journal entry."""
    from ...api import history

    return history.rollback(memory, event)


@command("purge", show_outcome)
def purge(memory: Memory, ref: Ref, yes: Yes = False) -> Result:
    """Erase a note for good, from history and the index too."""
    from ...api import history

    notes = finding.show(memory, reference(ref))["notes"]
    question = "".join(f"{note['snippet']}\n" for note in notes) + "Erase for good?"
    if not (yes or confirmed(printable(question))):
        return {"status": "needs-confirm", "path": notes[0]["path"]}
    return history.purge(memory, reference(ref))


@command("organize", lambda draft: say(f"{draft['current_state_summary']['text']}\n{draft['digest']}"))
def organize(
    memory: Memory,
    scope: Annotated[str, typer.Option(help="project, private, all, or a folder under scopes/.")] = "project",
    since: Annotated[str, typer.Option(help="24h, 7d, 2w or a date.")] = "",
) -> Result:
    """Write a cited digest of decisions, open items and repeats."""
    from ...api import gardening

    draft = gardening.organize(memory, scope, since)
    return draft | {
        "digest": str(memory.layout.base / gardening.export_vault(memory, draft["draft_id"])["path"])
    }


def _show_import(result: Result) -> None:
    items = [
        item for item in result["items"] if result["preview"] or item["status"] in ("refused", "flagged")
    ]
    if items:
        table(
            ("status", "from", "note"),
            ((i["status"], i["origin"], i.get("reason") or i["title"]) for i in items),
        )
    counts = ", ".join(f"{count} {status}" for status, count in result["counts"].items()) or "no notes found"
    say(f"Preview: {counts}. Repeat with --yes to import." if result["preview"] else f"Imported: {counts}.")


@command("import", _show_import)
def import_notes(
    memory: Memory,
    source: Annotated[
        Path, typer.Argument(help="A Markdown file, folder or vault, or server-memory's JSONL.")
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Import; without this, only preview.")] = False,
) -> Result:
    """Import notes, as unverified. Shows a preview unless --yes is given."""
    from ...api import transfer

    return transfer.import_notes(
        memory, source, preview=not yes, progress=ProgressBar("Importing", least=100)
    )


@command("export", lambda result: say(f"Wrote {result['notes']} notes to {result['folder']}"))
def export(memory: Memory, folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> Result:
    """Write the live notes as a plain Markdown vault."""
    from ...api import transfer

    return transfer.export_notes(memory, folder, ProgressBar("Exporting", least=1000))

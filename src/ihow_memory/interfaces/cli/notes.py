"""Commands that save, find and retire notes."""

import sys
from typing import Annotated

import typer

from ...api import finding, forgetting, journaling, saving
from ...api.memory import Memory, Result
from ...limits import NOTE_CHARS
from ..terminal import say, table
from .app import Limit, Ref, Yes, command, confirmed, reference, show_notes, show_outcome

Text = Annotated[list[str], typer.Argument(help="The text; - reads standard input.")]
Title = Annotated[str, typer.Option(help="A heading for it.")]
Needle = Annotated[list[str], typer.Argument(help="The note's id or path, or words from it.")]


def _text(words: list[str]) -> str:
    return sys.stdin.read(NOTE_CHARS + 1) if words == ["-"] else " ".join(words)


def _show_saved(result: Result) -> None:
    verb = "already saved as" if result.get("duplicate") else "saved as"
    say(f"{verb} {result['candidateId'][:8]}{', pinned' if result.get('pinned') else ''}: {result['path']}")
    if "superseded" in result:
        show_outcome(result["superseded"])
    if "similar" in result:
        say("Close to these; --supersedes ID replaces one:")
        show_notes(result["similar"], "")


@command("add", _show_saved)
def add(
    memory: Memory,
    text: Text,
    title: Title = "",
    keywords: Annotated[str, typer.Option(help="More words to find it by.")] = "",
    supersedes: Annotated[str, typer.Option(help="The id or path of a note that this replaces.")] = "",
    pin: Annotated[bool, typer.Option("--pin", help="Open every session with it.")] = False,
    user: Annotated[bool, typer.Option("--user", help="Keep it for every project.")] = False,
) -> Result:
    """Save a note. It counts as reviewed."""
    return saving.write_candidate(
        *(memory, _text(text), title, keywords, reference(supersedes)),
        yes=True,
        pin=pin,
        scope="user" if user else "project",
    )


@command("journal", show_outcome)
def journal(memory: Memory, text: Text, title: Title = "") -> Result:
    """Add a journal entry: searchable, never recalled."""
    return journaling.journal(memory, _text(text), title)


@command("search", lambda result: show_notes(result["results"], "No note matches."))
def search(
    memory: Memory,
    query: Annotated[list[str], typer.Argument(help="Words to look for.")],
    limit: Limit = 10,
    flagged: Annotated[bool, typer.Option("--flagged", help="Include flagged notes.")] = False,
) -> Result:
    """Search this project's memory."""
    return finding.search_notes(memory, " ".join(query), limit, flagged)


@command("read", lambda result: say(result["content"]))
def read(memory: Memory, ref: Ref) -> Result:
    """Print a note's file."""
    return finding.read(memory, reference(ref), "full")


def show_listing(result: Result) -> None:
    show_notes(result["notes"], "There are none.")
    if result["total"] > len(result["notes"]):
        say(f"{len(result['notes'])} of {result['total']}; --limit shows more.", error=True)


@command("list", show_listing)
def list_notes(
    memory: Memory,
    view: Annotated[finding.View, typer.Argument(help="Which notes.")] = "live",
    limit: Limit = 50,
) -> Result:
    """List notes, newest first."""
    return finding.list_notes(memory, view, limit)


def _show_recall(result: Result) -> None:
    if result["text"]:
        say(result["text"] + "\n")
    table(
        ("id", "why"),
        ((note["id"][1:], note["why"]) for note in result["notes"]),
        "Nothing would be recalled.",
    )


@command("recall", _show_recall)
def recall(memory: Memory, prompt: Text) -> Result:
    """Show what a prompt would be given, and why."""
    return finding.recall_for(memory, _text(prompt))


@command("forget", show_outcome)
def forget(
    memory: Memory,
    needle: Needle,
    yes: Yes = False,
    reason: Annotated[str, typer.Option(help="For the audit trail.")] = "",
) -> Result:
    """Hide a note from search and recall. Its file stays."""
    result = forgetting.forget(memory, reference(" ".join(needle)), yes, reason)
    if result["status"] == "needs-confirm" and sys.stdin.isatty():
        show_notes(finding.show(memory, result["path"])["notes"], "")
        if confirmed("Forget it?"):
            return forgetting.forget(memory, result["path"], True, reason)
    return result


@command("remember", show_outcome)
def remember(memory: Memory, needle: Needle) -> Result:
    """Restore a forgotten note."""
    return forgetting.remember(memory, reference(" ".join(needle)))

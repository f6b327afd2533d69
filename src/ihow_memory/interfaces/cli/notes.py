"""Commands that save and retire notes, and the preview of recall."""

import sys
from typing import Annotated

import typer

from ...api import forgetting, journal, prompts, saving
from ...api.memory import Memory, reference
from ...api.results import Outcome, summary_of
from ...limits import NOTE_CHARS
from ...model import Scope
from .. import wire
from .app import Yes, command, confirmed, show_notes, show_outcome
from .terminal import say, table

Text = Annotated[list[str], typer.Argument(help="The text; - reads standard input.")]
Title = Annotated[str, typer.Option(help="A heading for it.")]
Needle = Annotated[list[str], typer.Argument(help="The note's id or path, or words from it.")]


def text_of(words: list[str]) -> str:
    return sys.stdin.read(NOTE_CHARS + 1) if words == ["-"] else " ".join(words)


def _show_saved(saved: saving.Saved) -> None:
    verb = "saved" if saved.event_id else "already saved"
    say(f"{verb} as {saved.key[:8]}{', pinned' * saved.is_pinned}: “{saved.opening}”")
    if saved.superseded:
        show_outcome(saved.superseded)
    if saved.similar:
        say("Close to these; --supersedes ID replaces one:")
        show_notes(saved.similar)


@command("add", _show_saved, wire.saved)
def add(
    memory: Memory,
    text: Text,
    title: Title = "",
    keywords: Annotated[str, typer.Option(help="More words to find it by.")] = "",
    supersedes: Annotated[str, typer.Option(help="The id or path of a note that this replaces.")] = "",
    pin: Annotated[bool, typer.Option("--pin", help="Open every session with it.")] = False,
    user: Annotated[bool, typer.Option("--user", help="Keep it for every project.")] = False,
) -> saving.Saved:
    """Save a note. It counts as reviewed."""
    scope: Scope = "user" if user else "project"
    replaced = reference(supersedes)
    return saving.save(memory, text_of(text), title, keywords, replaced, yes=True, pin=pin, scope=scope)


@command("journal", lambda entry: say(f"journaled {entry.path}"))
def add_to_journal(memory: Memory, text: Text, title: Title = "") -> journal.Journaled:
    """Add a journal entry: searchable, never recalled."""
    return journal.journal(memory, text_of(text), title)


def _show_recall(result: prompts.Recalled) -> None:
    if result.text:
        say(result.text + "\n")
    rows = ((each.note.id[1:], each.why) for each in result.notes)
    table(("id", "why"), rows, "Nothing would be recalled.")


@command("recall", _show_recall, wire.recalled)
def recall(memory: Memory, prompt: Text) -> prompts.Recalled:
    """Show what a prompt would be given, and why."""
    return prompts.recall_for(memory, text_of(prompt))


@command("forget", show_outcome, wire.outcome)
def forget(
    memory: Memory,
    needle: Needle,
    yes: Yes = False,
    reason: Annotated[str, typer.Option(help="For the audit trail.")] = "",
) -> Outcome:
    """Hide a note from search and recall. Its file stays."""
    result = forgetting.forget(memory, reference(" ".join(needle)), yes, reason)
    if result.status == "needs-confirm" and result.path and sys.stdin.isatty():
        show_notes([summary_of(memory, note) for note in memory.notes(result.path)])
        if confirmed("Forget it?"):
            return forgetting.forget(memory, result.path, True, reason)
    return result


@command("remember", show_outcome, wire.outcome)
def remember(memory: Memory, needle: Needle) -> Outcome:
    """Restore a forgotten note."""
    return forgetting.remember(memory, reference(" ".join(needle)))

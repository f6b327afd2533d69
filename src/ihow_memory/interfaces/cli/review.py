"""Commands with which a person decides what is trusted."""

import sys

import typer

from ...api import finding, forgetting, reviewing
from ...api.memory import Memory, Result
from ...product import COMMAND
from ..terminal import say
from .app import Limit, Ref, command, reference, show_outcome
from .notes import show_listing


@command("pin", show_outcome)
def pin(memory: Memory, ref: Ref) -> Result:
    """Open every session with this note."""
    return reviewing.pin(memory, reference(ref))


@command("unpin", show_outcome)
def unpin(memory: Memory, ref: Ref) -> Result:
    """Make a pinned note an ordinary one."""
    return reviewing.unpin(memory, reference(ref))


@command("promote", show_outcome)
def promote(memory: Memory, ref: Ref) -> Result:
    """Approve a candidate, or a flagged or unverified note."""
    return reviewing.release(memory, reference(ref))


def _show_review(result: Result) -> None:
    show_listing(result)
    if result["notes"]:
        say(f"`{COMMAND} promote ID` approves one, and `{COMMAND} forget ID` rejects it.", error=True)


@command("review", _show_review)
def review(memory: Memory, limit: Limit = 50) -> Result:
    """Go through what waits for you: flagged notes, candidates, and pinned notes that changed."""
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and "--json" not in sys.argv
    for note in finding.list_notes(memory, "review", limit)["notes"] if is_interactive else ():
        body = finding.show(memory, note["path"])["notes"][0]["body"]
        say(
            f"\n{note['id'][1:]}  {note['waiting']}  {note['date']}  by {note['actor']}\n"
            f"{note['title']}\n{body}\n"
        )
        choice = typer.prompt("[a]pprove, [r]eject, [s]kip or [q]uit", default="s").strip().lower()[:1]
        if choice == "q":
            break
        if choice == "a":
            show_outcome(reviewing.release(memory, note["path"]))
        elif choice == "r":
            show_outcome(forgetting.forget(memory, note["path"], yes=True, reason="rejected in review"))
    return finding.list_notes(memory, "review", limit)

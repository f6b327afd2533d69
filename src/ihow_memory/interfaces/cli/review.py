"""Commands with which a person decides what is trusted."""

import sys

import typer

from ... import COMMAND
from ...api import forgetting, notes, review
from ...api.memory import Memory, reference
from ...api.results import Outcome
from ...errors import Refusal
from .. import wire
from ..review_text import review_lines
from .app import Limit, Ref, command, show_outcome
from .finding import show_listing
from .terminal import say


@command("pin", show_outcome, wire.outcome)
def pin(memory: Memory, ref: Ref) -> Outcome:
    """Open every session with this note."""
    return review.pin(memory, reference(ref))


@command("unpin", show_outcome, wire.outcome)
def unpin(memory: Memory, ref: Ref) -> Outcome:
    """Make a pinned note an ordinary one."""
    return review.unpin(memory, reference(ref))


@command("promote", show_outcome, wire.outcome)
def approve(memory: Memory, ref: Ref) -> Outcome:
    """Approve a candidate, or a flagged or unverified note."""
    return review.approve(memory, reference(ref))


def _show_waiting(listing: notes.Listing) -> None:
    show_listing(listing)
    if listing.notes:
        say(f"`{COMMAND} promote ID` approves one, and `{COMMAND} forget ID` rejects it.", error=True)


@command("review", _show_waiting)
def go_through(memory: Memory, limit: Limit = 50) -> notes.Listing:
    """Go through what waits for you: flagged notes, candidates, and pinned notes that changed."""
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and "--json" not in sys.argv
    for note in notes.list_notes(memory, "review", limit).notes if is_interactive else ():
        try:
            shown = review.review_of(memory, note.path)
            if not shown.note.waiting:  # approved together with an earlier one
                continue
            say("\n".join([f"\n{note.id[1:]}  {shown.note.waiting}  {note.date}", *review_lines(shown), ""]))
            choice = typer.prompt("[a]pprove, [r]eject, [s]kip or [q]uit", default="s").strip().lower()[:1]
            if choice == "q":
                break
            if choice == "a":
                show_outcome(review.approve(memory, note.path, shown.digest))
            elif choice == "r":
                show_outcome(forgetting.forget(memory, note.path, yes=True, reason="rejected in review"))
        except Refusal as refusal:
            say(str(refusal), error=True)
    return notes.list_notes(memory, "review", limit)

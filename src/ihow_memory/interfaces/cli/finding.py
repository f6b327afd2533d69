"""Commands that find and show notes."""

from typing import Annotated

import typer

from ...api import notes
from ...api.memory import Memory, reference
from .. import wire
from .app import Limit, Ref, command, quote, show_notes
from .terminal import say


@command("search", lambda hits: show_notes([hit.note for hit in hits], "No note matches."), wire.found)
def search(
    memory: Memory,
    query: Annotated[list[str], typer.Argument(help="Words to look for.")],
    limit: Limit = 10,
    flagged: Annotated[bool, typer.Option("--flagged", help="Include flagged notes.")] = False,
) -> list[notes.SearchResult]:
    """Search this project's memory."""
    return notes.search(memory, " ".join(query), limit, flagged)


def _show_file(file: notes.FileText) -> None:
    say(file.content)
    if file.stale:
        say(f"Stale: {file.stale}.", error=True)
    if file.forgotten:
        say("This note is forgotten.", error=True)
    for each in file.versions or ():
        which = "A forgotten version" if each.forgotten else "The current version"
        say(f"{which} is {quote(each)}", error=True)


@command("read", _show_file, wire.file_text)
def read(memory: Memory, ref: Ref) -> notes.FileText:
    """Print a note's file."""
    return notes.read(memory, reference(ref), "full")


def show_listing(listing: notes.Listing) -> None:
    show_notes(listing.notes, "There are none.")
    if listing.total > len(listing.notes):
        say(f"{len(listing.notes)} of {listing.total}; --limit shows more.", error=True)


@command("list", show_listing)
def list_notes(
    memory: Memory,
    view: Annotated[notes.Listed, typer.Argument(help="Which notes.")] = "live",
    limit: Limit = 50,
) -> notes.Listing:
    """List notes, newest first."""
    return notes.list_notes(memory, view, limit)

"""Commands that give a note a new version."""

import os
import sys
from typing import Annotated, Literal

import typer

from ...api import editing, review
from ...api.memory import Memory, reference
from ...api.results import Outcome
from ...errors import Refusal
from ...store.files import decoded
from .app import Ref, command, show_outcome
from .notes import text_of
from .terminal import say

_TEXT = "The new text; - reads standard input. Without it, $VISUAL or $EDITOR opens."


@command("edit", show_outcome)
def edit(
    memory: Memory, ref: Ref, text: Annotated[list[str] | None, typer.Argument(help=_TEXT)] = None
) -> Outcome:
    """Replace a note's text. Its title, keywords, scope and pin stay."""
    if text:
        return editing.edit(memory, reference(ref), text_of(text))
    note = editing.editable(memory, reference(ref))
    seen = review.review_of(memory, memory.note_ref(note)).digest
    written = _from_editor(note.body)
    try:
        return editing.edit(memory, reference(ref), written, seen)
    except Refusal, OSError:
        say(f"This was not saved:\n\n{written.strip()}\n", error=True)
        raise


def _from_editor(text: str) -> str:
    import click  # slow to import

    if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise Refusal(
            "invalid_argument", "there is no terminal for an editor. Give the new text after the id."
        )
    try:
        return decoded(click.edit(f"{text}\n".encode(), extension=".md", require_save=False) or b"")
    except click.ClickException as error:
        raise Refusal("editor_failed", f"{error.message}. The note is unchanged.") from None


@command("move", show_outcome)
def move(
    memory: Memory,
    ref: Ref,
    to: Annotated[Literal["user", "project"], typer.Argument(help="user: every project. project: this one.")],
) -> Outcome:
    """Keep a note for every project, or for this one alone."""
    return editing.move(memory, reference(ref), to)

"""Commands that carry memory further: to other checkouts, teammates and machines."""

from typing import Annotated

import typer

from ... import COMMAND
from ...api import linking, sharing, syncing
from ...api.memory import Memory, reference
from .app import Ref, command
from .terminal import say


def _show_links(links: linking.Links) -> None:
    lines = [f"Shared with {each.in_words()}" for each in links.joined] or [
        "This memory is this checkout's alone."
    ]
    say("\n".join([*lines, *(f"Kept apart: {each.in_words()}" for each in links.unsure)]))


@command("link", _show_links)
def link(
    memory: Memory,
    target: Annotated[str, typer.Argument(help="A space, or another project's folder.")] = "",
    part: Annotated[
        bool, typer.Option("--part", help="Part it, or else this checkout, from the rest.")
    ] = False,
) -> linking.Links:
    """Show, join or part the checkouts that share this memory."""
    if part:
        return linking.part(memory, target)
    return linking.link(memory, target) if target else linking.links(memory)


@command("share", lambda shared: say(f"{shared.status} {shared.path}\n{shared.hint}"))
def share(memory: Memory, ref: Ref) -> sharing.Shared:
    """Copy a note into the repository, for your team."""
    return sharing.share(memory, reference(ref))


def _show_sync(result: syncing.Synced) -> None:
    say(f"Synced with {result.remote}: {result.received} files received, {result.sent} sent.")
    for path in result.to_review:
        say(f"Edited on two machines: {path}. `{COMMAND} review`, in that project, lets you choose.")
    for file in result.held:
        say(f"Not sent: {file.path}: {file.problem}", error=True)
    if result.hint:
        say(result.hint, error=True)


@command("sync", _show_sync)
def sync(
    memory: Memory,
    remote: Annotated[str, typer.Option(metavar="URL", help="Once: a private git repository of yours.")] = "",
) -> syncing.Synced:
    """Exchange all of your memory with your other machines, through git."""
    return syncing.sync(memory, remote)

"""The command that opens the console."""

from typing import Annotated

import typer

from ...api.memory import Memory
from .app import command


@command("console", None, watch=True)
def console(
    memory: Memory,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Search, review and correct memory in a web page on this machine."""
    from ..console import server

    server.serve(memory, port, opens_browser=not no_open)

"""Commands that keep running, and the contract that describes the server."""

import json
from typing import Annotated

import typer

from ... import __version__
from ...api.memory import Memory
from .app import app, command


@command("serve", None, watch=True)
def serve(memory: Memory, host: Annotated[bool, typer.Option("--host", hidden=True)] = False) -> None:
    """Run the MCP server on stdio, for any MCP client."""
    from .. import server

    server.serve(memory.stores, hosted=host)


@app.command(hidden=True)
def contract() -> None:
    """Print the tools, host calls and commands as JSON."""
    from ..tools import HOST_CALLS, TOOLS, definitions

    commands = {info.name: info.help for info in app.registered_commands if not info.hidden}
    described = {"core": __version__, "tools": definitions(TOOLS), "hostCalls": definitions(HOST_CALLS)}
    print(json.dumps(described | {"commands": commands}, indent=2))

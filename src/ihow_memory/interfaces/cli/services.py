"""Commands that keep running, the semantic switch, and the contract that describes the server."""

import json
from typing import Annotated, Literal

import typer
from pydantic import BaseModel

from ... import __version__
from ...api import semantic
from ...api.memory import Memory
from ...errors import Refusal
from ...search.semantic import start_serving
from ...settings import LOCATIONS, Settings
from .. import wire
from ..calls import definitions, tool_definitions
from .app import COMMANDS, application, command
from .terminal import ProgressBar, say

_CLIENT = "Suit this client: its hooks, or its names for tools."
_MODEL = "For enable: a Hugging Face model, or a folder."


@command("console", None, watch=True)
def console(
    memory: Memory,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes a free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Search, review and correct memory in a web page on this machine."""
    from ..console import server

    server.serve(memory, port, opens_browser=not no_open)


@command("serve", None, watch=True)
def serve(
    memory: Memory,
    client: Annotated[Literal["claude-code", "codex", "cursor"] | None, typer.Option(help=_CLIENT)] = None,
    host: Annotated[bool, typer.Option("--host", hidden=True)] = False,
) -> None:
    """Run the MCP server on stdio, for any MCP client."""
    start_serving(memory.settings)
    # `mcp` defines hundreds of models and we use a few. Building each on first use saves a tenth of a start.
    BaseModel.model_config["defer_build"] = True
    from ..mcp import server

    server.serve(memory.stores, "dsh" if host else client or "")


def _show_semantic(result: semantic.SemanticStatus) -> None:
    say(f"Search is {result.detail}.")
    if result.remedy:
        say(f"To mend it: {result.remedy}", error=True)
        raise typer.Exit(1)


@command("semantic", _show_semantic, lambda result: {"model": None} | wire.plain(result))
def switch_semantic(
    memory: Memory,
    action: Annotated[Literal["enable", "disable", "status"], typer.Argument()] = "status",
    model: Annotated[str, typer.Option(metavar="NAME_OR_FOLDER", help=_MODEL)] = "",
) -> semantic.SemanticStatus:
    """Find notes by meaning, across languages. `enable` downloads a model."""
    if action == "enable":
        return semantic.enable(memory, model, ProgressBar("Embedding", least=100))
    if model:
        raise Refusal("invalid_argument", "--model goes with `semantic enable`.")
    return semantic.disable(memory) if action == "disable" else semantic.status(memory)


@command("contract", None, hidden=True)
def contract(_: Memory) -> None:
    """Print the tools, host calls, settings and commands as JSON."""
    from ..hosts import ADAPTERS
    from ..hosts.dsh import DSH, HOST_CALLS
    from ..mcp.tools import TOOLS, instructions

    application()  # loads every command
    commands = {name: run.__doc__ for name, (run, hidden) in COMMANDS.items() if not hidden}
    settings = [{"field": name, "flag": at.flag, "variables": at.variables} for name, at in LOCATIONS.items()]
    described = {
        "core": __version__,
        "tools": tool_definitions(TOOLS),
        "hostCalls": definitions(HOST_CALLS),
        "instructions": instructions(DSH, has_hooks=True),
        "hooks": {name: adapter.configuration() for name, adapter in ADAPTERS.items()},
        "switches": [
            f"IHOW_{name.upper()}"
            for name, field in Settings.model_fields.items()
            if not field.validation_alias
        ],
        "settings": settings,
        "commands": commands,
    }
    print(json.dumps(described, indent=2))

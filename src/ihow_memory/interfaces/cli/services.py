"""Commands that keep running, the semantic switch, and the contract that describes the server."""

import json
from typing import Annotated, Literal

import typer

from ... import __version__
from ...api.memory import Memory, Result
from ...errors import Refusal
from ...retrieval.semantic import start_serving
from ..terminal import ProgressBar, say
from .app import app, command


@command("serve", None, watch=True)
def serve(memory: Memory, host: Annotated[bool, typer.Option("--host", hidden=True)] = False) -> None:
    """Run the MCP server on stdio, for any MCP client."""
    start_serving(memory.settings)
    from .. import server

    server.serve(memory.stores, hosted=host)


def _show_semantic(result: Result) -> None:
    say(f"Search is {result['detail']}.")
    if "remedy" in result:
        say(f"To mend it: {result['remedy']}", error=True)
        raise typer.Exit(1)


@command("semantic", _show_semantic)
def semantic(
    memory: Memory,
    action: Annotated[Literal["enable", "disable", "status"], typer.Argument()] = "status",
    model: Annotated[
        str, typer.Option(metavar="NAME_OR_FOLDER", help="For enable: a Hugging Face model, or a folder.")
    ] = "",
) -> Result:
    """Find notes by meaning, across languages. `enable` downloads a model."""
    from ...api import semantic

    if action == "enable":
        return semantic.enable(memory, model, ProgressBar("Embedding", least=100))
    if model:
        raise Refusal("invalid_argument", "--model goes with `semantic enable`.")
    return semantic.disable(memory) if action == "disable" else semantic.status(memory)


@app.command(hidden=True)
def contract() -> None:
    """Print the tools, host calls and commands as JSON."""
    from ..tools import HOST_CALLS, TOOLS, definitions

    commands = {info.name: info.help for info in app.registered_commands if not info.hidden}
    described = {"core": __version__, "tools": definitions(TOOLS), "hostCalls": definitions(HOST_CALLS)}
    print(json.dumps(described | {"commands": commands}, indent=2))

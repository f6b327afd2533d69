"""Describe and run the commands of whichever Core and plugin are on PYTHONPATH.

release/shapes.py starts this file as a JSON-RPC server, so it imports nothing from release/.
"""

import gc
import json
import os
import sys
import tempfile
from typing import Any

from pydantic import TypeAdapter
from typer.main import get_command

from dsh_ihow_memory.cli import app as plugin_app
from ihow_memory.interfaces.cli.app import application

CORE: Any = get_command(application())
PLUGIN: Any = get_command(plugin_app)


def options() -> dict[str, Any]:
    commands = {"dsh-ihow-memory": PLUGIN, **PLUGIN.commands, **CORE.commands}
    return {name: _inputs(command) for name, command in commands.items()}


def _inputs(command: Any) -> dict[str, Any]:
    """As a JSON schema, so that the rules for a tool's arguments also class a command's."""
    properties: dict[str, Any] = {}
    required: list[str] = []
    positional = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        # An argument's name is never typed: only its place matters.
        names = [f"#{positional.index(each) + 1}"] if each in positional else each.opts + each.secondary_opts
        properties |= dict.fromkeys(names, _value(each))
        required += names if each.required else []
    return {"properties": properties, "required": sorted(required)}


def _value(parameter: Any) -> dict[str, Any]:
    schema = TypeAdapter(parameter.type_descriptor.annotation).json_schema()
    schema = schema.get("anyOf", [schema])[0]
    facts = {key: schema.get(key) for key in ("type", "enum")}
    facts |= {"minimum": parameter.min, "maximum": parameter.max}
    facts |= {"default": parameter.default or None, "variable": parameter.envvar}
    return {key: value for key, value in facts.items() if value is not None}


def run(argv: list[str], cwd: str) -> dict[str, Any]:
    """Run a Core command in a forked process: as isolated as a new one, without the time for imports."""
    with tempfile.TemporaryFile() as output:
        if not (child := os.fork()):
            os.chdir(cwd)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(output.fileno(), 1)
            sys.argv[1:] = argv
            sys.exit(CORE.main(argv))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        return {"status": status, "output": output.read().decode()}


if __name__ == "__main__":
    gc.freeze()  # so that a child does not go through every imported object as it exits
    for request in map(json.loads, sys.stdin):
        result = options() if request["method"] == "options" else run(**request["params"])
        print(json.dumps({"id": request["id"], "result": result}), flush=True)

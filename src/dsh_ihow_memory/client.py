"""Talk to the vendored Core from the plugin's own commands, always through the launcher."""

import asyncio
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from dsh_ihow_memory import contract, launcher
from dsh_ihow_memory.launcher import NAME, SetupError

Call = tuple[str, dict[str, Any]]


def _last_line(stderr: str) -> str:
    return stderr.strip().rpartition("\n")[2].removeprefix(f"{NAME}: ") or "it gave no reason"


def ask(command: str, env: dict[str, str]) -> Any:
    """The JSON result of a Core command, run in the current folder."""
    argv = launcher.command(command, "--json")
    env = os.environ | env
    result = subprocess.run(argv, env=env, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        raise SetupError(_last_line(result.stderr))
    return json.loads(result.stdout)


def call_tools(scratch: Path, calls: list[Call]) -> list[Any]:
    """Start a new MCP server on a store under `scratch`, and return the result of each call."""
    from mcp import Client, StdioServerParameters, stdio_client

    store = contract.flags(home=scratch / "memory", stateRoot=scratch / "state", workspace=scratch)
    program, *args = launcher.command("serve", *store)
    # Drop the user's memory settings, which could point this server at their real notes.
    env = {name: value for name, value in launcher.environment("serve").items() if "MEMORY" not in name}
    env = {name: value for name, value in env.items() if not name.startswith("IHOW_")}
    server = StdioServerParameters(command=program, args=args, env=env)

    async def session(errors: Any) -> list[Any]:
        async with Client(stdio_client(server, errors), read_timeout_seconds=60) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            results = asyncio.run(session(errors))
        except Exception:  # the server's stderr explains the failure better than the client's exception
            errors.seek(0)
            raise SetupError(f"the MCP server did not answer: {_last_line(errors.read())}") from None
    texts = [result.content[0].text for result in results]
    return [parse_result(tool, text) for (tool, _), text in zip(calls, texts, strict=True)]


def parse_result(tool: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise SetupError(f"{tool} failed: {text}") from None

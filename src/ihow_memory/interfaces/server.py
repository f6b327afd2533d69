"""The MCP server on stdio. Only `serve` imports this, since importing `mcp` is slow."""

import gc
import logging
import math
import os
import sys
from typing import Any, NoReturn

import anyio
import mcp.types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from .. import __version__
from ..api.lifecycle import start_sweep
from ..api.memory import Memory, Result, Stores
from ..continuity import activation
from ..errors import Refusal
from ..product import RUNTIME
from ..text import clip, to_json
from .calls import explain
from .tools import HOST_CALLS, TOOLS, definitions

CALLER_KEY = "ihow-memory/caller"
# Parts of the shared contract that only repeat the rest. A host's model is spared them.
_REDUNDANT = frozenset({"citation", "score", "source", "appendContent", "quote", "claim_kind", "sha256"})


def serve(stores: Stores, *, hosted: bool) -> NoReturn:
    calls = TOOLS | HOST_CALLS if hosted else TOOLS
    # No limit, so that calls waiting on one workspace's lock never queue another's.
    threads = anyio.CapacityLimiter(math.inf)

    def caller(meta: dict[str, Any]) -> Memory:
        if not hosted:  # from any other client, _meta may be the model's own words
            return stores.memory()
        given = meta.get(CALLER_KEY) or {}
        session, typed = str(given.get("session", "")), str(given.get("typed", ""))
        return stores.memory(given.get("workspace"), actor=RUNTIME, session=session, typed=typed)

    def answer(name: str, arguments: dict[str, Any], meta: dict[str, Any]) -> mcp.types.CallToolResult:
        try:
            if name not in calls:
                raise Refusal(
                    "unknown_tool", f"there is no {clip(name, 60)}. The tools are {', '.join(TOOLS)}."
                )
            memory = caller(meta)
            is_hook = name in HOST_CALLS and name != "host.command"
            result = _hook(name, memory, arguments) if is_hook else calls[name](memory, arguments)
            text = to_json(_without_redundancy(result) if hosted else result)
            return mcp.types.CallToolResult(content=[_text(text)], structured_content=result)
        except Exception as error:
            if not isinstance(error, Refusal | OSError):
                logging.getLogger(__name__).exception("%s failed", name)
            return mcp.types.CallToolResult(content=[_text(explain(error))], is_error=True)

    async def call_tool(
        context: ServerRequestContext[Any], params: mcp.types.CallToolRequestParams
    ) -> mcp.types.CallToolResult:
        arguments, meta = params.arguments or {}, dict(context.meta or {})
        return await anyio.to_thread.run_sync(answer, params.name, arguments, meta, limiter=threads)

    async def list_tools(*_: object) -> mcp.types.ListToolsResult:
        return mcp.types.ListToolsResult.model_validate({"tools": definitions(TOOLS)})

    async def run() -> None:
        server: Server[Any] = Server(
            "ihow-memory", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    own = stores.memory()
    own.layout  # noqa: B018 - a bad setting stops the start, rather than every call
    if hosted:
        start_sweep(own)
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(0.001)  # a call should not wait long behind a thread that is indexing
    anyio.run(run)
    os._exit(0)  # every write has been answered; the watchers' threads would only delay the exit


def _hook(name: str, memory: Memory, arguments: dict[str, Any]) -> Result:
    result = None
    try:
        result = HOST_CALLS[name](memory, arguments)
        return result
    finally:
        characters = len((result or {}).get("text", ""))
        hook = name.removeprefix("host.")
        activation.record(memory.layout, hook, memory.session, failed=result is None, characters=characters)


def _text(text: str) -> mcp.types.TextContent:
    return mcp.types.TextContent(type="text", text=text)


def _without_redundancy(value: Any) -> Any:
    if isinstance(value, dict):
        is_citing = "lineStart" in value or "lines" in value  # there, `source` is the file
        kept = (key for key in value if key not in _REDUNDANT or (key == "source" and is_citing))
        return {key: _without_redundancy(value[key]) for key in kept}
    return [_without_redundancy(item) for item in value] if isinstance(value, list) else value

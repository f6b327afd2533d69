"""The MCP server on stdio. Only `serve` imports this, since importing `mcp` is slow."""

import gc
import logging
import math
import os
import sys
from typing import Any, NoReturn

import anyio
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent

from ... import __version__
from ...api.memory import Memory, Stores
from ...api.sessions import start_sweep
from ...errors import Refusal
from ...model import Caller
from ...sessions import activation
from ...text import clip, to_json
from ..calls import definitions, explain
from ..hosts.dsh import DSH, HOOKS, HOST_CALLS
from ..wire import Json, without_repeats
from .tools import TOOLS

CALLER_KEY = "ihow-memory/caller"


def serve(stores: Stores, *, hosted: bool) -> NoReturn:
    calls = TOOLS | HOST_CALLS if hosted else TOOLS
    # No limit, so that calls waiting on one workspace's lock never queue another's.
    threads = anyio.CapacityLimiter(math.inf)

    def caller(meta: Json) -> Memory:
        if not hosted:  # from any other client, _meta may be the model's own words
            return stores.memory(Caller())
        given = meta.get(CALLER_KEY) or {}
        session, typed = str(given.get("session", "")), str(given.get("typed", ""))
        return stores.memory(Caller("model", DSH, session, typed), given.get("workspace"))

    def answer(name: str, arguments: Json, meta: Json) -> CallToolResult:
        try:
            if name not in calls:
                advice = f"there is no {clip(name, 60)}. The tools are {', '.join(TOOLS)}."
                raise Refusal("unknown_tool", advice)
            memory = caller(meta)
            result = _hook(name, memory, arguments) if name in HOOKS else calls[name](memory, arguments)
            text = to_json(without_repeats(result) if hosted else result)
            return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=result)
        except Exception as error:
            if not isinstance(error, Refusal | OSError):
                logging.getLogger(__name__).exception("%s failed", name)
            return CallToolResult(content=[TextContent(type="text", text=explain(error))], is_error=True)

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        arguments, meta = params.arguments or {}, dict(context.meta or {})
        return await anyio.to_thread.run_sync(answer, params.name, arguments, meta, limiter=threads)

    async def list_tools(*_: object) -> ListToolsResult:
        return ListToolsResult.model_validate({"tools": definitions(TOOLS)})

    async def run() -> None:
        server: Server[Any] = Server(
            "ihow-memory", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    own = caller({})
    own.layout  # noqa: B018 - a bad setting stops the start, rather than every call
    if hosted:
        start_sweep(own)
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(0.001)  # a call should not wait long behind a thread that is indexing
    anyio.run(run)
    os._exit(0)  # every write has been answered; the watchers' threads would only delay the exit


def _hook(name: str, memory: Memory, arguments: Json) -> Json:
    """Run a hook, and record in the activation ledger whether it worked."""
    result = None
    try:
        result = HOOKS[name](memory, arguments)
        return result
    finally:
        characters = len((result or {}).get("text", ""))
        hook = name.removeprefix("host.")
        failed = result is None
        activation.record(memory.layout, hook, memory.caller.session, failed=failed, characters=characters)

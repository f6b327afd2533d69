"""The MCP server on stdio. Only `serve` imports this, since importing `mcp` is slow."""

import gc
import logging
import math
import os
import signal
import sys
from functools import partial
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
from ...model import Caller, Host
from ...sessions import activation
from ...store import writer
from ...text import clip, to_json
from ..calls import explain, tool_definitions
from ..hosts import ADAPTERS, hooks
from ..hosts.dsh import DSH, HOOKS, HOST_CALLS
from ..wire import Json, without_repeats
from .tools import TOOLS, instructions

CALLER_KEY = "ihow-memory/caller"
# Some clients drop a tool with a dot in its name.
_UNDOTTED = {name.replace(".", "_"): name for name in TOOLS}


class _Service:
    """`client` is dsh, a host with an adapter, cursor, or empty for any other."""

    def __init__(self, stores: Stores, client: str) -> None:
        self._stores, self._is_dsh = stores, client == DSH.name
        self._calls = TOOLS | HOST_CALLS if self._is_dsh else TOOLS
        self.adapter = ADAPTERS[client](stores) if client in ADAPTERS else None
        self.host = self.adapter.host if self.adapter else DSH if self._is_dsh else Host()
        self.host = Host(tool_prefix="memory_") if client == "cursor" else self.host

    def memory(self, arguments: Json, meta: Json) -> Memory:
        if self.adapter:
            return self.adapter.for_tool(needs_typed=bool(arguments.get("quote")))
        if not self._is_dsh:  # from any other client, _meta may be the model's own words
            return self._stores.memory(Caller(host=self.host))
        given = meta.get(CALLER_KEY) or {}
        session, typed = str(given.get("session", "")), str(given.get("typed", ""))
        return self._stores.memory(Caller("model", DSH, session, typed), given.get("workspace"))

    def answer(self, name: str, arguments: Json, meta: Json) -> CallToolResult:
        try:
            if self.adapter and name == hooks.TOOL:
                return _reply(self.adapter.answer(arguments, meta))
            if not (call := self._calls.get(name := _UNDOTTED.get(name, name))):
                advice = f"there is no {clip(name, 60)}. The tools are {', '.join(TOOLS)}."
                raise Refusal("unknown_tool", advice)
            memory = self.memory(arguments, meta)
            writer.before_first_change.set(anyio.from_thread.check_cancelled if name in TOOLS else None)
            if name in HOOKS:
                hook, run = name.removeprefix("host."), partial(call, memory, arguments)
                result = activation.recorded(memory.layout, hook, memory.caller.session, run, _text_of)
            else:
                result = call(memory, arguments)
            text = to_json(without_repeats(result) if self._is_dsh or self.adapter else result)
            # Those hosts would show the model the structured result too, or in place of the shorter text.
            return _reply(text, structured_content=None if self.adapter else result)
        except Exception as error:
            if not isinstance(error, Refusal | OSError):
                logging.getLogger(__name__).exception("%s failed", name)
            return _reply(explain(error), is_error=True)

    def end(self, *_: object) -> NoReturn:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        try:
            if self.adapter:
                self.adapter.leave("exit")
        finally:
            os._exit(0)  # every write has been answered; the watchers' threads would only delay the exit


def _text_of(result: Json) -> str:
    return str(result.get("text", ""))


def _reply(text: str, **more: Any) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=text)], **more)


def serve(stores: Stores, client: str) -> NoReturn:
    service = _Service(stores, client)
    has_hooks = service.adapter is not None or client == DSH.name
    # No limit, so that calls waiting on one workspace's lock never queue another's.
    threads = anyio.CapacityLimiter(math.inf)

    async def call_tool(context: ServerRequestContext[Any], params: CallToolRequestParams) -> CallToolResult:
        arguments, meta = params.arguments or {}, dict(context.meta or {})
        return await anyio.to_thread.run_sync(service.answer, params.name, arguments, meta, limiter=threads)

    async def list_tools(*_: object) -> ListToolsResult:
        tools = {name: TOOLS[dotted] for name, dotted in _UNDOTTED.items()} if client == "cursor" else TOOLS
        return ListToolsResult.model_validate({"tools": tool_definitions(tools)})

    async def run() -> None:
        server: Server[Any] = Server(
            "ihow-memory",
            version=__version__,
            instructions=instructions(service.host, has_hooks=has_hooks),
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    own = service.memory({}, {})
    own.layout  # noqa: B018 - a bad setting stops the start, rather than every call
    if has_hooks:
        start_sweep(own)
    for number in (signal.SIGINT, signal.SIGTERM) if service.adapter else ():
        signal.signal(number, service.end)
    gc.freeze()
    gc.enable()
    sys.setswitchinterval(0.001)  # a call should not wait long behind a thread that is indexing
    anyio.run(run)
    service.end()

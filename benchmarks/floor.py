"""A bare `mcp` server whose one tool does nothing. Its time is the floor: the least that a call can cost."""

from typing import Any

import anyio
import mcp.types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


async def nothing(*_: object) -> mcp.types.CallToolResult:
    return mcp.types.CallToolResult(content=[])


async def serve() -> None:
    server: Server[Any] = Server("floor", on_call_tool=nothing)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


anyio.run(serve)

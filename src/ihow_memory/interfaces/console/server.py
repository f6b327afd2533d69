"""The console's server. Only `console` imports this, since Starlette and uvicorn are slow to import."""

import gc
import json
import logging
import os
import re
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from typing import NoReturn

import uvicorn
from importlib_resources import files
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from ...api.memory import Memory
from ...errors import Refusal
from ..calls import Call, explain
from .projects import in_space
from .requests import CALLS

_FOLDERS = [files(__package__) / name for name in ("static", "libraries")]
_FILES = {f"/{file.name}": file for folder in _FOLDERS for file in folder.iterdir()}
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Console:
    """The token travels in a URL's fragment, then in a header. A cookie would reach every local port."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.token = memory, secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so that gets a token which works once.
        self.ticket = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive))
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        host, path = request.headers.get("host", ""), request.scope["path"]
        is_ours = request.headers.get("origin", f"http://{host}") == f"http://{host}"
        if not (is_ours and re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host)):
            return _failure(403, "forbidden: only the console's own page may call it.")
        if request.method == "GET" and (file := _FILES.get("/index.html" if path == "/" else path)):
            return Response(file.read_bytes(), media_type=_TYPES.get(file.name.rpartition(".")[2]))
        if request.method != "POST" or path not in CALLS:
            return _failure(404, "not_found: the console is at /.")
        given = request.headers.get("authorization", "").encode()
        if secrets.compare_digest(given, f"Bearer {self.ticket}".encode()):
            self.ticket = self.token
        elif not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            return _failure(401, "unauthorized: open the whole link that the console command printed.")
        space = request.query_params.get("space", "")
        response = await run_in_threadpool(self._answer, CALLS[path], space, await request.body())
        response.headers["Console-Token"] = self.token
        return response

    def _answer(self, call: Call, space: str, body: bytes) -> Response:
        arguments = None
        with suppress(ValueError, RecursionError):
            arguments = json.loads(body)
        if not isinstance(arguments, dict):
            return _failure(400, "invalid_argument: send a JSON object.")
        try:
            return JSONResponse(call(in_space(self.memory, space), arguments))
        except (Refusal, OSError, UnicodeError) as error:
            return _failure(400, explain(error))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", call.function.__name__)
            return _failure(500, explain(error))


def _failure(status: int, text: str) -> Response:
    return JSONResponse({"error": text}, status)


def serve(memory: Memory, port: int, *, opens_browser: bool) -> NoReturn:
    memory.indexes  # noqa: B018 - a bad setting stops the start, and the scan begins before the page asks
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        advice = f"{port}: {os.strerror(error.errno or 0)}. Choose another, or leave --port out."
        raise Refusal("port_unavailable", advice) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    console, address = Console(memory), f"http://127.0.0.1:{listener.getsockname()[1]}/#"
    print(f"The console is at {address}{console.token}\nPress Ctrl-C to stop it.", flush=True)
    if opens_browser:
        os.environ.pop("TERM", None)  # or, with no display, a text browser takes over the terminal
        threading.Thread(target=webbrowser.open, args=(address + console.ticket,), daemon=True).start()
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(console, lifespan="off", ws="none", log_level="error", proxy_headers=False)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    os._exit(0)  # every write has been answered; the watchers' threads would only delay the exit

"""The one MCP client of the gate, the tests and the benchmarks.

It has no thread and no event loop, which would add their own time to every call that is measured.
"""

import itertools
import json
import os
import select
import subprocess
import uuid
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

from release.commands import Failure, Json, expect

PATIENCE = 60  # seconds: DSH's own limit for a call


class RpcError(Failure):
    """A request was answered with a JSON-RPC error."""

    def __init__(self, error: Json) -> None:
        super().__init__(f"a request failed: {error}")
        self.code = error.get("code")


class ToolError(Failure):
    """A tool refused a call. The message is the tool's own text."""


class Connection:
    """A child process that speaks JSON-RPC in lines. Its stderr goes to `log`, if one is given."""

    def __init__(
        self,
        argv: Sequence[str | Path],
        cwd: Path,
        env: dict[str, str],
        log: Path | None = None,
        patience: float = PATIENCE,
        **options: Any,
    ) -> None:
        with log.open("wb") if log else nullcontext() as stderr:
            pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
            process: Any = subprocess.Popen(argv, cwd=cwd, env=env, **pipes, **options)
        self.process, self.log, self.patience = process, log, patience
        self.notifications: list[Json] = []
        self._ids, self._unread, self._output = itertools.count(1), b"", select.poll()
        self._output.register(self.process.stdout, select.POLLIN)

    def last_words(self) -> str:
        return self.log.read_text("utf-8", "replace")[-2000:] if self.log else "see its stderr"

    def read_line(self) -> bytes:
        while b"\n" not in self._unread:
            if not self._output.poll(self.patience * 1000):
                raise TimeoutError(f"the server said nothing for {self.patience} s: {self.last_words()}")
            if not (data := os.read(self.process.stdout.fileno(), 65536)):
                raise BrokenPipeError(f"the server has ended: {self.last_words()}")
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    def send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def receive(self, request_id: int | None = None) -> Any:
        """The next answer, which must be to `request_id` if that is given."""
        while "method" in (message := json.loads(self.read_line())):
            self.notifications.append(message)
        if "error" in message:
            raise RpcError(message["error"])
        expect(request_id in (None, message["id"]), "the latest request is answered next", message)
        return message["result"]

    def request(self, method: str, params: Json | None = None) -> Any:
        self.send({"id": (request_id := next(self._ids)), "method": method, "params": params or {}})
        return self.receive(request_id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.process.communicate(timeout=5)  # closes its input, which asks it to end
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Client(Connection):
    """A running MCP server. Call `handshake` first; it waits until the server has started."""

    def handshake(self, protocol: str = "2025-11-25") -> Self:
        client = {"name": "dsh-ihow-memory checks", "version": "1"}
        self.request("initialize", {"protocolVersion": protocol, "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})
        return self

    def reply(self, name: str, arguments: Json, caller: Json | None = None) -> Json:
        """A tool's whole reply. `caller` is what a host tells the Core about the session."""
        meta = {"_meta": {"ihow-memory/caller": caller}} if caller else {}
        reply: Json = self.request("tools/call", {"name": name, "arguments": arguments, **meta})
        if reply.get("isError"):
            raise ToolError(reply["content"][0]["text"])
        return reply

    def call(self, name: str, arguments: Json, caller: Json | None = None) -> Any:
        """A tool's structured result."""
        return self.reply(name, arguments, caller)["structuredContent"]


class Session:
    """One session of a host, on a Core that was started with --host."""

    def __init__(self, server: Client, workspace: str | Path, name: str | None = None) -> None:
        self.server, self.workspace, self.turn = server, Path(workspace), 0
        self.caller = {"session": str(uuid.uuid4()) if name is None else name, "workspace": str(workspace)}

    def call(self, name: str, /, **arguments: object) -> Any:
        return self.server.call(name, arguments, self.caller)

    def prompt(self, text: str, **arguments: object) -> str:
        """What the model is given before this prompt."""
        self.turn += 1
        arguments |= {"text": text, "turn": self.turn}
        return str(self.server.call("host.prompt", arguments, self.caller)["text"])

    def slash(self, line: str) -> str:
        """The answer to `/memory LINE`."""
        return str(self.server.call("host.command", {"line": line}, self.caller)["text"])

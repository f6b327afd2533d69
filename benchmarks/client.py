"""One minimal MCP client, for the product, the floor and the peers alike."""

import json
import re
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]
_CALL_SECONDS = 900


class ToolError(Exception):
    pass


def _give_up(*_: object) -> None:
    raise TimeoutError(f"a server gave no answer in {_CALL_SECONDS} s")


class Server:
    def __init__(self, argv: Sequence[str | Path], cwd: Path, env: dict[str, str]) -> None:
        signal.signal(signal.SIGALRM, _give_up)  # a reading thread would add its own latency
        with (cwd / "stderr.log").open("wb") as log:
            self.process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        self._log, self._id = cwd / "stderr.log", 0
        client = {"name": "benchmarks", "version": "1"}
        self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def _send(self, message: Json) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _ask(self, method: str, params: Json) -> Json:
        assert self.process.stdout
        self._id += 1
        signal.alarm(_CALL_SECONDS)
        self._send({"id": self._id, "method": method, "params": params})
        for line in self.process.stdout:
            if (message := json.loads(line)).get("id") == self._id and "method" not in message:
                signal.alarm(0)
                if "error" in message or message["result"].get("isError"):
                    raise ToolError(f"{params.get('name', method)}: {line[:600].decode(errors='replace')}")
                return dict(message["result"])
        raise BrokenPipeError(f"a server ended: {self._log.read_text('utf-8', 'replace')[-2000:]}")

    def call(self, name: str, arguments: Json, **more: object) -> Json:
        result = self._ask("tools/call", {"name": name, "arguments": arguments, **more})
        return result.get("structuredContent") or {}

    def _counter(self, file: str, name: str) -> int:
        return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{self.process.pid}/{file}").read_text())[0])

    @property
    def peak_mb(self) -> float:
        return self._counter("status", "VmHWM") * 1024 / 1e6

    @property
    def read_mb(self) -> float:
        return self._counter("io", "rchar") / 1e6

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Session:
    """One session of a host, calling as the DSH bundle does."""

    def __init__(self, server: Server, workspace: Path) -> None:
        self.server, self.workspace, self.turn = server, workspace, 0
        self._caller = {"session": str(uuid.uuid4()), "workspace": str(workspace)}

    def another(self) -> "Session":
        return Session(self.server, self.workspace)

    def call(self, name: str, /, **arguments: object) -> Json:
        return self.server.call(name, arguments, _meta={"ihow-memory/caller": self._caller})

    def prompt(self, text: str) -> str:
        self.turn += 1
        return str(self.call("host.prompt", text=text, turn=self.turn)["text"])

    def search(self, query: str) -> list[Json]:
        return list(self.call("memory.search", query=query, limit=5)["results"])

    def write(self, text: str) -> Json:
        saved = self.call("memory.write_candidate", text=text)
        require(saved["status"] == "promoted", f"a note was not made durable: {saved}")
        return saved

    def await_index(self, notes: int) -> None:
        wait_for(
            lambda: self.call("memory.status")["index"]["documents"] >= notes, _CALL_SECONDS, "the index"
        )


def require(holds: object, complaint: str) -> None:
    """A time is worth nothing if the call did not do its work."""
    if not holds:
        raise ToolError(complaint)


def wait_for(is_done: Callable[[], object], seconds: float, what: str, pause: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} was not ready in {seconds:g} s")
        time.sleep(pause)

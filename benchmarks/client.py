"""The shared MCP client, with what a measurement adds to it."""

import re
from collections.abc import Sequence
from pathlib import Path

from release import client
from release.commands import Json, expect, wait_for

_PATIENCE = 900  # seconds; the largest store is slow to index


class Server(client.Client):
    """A server that has finished starting: the product, a peer or the floor."""

    def __init__(self, argv: Sequence[str | Path], cwd: Path, env: dict[str, str]) -> None:
        super().__init__(argv, cwd, env, cwd / "stderr.log", _PATIENCE)
        self.handshake("2025-06-18")

    def _counter(self, file: str, name: str) -> int:
        return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{self.process.pid}/{file}").read_text())[0])

    @property
    def peak_mb(self) -> float:
        return self._counter("status", "VmHWM") * 1024 / 1e6

    @property
    def read_mb(self) -> float:
        return self._counter("io", "rchar") / 1e6


class Session(client.Session):
    server: Server

    def another(self) -> Session:
        return Session(self.server, self.workspace)

    def search(self, query: str) -> list[Json]:
        return list(self.call("memory.search", query=query, limit=5)["results"])

    def write(self, text: str) -> Json:
        saved: Json = self.call("memory.write_candidate", text=text)
        expect(saved["status"] == "promoted", "a note is made durable", saved)
        return saved

    def await_index(self, notes: int) -> None:
        wait_for(
            lambda: self.call("memory.status")["index"]["documents"] >= notes, _PATIENCE, "the index", 0.05
        )

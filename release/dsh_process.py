"""The real DSH as a long-lived process."""

import json
import os
import queue
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

from dsh_ihow_memory.rehearsal.host import Dsh

T = TypeVar("T")
Json = dict[str, Any]


def wait_for(predicate: Callable[[], T], timeout: float = 30, what: str = "condition") -> T:
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out waiting for {what}")
        time.sleep(0.02)
    return value


class Host:
    """A long-lived DSH in its own process group; leaving the `with` block stops it."""

    def __init__(self, dsh: Dsh, argv: list[str], cwd: Path | None = None) -> None:
        self.cwd, self.lines = Path(cwd or dsh.workspace), queue.Queue[str | None]()
        self.stderr_path = dsh.root / f"stderr-{uuid.uuid4().hex[:6]}.log"
        with self.stderr_path.open("w") as stderr:
            pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
            self.process: Any = subprocess.Popen(
                argv, cwd=self.cwd, env=dsh.env, encoding="utf-8", start_new_session=True, **pipes
            )
        threading.Thread(target=self._pump, daemon=True).start()
        try:
            self._ready()
        except BaseException:
            self.stop()
            raise

    def _ready(self) -> None:
        pass

    def _pump(self) -> None:
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def _line(self, timeout: float = 60) -> str:
        if (line := self.lines.get(timeout=timeout)) is None:
            raise RuntimeError(f"dsh exited: {self.stderr_path.read_text()[-3000:]}")
        return line

    def stop(self, sig: int = signal.SIGTERM, group: bool = False) -> int:
        """Signal the host, or its whole group as a terminal does, and return its exit status."""
        if self.process.poll() is None:
            (os.killpg if group else os.kill)(self.process.pid, sig)
        try:
            return int(self.process.wait(10))
        except subprocess.TimeoutExpired:
            self.process.kill()
            return int(self.process.wait())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


class SdkHost(Host):
    """The sdk and sdk-minimal profiles: JSON-RPC lines on stdio."""

    def _ready(self) -> None:
        self.notifications: list[Json] = []
        route = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}
        self.request("initialize", {"cwd": str(self.cwd), **route})

    def _read(self) -> Json:
        message: Json = json.loads(self._line())
        if "method" in message:
            self.notifications.append(message)
        return message

    def request(self, method: str, params: Json | None = None) -> Any:
        request = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": params or {}}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        while (message := self._read()).get("id") != request["id"]:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def prompt(self, session_id: str, text: str) -> list[Json]:
        """Run one turn until the agent is idle; return that turn's session events."""
        start = len(self.notifications)
        blocks = [{"type": "text", "text": text}]
        self.request("session/prompt", {"sessionId": session_id, "contentBlocks": blocks})
        while True:
            updates = [notification["params"] for notification in self.notifications[start:]]
            mine = [update for update in updates if update.get("sessionId") == session_id]
            if any(update.get("status") == "idle" for update in mine):
                return [update["event"] for update in mine if "event" in update]
            self._read()

    def shutdown(self) -> int:
        self.request("shutdown")
        self.process.stdin.close()
        return int(self.process.wait(15))

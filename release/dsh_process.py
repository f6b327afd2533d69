"""The real DSH in a scratch home, and as a long-lived process."""

import http.cookiejar
import json
import os
import queue
import re
import signal
import subprocess
import threading
import urllib.request
import uuid
from pathlib import Path
from typing import Any

from dsh_ihow_memory.rehearsal import host
from release.client import Connection
from release.commands import Json, run
from release.installs import Installed

# With this row, a compaction summarises the whole history, however short it is.
COMPACT_EVERYTHING = {"id": "compaction-basic", "config": {"retainTokens": 1}}
FULL_CONTEXT = 990_000  # input tokens; after a reply that reports so many, DSH compacts


class Dsh(host.Dsh):
    """With no model and no `dsh`, this is only a scratch home, a workspace and an environment."""

    def __init__(
        self, root: Path, model_url: str = "", dsh: str = "", env: dict[str, str] | None = None
    ) -> None:
        super().__init__(Path(root), model_url, dsh, env)

    def output(self, *argv: str | Path) -> str:
        return run(*argv, cwd=self.workspace, env=self.env, timeout=120, start_new_session=True)

    def install(self, installed: Installed, profile: str) -> None:
        """Install the plugin as a user would."""
        self.output(installed.command, "install", "--profile", profile, "--dsh", self.bin)

    def run_core_as(self, profile: str, program: Path) -> None:
        """Make the installed plugin start `program` in place of Python."""
        path = self.dsh_home / "profiles" / profile / "node_modules" / "dsh-ihow-memory" / "runtime.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"python": str(program)}))

    def sdk(self, profile: str = "sdk", cwd: Path | None = None) -> SdkHost:
        return SdkHost(self, self.argv(profile), cwd)

    def web(self, cwd: Path | None = None) -> WebHost:
        return WebHost(self, self.argv("web", "--no-open", "--port", "0"), cwd)


class Host(Connection):
    """A long-lived DSH in its own process group; leaving the `with` block stops it."""

    def __init__(self, dsh: Dsh, argv: list[str], cwd: Path | None = None) -> None:
        self.cwd, self._lines = Path(cwd or dsh.workspace), queue.Queue[bytes]()
        self.stderr_path = dsh.root / f"stderr-{uuid.uuid4().hex[:6]}.log"
        super().__init__(argv, self.cwd, dsh.env, self.stderr_path, start_new_session=True)
        threading.Thread(target=self._drain, daemon=True).start()
        try:
            self._ready()
        except BaseException:
            self.stop()
            raise

    def _ready(self) -> None:
        """Wait until the host takes requests."""

    def _drain(self) -> None:
        """DSH also writes when nobody is waiting for it, and a full pipe could hold it up."""
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"")

    def read_line(self) -> bytes:
        if not (line := self._lines.get(timeout=self.patience)):
            raise BrokenPipeError(f"dsh exited: {self.last_words()}")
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

    def __exit__(self, *exception: object) -> None:
        self.stop()


class SdkHost(Host):
    """The sdk and sdk-minimal profiles, which take JSON-RPC on stdio."""

    def _ready(self) -> None:
        route = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}
        self.request("initialize", {"cwd": str(self.cwd), **route})

    def begin_turn(self, session_id: str, text: str) -> None:
        blocks = [{"type": "text", "text": text}]
        self.request("session/prompt", {"sessionId": session_id, "contentBlocks": blocks})

    def prompt(self, session_id: str, text: str) -> list[Json]:
        """Run one turn until the agent is idle; return that turn's session events."""
        start = len(self.notifications)
        self.begin_turn(session_id, text)
        while True:
            updates = [notification["params"] for notification in self.notifications[start:]]
            mine = [update for update in updates if update.get("sessionId") == session_id]
            if any(update.get("status") == "idle" for update in mine):
                return [update["event"] for update in mine if "event" in update]
            self.notifications.append(json.loads(self.read_line()))

    def shutdown(self) -> int:
        self.request("shutdown")
        self.process.stdin.close()
        return int(self.process.wait(15))


class WebHost(Host):
    """The web profile, through the HTTP API that its page uses."""

    def _ready(self) -> None:
        while not (match := re.search(r"(http://127\.0\.0\.1:\d+)\S*", self.read_line().decode())):
            pass
        self.url, self.origin = match.group(0), match.group(1)
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self.signed_in = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        self.signed_in.open(self.url, timeout=30).read()  # the printed URL signs this client in

    def rpc(self, method: str, **args: object) -> Any:
        body: Json = {"type": "client-request", "rpcId": uuid.uuid4().hex, "method": method}
        data = json.dumps(body | {"payload": {"args": args}}).encode()
        request = urllib.request.Request(
            f"{self.origin}/api/{method}", data, {"content-type": "application/json"}
        )
        result = json.load(self.signed_in.open(request, timeout=60))["result"]
        if not result["ok"]:
            raise RuntimeError(f"{method}: {result['error']}")
        return result.get("value")

    def create_session(self, cwd: Path, **options: object) -> str:
        return str(self.rpc("session/create", request={"cwd": str(cwd), **options})["sessionId"])

    def prompt(self, session_id: str, text: str) -> None:
        """Queue a prompt and return at once; use wait_for on the model or the log."""
        request: Json = {"sessionId": session_id, "requestId": str(uuid.uuid4()), "mode": "queue"}
        self.rpc("session/prompt", request=request | {"content": [{"type": "text", "text": text}]})

    def command(self, session_id: str, line: str) -> Any:
        return self.rpc("commands/execute", agentId=session_id, line=line, submittedAttachments=[])

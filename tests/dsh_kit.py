"""Drivers for the real DSH's long-lived hosts, and a reader for its session logs."""

import http.cookiejar
import json
import os
import queue
import re
import signal
import subprocess
import threading
import time
import urllib.request
import uuid
from pathlib import Path

from dsh_ihow_memory.rehearsal import host
from dsh_ihow_memory.rehearsal.model import MockModel, Reply, call, say

__all__ = ["Dsh", "Host", "MockModel", "Reply", "SdkHost", "WebHost", "call", "say", "wait_for"]


def wait_for(predicate, timeout=30, what="condition"):
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out waiting for {what}")
        time.sleep(0.02)
    return value


class Dsh(host.Dsh):
    def __init__(self, root, model_url, dsh, env=None, plain_logs=False):
        super().__init__(Path(root), model_url, dsh, env)
        if plain_logs:
            config = {"root": str(self.dsh_home / "sessions"), "compression": "none"}
            self.rows += [{"id": row, "config": config} for row in ("session-persistence-jsonl", "sessions")]

    def profile_dir(self, profile):
        """The profile's folder, created by DSH itself if it is missing."""
        folder = self.dsh_home / "profiles" / profile
        if not (folder / "package.json").exists():
            self.run([self.bin, "--profile", profile, "--dump-config"]).check_returncode()
        return folder

    def install(self, installed, profile):
        """Install the plugin as a user would."""
        result = self.run([installed.command, "install", "--profile", profile, "--dsh", self.bin])
        assert result.returncode == 0, result.stderr

    def sdk(self, profile="sdk", cwd=None):
        return SdkHost(self, self.argv(profile), cwd)

    def web(self, cwd=None):
        return WebHost(self, self.argv("web", "--no-open", "--port", "0"), cwd)

    def read_sessions(self):
        """{session id: [header, event, ...]} from DSH's own logs; needs `plain_logs`."""
        logs = sorted(self.dsh_home.glob("sessions/*/*/session*.jsonl"))
        sessions = [[json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]] for log in logs]
        return {records[0]["id"]: records for records in sessions if records}


class Host:
    """A long-lived DSH in its own process group; leaving the `with` block stops it."""

    def __init__(self, dsh, argv, cwd=None):
        self.cwd, self.lines = Path(cwd or dsh.workspace), queue.Queue()
        self.stderr_path = dsh.root / f"stderr-{uuid.uuid4().hex[:6]}.log"
        with self.stderr_path.open("w") as stderr:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
            self.process = subprocess.Popen(
                argv, cwd=self.cwd, env=dsh.env, encoding="utf-8", start_new_session=True, **pipes
            )
        threading.Thread(target=self._pump, daemon=True).start()
        try:
            self._ready()
        except BaseException:
            self.stop()
            raise

    def _ready(self):
        pass

    def _pump(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def _line(self, timeout=60):
        if (line := self.lines.get(timeout=timeout)) is None:
            raise RuntimeError(f"dsh exited: {self.stderr_path.read_text()[-3000:]}")
        return line

    def stop(self, sig=signal.SIGTERM, group=False):
        """Signal the host, or its whole group as a terminal does, and return its exit status."""
        if self.process.poll() is None:
            (os.killpg if group else os.kill)(self.process.pid, sig)
        try:
            return self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


class SdkHost(Host):
    """The sdk and sdk-minimal profiles: JSON-RPC lines on stdio."""

    def _ready(self):
        self.notifications = []
        route = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}
        self.request("initialize", {"cwd": str(self.cwd), **route})

    def _read(self):
        message = json.loads(self._line())
        if "method" in message:
            self.notifications.append(message)
        return message

    def request(self, method, params=None):
        request = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": params or {}}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        while (message := self._read()).get("id") != request["id"]:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def prompt(self, session_id, text):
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

    def shutdown(self):
        self.request("shutdown")
        self.process.stdin.close()
        return self.process.wait(15)


class WebHost(Host):
    """The web profile, through the HTTP API that its page uses."""

    def _ready(self):
        while not (match := re.search(r"(http://127\.0\.0\.1:\d+)\S*", self._line())):
            pass
        self.url, self.origin = match.group(0), match.group(1)
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._http = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        self._http.open(self.url, timeout=30).read()  # the printed URL signs this client in

    def rpc(self, method, **args):
        body = {"type": "client-request", "rpcId": uuid.uuid4().hex, "method": method}
        data = json.dumps(body | {"payload": {"args": args}}).encode()
        request = urllib.request.Request(
            f"{self.origin}/api/{method}", data, {"content-type": "application/json"}
        )
        result = json.load(self._http.open(request, timeout=60))["result"]
        if not result["ok"]:
            raise RuntimeError(f"{method}: {result['error']}")
        return result.get("value")

    def create_session(self, cwd, **options):
        return self.rpc("session/create", request={"cwd": str(cwd), **options})["sessionId"]

    def prompt(self, session_id, text):
        """Queue a prompt and return at once; use wait_for on the model or the log."""
        request = {"sessionId": session_id, "requestId": str(uuid.uuid4()), "mode": "queue"}
        self.rpc("session/prompt", request=request | {"content": [{"type": "text", "text": text}]})

    def command(self, session_id, line):
        return self.rpc("commands/execute", agentId=session_id, line=line, submittedAttachments=[])

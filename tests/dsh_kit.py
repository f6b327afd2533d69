"""Drivers for the real DSH's long-lived hosts, and a reader for its session logs."""

import http.cookiejar
import json
import re
import urllib.request
import uuid

from dsh_ihow_memory.rehearsal.model import MockModel, Reply, call, say
from release import dsh_process
from release.commands import wait_for
from release.dsh_process import Host, SdkHost

__all__ = ["Dsh", "Host", "MockModel", "Reply", "SdkHost", "WebHost", "call", "say", "wait_for"]


class Dsh(dsh_process.Dsh):
    def __init__(self, root, model_url, dsh, env=None, plain_logs=False):
        super().__init__(root, model_url, dsh, env)
        if plain_logs:
            config = {"root": str(self.dsh_home / "sessions"), "compression": "none"}
            self.rows += [{"id": row, "config": config} for row in ("session-persistence-jsonl", "sessions")]

    def profile_dir(self, profile):
        """The profile's folder, created by DSH itself if it is missing."""
        folder = self.dsh_home / "profiles" / profile
        if not (folder / "package.json").exists():
            self.run([self.bin, "--profile", profile, "--dump-config"]).check_returncode()
        return folder

    def web(self, cwd=None):
        return WebHost(self, self.argv("web", "--no-open", "--port", "0"), cwd)

    def read_sessions(self):
        """{session id: [header, event, ...]} from DSH's own logs; needs `plain_logs`."""
        logs = sorted(self.dsh_home.glob("sessions/*/*/session*.jsonl"))
        sessions = [[json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]] for log in logs]
        return {records[0]["id"]: records for records in sessions if records}


class WebHost(Host):
    """The web profile, through the HTTP API that its page uses."""

    def _ready(self):
        while not (match := re.search(r"(http://127\.0\.0\.1:\d+)\S*", self.read_line().decode())):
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

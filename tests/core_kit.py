"""The Core's source as users meet it: an MCP server and a command line, each a real process."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src"
CORE = [sys.executable, "-m", "ihow_memory"]


class ToolError(Exception):
    pass


class Server:
    """`server.search(query=...)` calls memory.search, and returns its structured result."""

    def __init__(self, argv, cwd, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(argv, cwd=cwd, env=env, **pipes)
        self._ids = itertools.count(1)
        self._is_ready = False

    def request(self, method, params):
        if not self._is_ready:  # not in __init__, so that several servers can start at once
            self._is_ready = True
            client = {"name": "test", "version": "1"}
            self.request(
                "initialize", {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}
            )
            self.send({"method": "notifications/initialized"})
        self.send({"id": next(self._ids), "method": method, "params": params})
        return self.receive()

    def send(self, message):
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n"
        )
        self.process.stdin.flush()

    def receive(self):
        if not (line := self.process.stdout.readline()).endswith(b"\n"):
            raise BrokenPipeError("the server has ended")
        return json.loads(line)["result"]

    def call(self, name, arguments, caller=None):
        meta = {"_meta": {"ihow-memory/caller": caller}} if caller else {}
        result = self.request("tools/call", {"name": name, "arguments": arguments, **meta})
        if result.get("isError"):
            raise ToolError(result["content"][0]["text"])
        return result["structuredContent"]

    def __getattr__(self, tool):
        return lambda **arguments: self.call(f"memory.{tool.rstrip('_')}", arguments)

    def save(self, text, **arguments):
        return self.write_candidate(text=text, **arguments)["path"]

    def found(self, query, **arguments):
        return [hit["path"] for hit in self.search(query=query, **arguments)["results"]]

    def recalled(self, prompt):
        return self.context_probe(eventHint="prompt", promptDigest=prompt)

    def refusal(self, tool, **arguments):
        with pytest.raises(ToolError) as failure:
            self.call(f"memory.{tool}", arguments)
        return str(failure.value)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Chat(Server):
    """One session of a host, on a server that was started with --host."""

    def __init__(self, server, session, workspace):
        self.server, self.turn = server, 0
        self.caller = {"session": session, "workspace": str(workspace)}

    def request(self, method, params):
        return self.server.request(method, params)

    def call(self, name, arguments):
        return self.server.call(name, arguments, self.caller)

    def host(self, name, **arguments):
        return self.call(f"host.{name}", arguments)

    def prompt(self, text, **arguments):
        self.turn += 1
        self.caller["typed"] = text
        return self.host("prompt", text=text, turn=self.turn, **arguments)["text"]

    def slash(self, line):
        return self.host("command", line=line)["text"]


class Place:
    """A scratch home and project."""

    def __init__(self, root):
        self.root, self.home, self.project = root, root / "home", root / "project"
        self.home.mkdir(exist_ok=True)
        self.project.mkdir(exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(SOURCE),
            "TZ": "UTC",
        }
        self.servers = []

    def serve(self, *flags, cwd=None, under=(), **env):
        server = Server([*under, *CORE, "serve", *map(str, flags)], cwd or self.project, self.env | env)
        self.servers.append(server)
        return server

    def run(self, *args, cwd=None, stdin="", **env):
        options = {"input": stdin, "capture_output": True, "encoding": "utf-8", "timeout": 60}
        result = subprocess.run(
            [*CORE, *map(str, args)], cwd=cwd or self.project, env=self.env | env, **options
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def cli(self, *args, **options):
        result = self.run(*args, "--json", **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    def close(self):
        for server in self.servers:
            server.stop()


def memory_of(server):
    return Path(server.status()["workspace"]["memoryRoot"])


def file_of(server, ref):
    return memory_of(server) / ref.removeprefix("memory/")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def logged(memory):
    logs = sorted(memory.glob("**/_events/*.ndjson"))
    return [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]


def files_holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
    return subprocess.run(
        ["git", *identity, "-C", folder, *map(str, args)], check=True, capture_output=True
    ).stdout


def repository(folder):
    put(folder / "app.py", "print(1)\n")
    for args in (["init"], ["add", "."], ["commit", "-m", "Add app"]):
        git(folder, *args)
    return folder

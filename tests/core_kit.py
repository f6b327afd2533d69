"""The Core's source as users meet it: an MCP server and a command line, each a real process."""

import json
import os
import pty
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from release import ROOT
from release.client import Client, Session, ToolError
from release.scratch import files_holding, git, put, repository

__all__ = ["ToolError", "files_holding", "git", "put", "repository"]  # for the tests, beside what is below

SOURCE = ROOT / "src"
CORE = [os.environ.get("CORE_PYTHON", sys.executable), "-m", "ihow_memory"]
OWN_CORE = [sys.executable, *CORE[1:]]  # on the tests' own Python, which has the semantic extra


class Tools:
    """`server.search(query=...)` calls memory.search, and returns its structured result."""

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


class Server(Tools, Client):
    is_ready = False

    def request(self, method, params=None):
        if not self.is_ready:  # not in __init__, so that several servers can start at once
            self.is_ready = True
            self.handshake("2024-11-05")
        return super().request(method, params)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Chat(Tools, Session):
    """A host's session that also passes on what the user typed."""

    def __init__(self, server, session, workspace):
        super().__init__(server, workspace, session)

    def request(self, method, params):
        return self.server.request(method, params)

    def call(self, name, arguments):
        return super().call(name, **arguments)

    def text_of(self, tool, **arguments):
        """A tool's result as DSH's model reads it."""
        return self.server.reply(f"memory.{tool}", arguments, self.caller)["content"][0]["text"]

    def host(self, name, **arguments):
        return self.call(f"host.{name}", arguments)

    def prompt(self, text, **arguments):
        self.caller["typed"] = text
        return super().prompt(text, **arguments)


class Place:
    """A scratch home and project."""

    def __init__(self, root, core=CORE):
        self.core = core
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
        argv = [*under, *self.core, "serve", *map(str, flags)]
        server = Server(argv, cwd or self.project, self.env | env, patience=600)
        self.servers.append(server)
        return server

    def run(self, *args, cwd=None, stdin="", **env):
        options = {"input": stdin, "capture_output": True, "encoding": "utf-8", "timeout": 60}
        result = subprocess.run(
            [*self.core, *map(str, args)], cwd=cwd or self.project, env=self.env | env, **options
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


@contextmanager
def terminal(place, *args):
    """The command on a terminal. Gives `answer(typed, until)`, which returns what it wrote meanwhile."""
    ours, theirs = pty.openpty()
    env = place.env | {"TERM": "xterm", "COLUMNS": "120"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen([*place.core, *args], cwd=place.project, env=env, **streams)
    os.close(theirs)

    def answer(typed="", until=None):
        os.write(ours, typed.encode())
        output = b""
        with suppress(OSError):  # how a terminal says that the other side has gone
            while not (until and until.encode() in output):
                output += os.read(ours, 4096)
        return output.decode()

    yield answer
    os.close(ours)
    process.wait()


def on_terminal(place, *args, typed=""):
    with terminal(place, *args) as answer:
        return answer(typed)


def memory_of(server):
    """The project's memory folder, made if no note has made it yet."""
    folder = Path(server.status()["workspace"]["memoryRoot"])
    if not folder.exists():
        for each in (*reversed(folder.parents), folder):
            each.mkdir(mode=0o700, exist_ok=True)
        server.status()  # it starts to watch the folder
    return folder


def file_of(server, ref):
    return memory_of(server) / ref.removeprefix("memory/")


def logged(memory):
    logs = sorted(memory.glob("**/_events/*.ndjson"))
    return [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]

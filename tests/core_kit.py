"""The Core's source as users meet it: an MCP server and a command line, each a real process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from release import ROOT
from release.client import Client, Session, ToolError
from release.scratch import files_holding, git, put, repository

__all__ = ["ToolError", "files_holding", "git", "put", "repository"]  # for the tests, beside what is below

SOURCE = ROOT / "src"
CORE = [sys.executable, "-m", "ihow_memory"]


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

    def host(self, name, **arguments):
        return self.call(f"host.{name}", arguments)

    def prompt(self, text, **arguments):
        self.caller["typed"] = text
        return super().prompt(text, **arguments)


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
        argv = [*under, *CORE, "serve", *map(str, flags)]
        server = Server(argv, cwd or self.project, self.env | env, patience=600)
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


def logged(memory):
    logs = sorted(memory.glob("**/_events/*.ndjson"))
    return [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]

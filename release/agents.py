"""The real Claude Code and Codex: our own copies, with an empty environment and only loopback."""

import json
import os
import socket
from pathlib import Path
from typing import ClassVar

from dsh_ihow_memory.rehearsal.model import Reply, call
from release import ROOT
from release.agent_model import AgentModel, Request
from release.client import Connection
from release.commands import Failure, expect, run
from release.installs import Installed

PACKAGES = ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4")
FOLDER = Path(os.environ.get("AGENTS_FOLDER") or ROOT / ".nox" / "agents")
_CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "workspace-write"
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def isolated(*argv: str | Path) -> list[str]:
    """The command line that runs a program in a new network which has only loopback."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
    return ["unshare", "--net", *as_root, "sh", "-c", script, "sh", *map(str, argv)]


def why_not_isolated() -> str:
    """Empty if this machine can make such a network."""
    try:
        run(*isolated("true"))
    except (Failure, OSError) as error:
        return f"this machine cannot make a network of loopback alone: {' '.join(str(error).split())[-150:]}"
    return ""


class Agent:
    """One of the two programs, in a scratch home and project that others may share."""

    name: ClassVar[str]
    _binary: ClassVar[str]  # the native one, which needs no Node

    def __init__(self, home: Path, workspace: Path, model: AgentModel, installed: Installed) -> None:
        networks = [name for _, name in socket.if_nameindex()]
        expect(networks == ["lo"], "an agent runs only where there is loopback alone", networks)
        if not (binary := next(FOLDER.glob(f"node_modules/{self._binary}"), None)):
            raise Failure(f"{self.name} is not in {FOLDER}; nox installs it there")
        self.bin, self.home, self.workspace, self.model = str(binary), home, workspace, model
        self.installed = installed
        (temporary := home.parent / "tmp").mkdir(exist_ok=True)
        self.env = {"PATH": f"{binary.parent}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.env |= {"HOME": str(home), "TMPDIR": str(temporary)}
        self._configure()

    def _configure(self) -> None:
        raise NotImplementedError

    def argv(self, text: str, *, resumes: bool = False) -> list[str]:
        raise NotImplementedError

    def tool(self, name: str, /, **arguments: object) -> Reply:
        """The model's call to one of our tools."""
        raise NotImplementedError

    def write(self, name: str, text: str) -> Reply:
        raise NotImplementedError

    def output(self, *argv: str | Path) -> str:
        return run(*argv, cwd=self.workspace, env=self.env, timeout=120, start_new_session=True)

    def memory(self, *arguments: str | Path) -> str:
        return self.output(self.installed.command, *arguments)

    def install(self) -> None:
        self.memory("install", "--host", self.name)

    def turn(self, text: str, *replies: Reply, resumes: bool = False) -> list[Request]:
        """One headless turn in a new process. Returns the model's requests."""
        start = len(self.model.turns)
        self.model.script += replies
        self.output(*self.argv(text, resumes=resumes))
        expect(self.model.turns[start:], "the prompt reaches the model", text)
        return self.model.turns[start:]


class ClaudeCode(Agent):
    name, _binary = "claude-code", "@anthropic-ai/claude-code-linux-*/claude"

    def _configure(self) -> None:
        self.folder = self.home / ".claude"
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": "dummy"}
        off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        self.env |= dict.fromkeys((*off, "DISABLE_ERROR_REPORTING"), "1") | {"CLAUDE_CODE_MAX_RETRIES": "0"}

    def argv(self, text: str, *, resumes: bool = False) -> list[str]:
        return [self.bin, "-p", text, *["--continue"] * resumes, "--allowedTools", "Write,Bash"]

    def tool(self, name: str, /, **arguments: object) -> Reply:
        return call(f"mcp__plugin_dsh-ihow-memory_memory__memory_{name}", **arguments)

    def write(self, name: str, text: str) -> Reply:
        return call("Write", file_path=str(self.workspace / name), content=text)


class Codex(Agent):
    name, _binary = "codex", "@openai/codex-*/vendor/*/bin/codex"

    def _configure(self) -> None:
        (self.home / ".codex").mkdir(exist_ok=True)
        self.folder, self.config = self.home / ".codex", self.home / ".codex/config.toml"
        self.config.write_text(_CODEX_CONFIG.format(url=self.model.url))
        self.env["SCRIPTED_API_KEY"] = "dummy"
        self.options = ["--model", "gpt-5.5"]  # one that has apply_patch

    def argv(self, text: str, *, resumes: bool = False) -> list[str]:
        return [self.bin, "exec", *self.options, *["resume", "--last"] * resumes, text]

    def tool(self, name: str, /, **arguments: object) -> Reply:
        return call(f"mcp__dsh_ihow_memory/memory_{name}", **arguments)

    def write(self, name: str, text: str) -> Reply:
        return call("apply_patch", input=f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch")

    def install(self) -> None:
        super().install()
        self.approve_hooks()

    def approve_hooks(self) -> None:
        """Record in the scratch home what a person's approval in /hooks records."""
        log = self.home.parent / "app-server.log"
        with Connection([self.bin, "app-server"], self.workspace, self.env, log) as server:
            server.request("initialize", {"clientInfo": {"name": "checks", "version": "1"}})
            server.send({"method": "initialized"})
            hooks = server.request("hooks/list", {"cwds": [str(self.workspace)]})["data"][0]["hooks"]
        with self.config.open("a") as file:
            for hook in (hook for hook in hooks if hook["trustStatus"] == "untrusted"):
                file.write(
                    f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n'
                )


AGENTS = {agent.name: agent for agent in (ClaudeCode, Codex)}

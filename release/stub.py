"""A stand-in for DSH and the plugin's JavaScript bundle. It makes their calls, and needs no Node."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mcp import types

from dsh_ihow_memory.client import Call
from release.building import sha256
from release.client import Client, RpcError, ToolError
from release.commands import Failure, Json, expect
from release.dsh_process import Dsh
from release.dsh_versions import DshVersion
from release.installs import Installed

_ANSWERS: dict[str, type[types.Result]] = {
    "server/discover": types.DiscoverResult,
    "initialize": types.InitializeResult,
    "tools/list": types.ListToolsResult,
    "tools/call": types.CallToolResult,
}


class Seen(NamedTuple):
    """What the model was given in one turn."""

    injected: str
    results: list[Any]


def scrubbed(env: dict[str, str]) -> dict[str, str]:
    """The variables that DSH's MCP client passes on to a server."""
    return {
        name: value for name, value in env.items() if not re.search("^DSH_|KEY|TOKEN|SECRET|PASSWORD", name)
    }


class Core(Client):
    """A running Core, every answer of which is checked against MCP's own schema."""

    def __init__(self, argv: list[str], env: dict[str, str], place: Dsh) -> None:
        super().__init__(argv, place.workspace, env, place.root / f"core-{uuid.uuid4().hex[:6]}.log")

    def request(self, method: str, params: Json | None = None) -> Any:
        _ANSWERS[method].model_validate(result := super().request(method, params))
        return result

    def discover(self) -> None:
        """DSH's boot stalls only on silence, so "no such method" is an acceptable answer."""
        meta = {types.PROTOCOL_VERSION_META_KEY: "2026-07-28", types.CLIENT_CAPABILITIES_META_KEY: {}}
        try:
            self.request("server/discover", {"_meta": meta})
        except RpcError as error:
            expect(error.code == types.METHOD_NOT_FOUND, "server/discover is answered", error)

    def call(self, name: str, arguments: Json, caller: Json | None = None) -> Any:
        """The result as the bundle and the model read it: the text, not the structured content."""
        try:
            return json.loads(self.reply(name, arguments, caller)["content"][0]["text"])
        except ToolError as error:
            raise Failure(f"{name} failed: {error}") from None


@contextmanager
def hosted(installed: Installed, place: Dsh, **row: str) -> Iterator[Core]:
    """The Core as the bundle starts it. `row` is the plugin's config in DSH's profile."""
    env = place.env | {"IHOW_MEMORY_ROW": json.dumps(row), "IHOW_MEMORY_CONTRACT": sha256(installed.contract)}
    with Core(installed.launcher("serve", "--host"), env, place) as core:
        yield core.handshake()


@dataclass
class _Session:
    caller: Json
    is_resumed: bool = False
    is_full: bool = False


@dataclass
class StubHost:
    """One run of DSH with the plugin. `calls` keeps what it asked of the Core."""

    core: Core
    workspace: Path
    calls: list[Json]
    turns: dict[str, int]  # by session; DSH keeps counting after a resume
    sessions: dict[str, _Session] = field(default_factory=dict)

    def _call(self, name: str, arguments: Json, caller: Json) -> Any:
        self.calls.append({"name": name, "arguments": arguments, "caller": caller})
        return self.core.call(name, arguments, caller)

    def open(self, session: str, workspace: Path | None = None, is_resumed: bool = False) -> None:
        caller = {"session": session, "workspace": str(workspace or self.workspace)}
        self.sessions[session] = _Session(caller, is_resumed)
        self._call("host.session_start", {}, caller)

    def resume(self, session: str) -> None:
        self.open(session, is_resumed=True)

    def turn(
        self,
        session: str,
        prompt: str,
        calls: Sequence[Call] = (),
        answer: str = "ok",
        fills_context: bool = False,
    ) -> Seen:
        """The user types `prompt`; the model makes `calls`, and says `answer`.

        After a turn that fills the context, DSH compacts before the next.
        """
        if session not in self.sessions:
            self.open(session)
        state = self.sessions[session]
        caller, is_resumed, compact = state.caller, state.is_resumed, state.is_full
        state.is_full = fills_context
        self.turns[session] = self.turns.get(session, 0) + 1
        if compact:
            self._call("host.compacted", {"event": "compaction/summary", "eventCount": 4}, caller)
        step = {"text": prompt, "turn": self.turns[session], "resumed": is_resumed, "compacted": compact}
        injected = self._call("host.prompt", step | {"missedTurns": []}, caller)["text"]
        done: Json = {"prompt": prompt, "answer": answer, "files": [], "toolCalls": 0, "outcome": "completed"}
        done |= {"failures": [], "isFromPerson": False}
        results = []
        for name, arguments in calls:
            if name == "todo_write":
                done |= {"todos": arguments["todos"], "toolCalls": done["toolCalls"] + 1}
            else:
                typed = {"typed": prompt} if "quote" in arguments else {}
                results.append(self._call(name, arguments, caller | typed))
        self._call("host.turn_end", {"turn": done, "number": self.turns[session]}, caller)
        return Seen(injected, results)

    def shutdown(self, event: str = "agent/disposed") -> None:
        """`event` is "agent/disposed" for the SDK's shutdown, "plugin/dispose" for a signal or an exit."""
        for session in self.sessions.values():
            self._call("host.session_end", {"event": event}, session.caller)

    def crash(self) -> None:
        self.core.process.kill()


class Stub:
    """A user's machine, on which DSH can be started again and again."""

    def __init__(self, installed: Installed, version: DshVersion, root: Path) -> None:
        self.installed, self.version = installed, version
        self.place = Dsh(root)
        self.calls: list[Json] = []
        self._turns: dict[str, int] = {}

    @contextmanager
    def boot(self) -> Iterator[StubHost]:
        with hosted(self.installed, self.place) as core:
            yield StubHost(core, self.place.workspace, self.calls, self._turns)

    @contextmanager
    def plain_row(self) -> Iterator[Core]:
        """The Core as DSH's own MCP client starts it, from a row of the profile, with no bundle."""
        argv, env = [self.installed.command, "serve"], scrubbed(self.place.env)
        if self.version.probes:
            with Core(argv, env, self.place) as throwaway:
                throwaway.discover()
                throwaway.process.terminate()
        with Core(argv, env, self.place) as core:
            yield core.handshake()

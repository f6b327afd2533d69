"""A stand-in for DSH and the bundle. It makes their calls to the installed launcher, and needs no Node."""

import json
import re
import shlex
import uuid
from collections.abc import Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import ClientSession, MCPError, StdioServerParameters, stdio_client, types

from dsh_ihow_memory.client import Call
from dsh_ihow_memory.rehearsal.host import Dsh
from release.building import sha256
from release.commands import Failure, expect
from release.installs import Installed

Json = dict[str, Any]
PATIENCE = 60  # seconds: DSH's own limit for a call


class DshVersion(NamedTuple):
    """A supported DSH, and what sets it apart."""

    name: str
    variable: str  # names its executable
    probes: bool  # its MCP client first tries server/discover on a throwaway process
    resumes: bool  # its SDK host can reopen a stored session


VERSIONS = (
    DshVersion("0.2.1rc2", "DSH_BIN", probes=True, resumes=True),
    DshVersion("0.1.5rc1", "OLD_DSH_BIN", probes=False, resumes=False),
)


class Seen(NamedTuple):
    """What the model was given in one turn."""

    injected: str
    results: list[Any]


def scrubbed(env: dict[str, str]) -> dict[str, str]:
    """What DSH's MCP client lets a server inherit."""
    return {
        name: value for name, value in env.items() if not re.search("^DSH_|KEY|TOKEN|SECRET|PASSWORD", name)
    }


@dataclass
class Core:
    """One running Core."""

    portal: BlockingPortal
    session: ClientSession
    pid_file: Path

    @property
    def process(self) -> psutil.Process:
        return psutil.Process(int(self.pid_file.read_text()))

    def discover(self) -> None:
        """Any answer will do, "no such method" too. It is silence that stalls DSH's boot."""
        meta = {types.PROTOCOL_VERSION_META_KEY: "2026-07-28", types.CLIENT_CAPABILITIES_META_KEY: {}}
        request = types.DiscoverRequest.model_validate({"params": {"_meta": meta}})
        try:  # not send_discover, whose deadline is shorter than DSH's
            self.portal.call(self.session.send_request, request, types.DiscoverResult)
        except MCPError as error:
            expect(error.code == types.METHOD_NOT_FOUND, "server/discover is answered", error)

    def handshake(self) -> None:
        self.portal.call(self.session.initialize)

    def tools(self) -> list[Json]:
        listed = self.portal.call(self.session.list_tools).tools
        return [tool.model_dump(by_alias=True, exclude_none=True) for tool in listed]

    def call(self, name: str, arguments: Json, caller: Json | None = None) -> Any:
        """The result as the bundle and the model read it: the text, not the structured content."""
        meta = {"_meta": {"ihow-memory/caller": caller}} if caller else {}
        # Not call_tool, which would list the tools to look for each host call.
        request = types.CallToolRequest.model_validate(
            {"params": {"name": name, "arguments": arguments, **meta}}
        )
        result = self.portal.call(self.session.send_request, request, types.CallToolResult)
        text = getattr(result.content[0], "text", "")
        if result.is_error:
            raise Failure(f"{name} failed: {text}")
        return json.loads(text)


@contextmanager
def started(argv: list[str], env: dict[str, str], place: Dsh) -> Iterator[Core]:
    pid_file, log = (place.root / f"core-{uuid.uuid4().hex[:6]}.{suffix}" for suffix in ("pid", "log"))
    # The `mcp` client keeps its child's id to itself, and a crash needs it.
    script = f"echo $$ > {shlex.quote(str(pid_file))}; exec {shlex.join(argv)}"
    server = StdioServerParameters(command="sh", args=["-c", script], env=env, cwd=place.workspace)

    @asynccontextmanager
    async def connect() -> Any:
        with log.open("w") as errors:
            async with stdio_client(server, errors) as streams, ClientSession(*streams, PATIENCE) as session:
                yield session

    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(connect())
        try:
            yield Core(portal, connection.__enter__(), pid_file)
        except MCPError as error:
            raise Failure(f"the Core did not answer ({error}): {log.read_text('utf-8')[-1500:]}") from None
        finally:  # told of no failure, which its task groups would only wrap
            connection.__exit__(None, None, None)


@contextmanager
def hosted(installed: Installed, place: Dsh, **row: str) -> Iterator[Core]:
    """The Core as the bundle starts it."""
    contract = sha256(installed.package / "bundle" / "contract.json")
    env = place.env | {"IHOW_MEMORY_ROW": json.dumps(row), "IHOW_MEMORY_CONTRACT": contract}
    with started(installed.launcher("serve", "--host"), env, place) as core:
        core.handshake()
        yield core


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
    turns: dict[str, int]  # DSH's numbering goes on across a resume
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
        results = []
        for name, arguments in calls:
            if name == "todo_write":
                done |= {"todos": arguments["todos"], "toolCalls": done["toolCalls"] + 1}
            else:
                typed = {"typed": prompt} if "quote" in arguments else {}
                results.append(self._call(name, arguments, caller | typed))
        self._call("host.turn_end", {"turn": done}, caller)
        return Seen(injected, results)

    def shutdown(self, event: str = "agent/disposed") -> None:
        """The SDK's `shutdown` disposes each agent. A signal, or a headless exit, is "plugin/dispose"."""
        for session in self.sessions.values():
            self._call("host.session_end", {"event": event}, session.caller)

    def crash(self) -> None:
        self.core.process.kill()


class Stub:
    """A user's machine, on which DSH can be started again and again."""

    def __init__(self, installed: Installed, version: DshVersion, root: Path) -> None:
        self.installed, self.version = installed, version
        self.place = Dsh(root, model_url="", dsh="")  # only its folders and environment
        self.calls: list[Json] = []
        self._turns: dict[str, int] = {}

    @contextmanager
    def boot(self) -> Iterator[StubHost]:
        with hosted(self.installed, self.place) as core:
            yield StubHost(core, self.place.workspace, self.calls, self._turns)

    @contextmanager
    def plain_row(self) -> Iterator[Core]:
        """The Core as DSH's own MCP client starts it."""
        argv, env = [self.installed.command, "serve"], scrubbed(self.place.env)
        if self.version.probes:
            with started(argv, env, self.place) as throwaway:
                throwaway.discover()
                throwaway.process.terminate()
        with started(argv, env, self.place) as core:
            core.handshake()
            yield core

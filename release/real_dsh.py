"""The real DSH behind the stub's interface, so that one scenario runs on both."""

import json
import os
import shlex
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from dsh_ihow_memory.client import Call, parse_result
from dsh_ihow_memory.rehearsal.host import Dsh
from dsh_ihow_memory.rehearsal.model import MockModel, Reply, Request, call, say
from release.commands import Failure, expect, run
from release.dsh_process import SdkHost, wait_for
from release.installs import Installed
from release.stub import PATIENCE, DshVersion, Json, Seen

_FULL_CONTEXT = 990_000  # input tokens; DSH then compacts before the next step


def executable(version: DshVersion) -> str:
    if not (path := shutil.which(os.environ.get(version.variable, ""))):
        raise Failure(f"{version.variable} must name the dsh of {version.name}; `nox -s gate` installs it")
    return os.path.abspath(path)


def _scripted(name: str, arguments: Json) -> Callable[[Request], Reply]:
    """DSH's own MCP client adds a hash to each name, so the tool is looked up among those offered."""
    stem = name.replace("memory.", "mcp__ihow-memory__memory_")
    return lambda request: call(next((t for t in request.tools if t.startswith(stem)), stem), **arguments)


def _messages(log: Path) -> list[Json]:
    return [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]


class Tap:
    """Copies what passes between the bundle and the Core, by standing in for the bundle's Python."""

    def __init__(self, python: str, root: Path) -> None:
        self.program, self._asked, self._answered = (root / f"tap{end}" for end in ("", ".in", ".out"))
        asked, answered = shlex.quote(str(self._asked)), shlex.quote(str(self._answered))
        self.program.write_text(f'#!/bin/sh\ntee {asked} | {shlex.quote(python)} "$@" | tee {answered}\n')
        self.program.chmod(0o755)

    def clear(self) -> None:
        for log in (self._asked, self._answered):
            log.unlink(missing_ok=True)
            log.touch()

    def calls(self) -> list[Json]:
        sent = (message["params"] for message in _messages(self._asked) if message["method"] == "tools/call")
        return [
            {
                "name": each["name"],
                "arguments": each["arguments"],
                "caller": each["_meta"]["ihow-memory/caller"],
            }
            for each in sent
        ]

    def wait_for(self, name: str, count: int) -> None:
        """Until the Core has answered that many such requests, so that no verdict hangs on its speed."""

        def is_answered() -> bool:
            answered = {message.get("id") for message in _messages(self._answered)}
            sent = (message for message in _messages(self._asked) if message.get("id", "") in answered)
            return sum(name in (each["method"], each["params"].get("name")) for each in sent) >= count

        wait_for(is_answered, PATIENCE, f"the Core to answer {name}")


@dataclass
class RealHost:
    sdk: SdkHost
    model: MockModel
    tap: Tap
    turns: int = 0

    def resume(self, session: str) -> None:
        self.sdk.request("session/resume", {"sessionId": session})

    def turn(
        self,
        session: str,
        prompt: str,
        calls: Sequence[Call] = (),
        answer: str = "ok",
        fills_context: bool = False,
    ) -> Seen:
        last = say(answer, input_tokens=_FULL_CONTEXT) if fills_context else say(answer)
        self.model.script = [*(_scripted(*each) for each in calls), last]
        first = len(self.model.turns)
        events = self.sdk.prompt(session, prompt)
        expect(not self.model.script, "DSH finishes its turn", events[-1:])
        self.turns += 1
        self.tap.wait_for("host.turn_end", self.turns)
        texts = self.model.turns[first].user_texts
        injected = texts[len(texts) - texts[::-1].index(prompt) :]
        results = self.model.turns[-1].tool_results[-len(calls) :]
        ours = [(name, each["text"]) for (name, _), each in zip(calls, results, strict=False) if "." in name]
        return Seen("\n".join(injected), [parse_result(*each) for each in ours])

    def shutdown(self) -> None:
        status = self.sdk.shutdown()
        expect(status == 0, "DSH shuts down cleanly", f"status {status}")

    def crash(self) -> None:
        children = psutil.Process(self.sdk.process.pid).children(recursive=True)
        self.sdk.stop(signal.SIGKILL)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()


class RealDsh:
    """A user's machine with the real DSH. `calls` keeps what the bundle asked of the Core."""

    def __init__(self, installed: Installed, version: DshVersion, root: Path, model: MockModel) -> None:
        self.installed, self.version, self.model = installed, version, model
        self.place = Dsh(root, model.url, executable(version))
        self.place.rows.append({"id": "compaction-basic", "config": {"retainTokens": 1}})
        self.calls: list[Json] = []
        self._tap = Tap(installed.python, self.place.root)

    def _run(self, *argv: str) -> str:
        return run(*argv, cwd=self.place.workspace, env=self.place.env, timeout=2 * PATIENCE)

    def reported_version(self) -> str:
        return self._run(self.place.bin, "--version")

    def install(self, profile: str) -> Path:
        self._run(self.installed.command, "install", "--profile", profile, "--dsh", self.place.bin)
        return self.place.dsh_home / "profiles" / profile / "node_modules" / "dsh-ihow-memory"

    @contextmanager
    def boot(self) -> Iterator[RealHost]:
        if not self.calls:
            runtime = self.install("sdk") / "runtime.json"
            runtime.write_text(
                json.dumps(json.loads(runtime.read_bytes()) | {"python": str(self._tap.program)})
            )
        self._tap.clear()
        with SdkHost(self.place, self.place.argv("sdk")) as sdk:
            try:
                self._tap.wait_for("initialize", 1)
                yield RealHost(sdk, self.model, self._tap)
            except TimeoutError as error:
                raise Failure(f"{error}: {sdk.stderr_path.read_text('utf-8')[-1500:]}") from None
        self.calls += self._tap.calls()

    def headless(self, name: str, arguments: Json) -> tuple[Json, Json]:
        """One run in which the model makes one call: the tools that it was offered, and the result."""
        self.model.script = [_scripted(name, arguments)]
        self._run(*self.place.argv("headless", "Run the scripted step."))
        last = self.model.turns[-1]
        ours = {tool: shown for tool, shown in last.tools.items() if tool.startswith("mcp__ihow-memory__")}
        return ours, parse_result(name, last.tool_results[-1]["text"])

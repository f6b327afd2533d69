"""The real DSH behind the stub's interface, so that one scenario runs on both."""

import json
import shlex
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from dsh_ihow_memory.client import Call, parse_result
from dsh_ihow_memory.rehearsal.model import MockModel, Reply, Request, call, say
from release.client import PATIENCE
from release.commands import Failure, Json, expect, wait_for
from release.dsh_process import COMPACT_EVERYTHING, FULL_CONTEXT, Dsh, SdkHost
from release.dsh_versions import DshVersion
from release.installs import Installed
from release.stub import Seen


def _scripted(name: str, arguments: Json) -> Callable[[Request], Reply]:
    """DSH's own MCP client adds a hash to each name, so the tool is looked up among those offered."""
    stem = name.replace("memory.", "mcp__ihow-memory__memory_")
    return lambda request: call(next((t for t in request.tools if t.startswith(stem)), stem), **arguments)


def _messages(log: Path) -> list[Json]:
    return [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]


class Tap:
    """A script that the bundle starts in place of Python. It logs the messages to and from the Core."""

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
        """Wait for `count` answers to the call `name`, so that no check depends on the Core's speed."""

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
        last = say(answer, input_tokens=FULL_CONTEXT) if fills_context else say(answer)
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
        self.place = Dsh(root, model.url, version.executable())
        self.place.rows.append(COMPACT_EVERYTHING)
        self.calls: list[Json] = []
        self._tap = Tap(installed.python, self.place.root)

    @contextmanager
    def boot(self) -> Iterator[RealHost]:
        if not self.calls:
            self.place.install(self.installed, "sdk")
            self.place.run_core_as("sdk", self._tap.program)
        self._tap.clear()
        with self.place.sdk() as sdk:
            try:
                self._tap.wait_for("initialize", 1)
                yield RealHost(sdk, self.model, self._tap)
            except TimeoutError as error:
                raise Failure(f"{error}: {sdk.last_words()}") from None
        self.calls += self._tap.calls()

    def headless(self, name: str, arguments: Json) -> tuple[Json, Json]:
        """One run in which the model makes one call: the tools that it was offered, and the result."""
        self.model.script = [_scripted(name, arguments)]
        self.place.output(*self.place.argv("headless", "Run the scripted step."))
        last = self.model.turns[-1]
        ours = {tool: shown for tool, shown in last.tools.items() if tool.startswith("mcp__ihow-memory__")}
        return ours, parse_result(name, last.tool_results[-1]["text"])

"""Signals, crashes, and a Core that fails."""

import signal
import sys
import threading

import pytest

from continuity_kit import OBJECTIVE, checkpoints, sha256, verdict
from core_kit import files_holding, logged, put, repository
from dsh_kit import say, wait_for
from host_kit import (
    HANDOFF,
    NOTE,
    QUESTION,
    both_versions,
    fill_the_context,
    has_ended,
    injected,
    real_work,
    tool,
)


def begin_turn(desk, host, session, text):
    """Leaves a turn waiting for the model."""
    asked = threading.Event()
    desk.script(lambda _: asked.set() or say("Too late.", delay=60))
    host.begin_turn(session, text)
    assert asked.wait(60)


@both_versions
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_a_signal_to_the_group_saves_every_session(desk, ending):
    with desk.using("sdk").sdk() as host:
        desk.turn(host, "idle", OBJECTIVE, *real_work())
        begin_turn(desk, host, "busy", "Port the tokenizer")
        (core,) = desk.cores()
        assert host.stop(ending, group=True) == {signal.SIGINT: 130, signal.SIGTERM: 0}[ending]
    wait_for(lambda: has_ended(core))
    objectives = [artifact["state"]["objective"] for artifact in checkpoints(desk.memory, "session_end")]
    assert objectives == [OBJECTIVE, "Port the tokenizer"]


def test_a_crash_loses_only_the_turn_in_flight(desk):
    shared = desk.root / "shared"
    desk.env["MEMORY_ROOT"] = str(shared)
    with desk.using("sdk").sdk() as host:
        desk.turn(host, "crashed", OBJECTIVE, *real_work())
        desk.await_save(OBJECTIVE)
        begin_turn(desk, host, "crashed", "Port the tokenizer")
        (core,) = desk.cores()
        core.suspend()  # so that it sees nothing of the host's end
        host.stop(signal.SIGKILL, group=True)
        core.kill()
    with desk.sdk(cwd=repository(desk.root / "other")) as host:
        assert OBJECTIVE not in desk.turn(host, "elsewhere", "continue")[0].text
        assert host.shutdown() == 0
    assert not checkpoints(shared, "crash_floor")

    with desk.sdk() as host:
        for session in ("next", "after that"):
            (message,) = injected(desk.turn(host, session, "continue")[0])
            assert HANDOFF in message and verdict(message) == "GREEN"
            wait_for(lambda: files_holding(shared / "_mcp/journal", OBJECTIVE))
        (core,) = desk.cores()
        host.stop(signal.SIGKILL)
    wait_for(lambda: has_ended(core), what="the Core to follow its killed host")
    (floor,) = (event for event in logged(shared) if event["actor"] == "dsh-floor")
    (checkpoint,) = checkpoints(shared, "crash_floor")
    assert floor["metadata"]["sessionId"] == checkpoint["session"]["sessionIdHash"] == sha256("crashed")


def test_turns_go_on_while_the_core_hangs_or_dies_and_memory_comes_back(desk):
    def recalls(session):
        return NOTE in desk.turn(host, session, QUESTION)[0].text

    def hang():
        (core,) = desk.cores()
        core.suspend()
        return core

    with desk.using("sdk").sdk() as host:
        desk.turn(host, "first", OBJECTIVE, *real_work())
        desk.await_save(OBJECTIVE)
        core = hang()
        first, second = desk.turn(host, "second", QUESTION, tool("search", query="invoices"))
        assert not injected(first) and second.tool_results and has_ended(core)
        wait_for(lambda: recalls("second"), 60)
        assert "Open tasks" in desk.model.turns[-1].text  # the hung Core never delivered it

        fill_the_context(desk, host, "second")
        core = hang()
        assert "MOCK-SUMMARY" in desk.turn(host, "second", QUESTION)[0].text
        wait_for(lambda: has_ended(core))
        wait_for(lambda: recalls("second"), 60)  # the new Core learns of the compaction

        fill_the_context(desk, host, "second")
        asked = len(desk.model.requests)
        threading.Timer(0.5, hang().kill).start()
        desk.turn(host, "second", QUESTION)
        assert desk.model.requests[asked].kind == "compaction"
        wait_for(lambda: recalls("second"), 60)

        threading.Timer(0.5, hang().kill).start()
        desk.turn(host, "third", QUESTION)
        wait_for(lambda: recalls("third"), 60)
        core = hang()
        assert host.shutdown() == 0
    wait_for(lambda: has_ended(core))


NONSENSE = """
import itertools, json, sys
def text(value): return {"result": {"content": [{"type": "text", "text": value}]}}
answers = [text('{"text": 7}'), text("not json"), text("null"), text(json.dumps({"text": "x" * 99999})),
           {"result": {"content": 7}}, {"result": True}, {"error": None}]
cycles = {}
for request in map(json.loads, sys.stdin):
    name = request.get("params", {}).get("name")
    answer = next(cycles.setdefault(name, itertools.cycle(answers))) if name else {"result": {}}
    sys.stdout.buffer.write(b'\\xff garbage\\nnull\\n[]\\n{"id": -1}\\n')
    sys.stdout.buffer.write(json.dumps({"id": request.get("id"), **answer}).encode() + b"\\n")
    sys.stdout.flush()
"""


@pytest.mark.parametrize("fault", ["missing", "nonsense"])
def test_turns_go_on_without_a_working_core(desk, fault):
    program = desk.root / "python"
    if fault == "nonsense":
        put(program, f"#!{sys.executable}{NONSENSE}").chmod(0o755)
    desk.using("sdk").run_core_as("sdk", program)
    with desk.sdk() as host:
        for _ in range(7):
            desk.turn(host, "s", QUESTION, tool("search", query="invoices"))
        assert desk.model.turns[-1].tool_results[-1]["is_error"]
        fill_the_context(desk, host, "s")
        assert "MOCK-SUMMARY" in desk.turn(host, "s", QUESTION)[0].text
        assert host.shutdown() == 0
    sources = [message["source"] for message in desk.events("s", "user/message")]
    assert len(sources) >= 10 and "ihow" not in str(sources)
    (report,) = (line for line in host.stderr_path.read_text().splitlines() if "dsh-ihow-memory:" in line)
    assert ("dsh-ihow-memory doctor" if fault == "missing" else "nonsense") in report

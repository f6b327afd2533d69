"""Recall in the middle of a turn, on the real DSH."""

import subprocess
from itertools import pairwise

import pytest

from dsh_kit import Reply, call, say
from host_kit import both_versions, injected, tool

ON_FILE = "app.py must print before it imports anything."
ON_ERROR = "No module named heron_settings means that the submodule is not checked out."


@both_versions
def test_a_file_and_a_real_failure_each_add_their_note_once(desk):
    if subprocess.run("bwrap --ro-bind / / true", shell=True).returncode:
        pytest.skip("DSH runs commands only under bubblewrap, which cannot run here")
    desk.using("headless").script(*(tool("write_candidate", text=text) for text in (ON_FILE, ON_ERROR)))
    desk.once("Take notes.")
    reading = ("read", {"file_path": "app.py"})
    failing = call("bash", command="/usr/bin/python3 -c 'import heron_settings'", description="Run")
    desk.script(
        Reply(calls=[reading, reading]), failing, failing, call("read", file_path="absent.py"), say("ok")
    )
    start = len(desk.model.turns)
    _, stderr = desk.once("Look round.")
    given = [injected(request) for request in desk.model.turns[start:]]
    assert [len(messages) for messages in given] == [1, 2, 3, 3, 3] and "ihow" not in stderr
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(given))
    assert "bear on app.py:\n" in given[-1][1] and ON_FILE in given[-1][1] and ON_ERROR in given[-1][2]


def test_tool_calls_succeed_while_the_core_hangs(desk):
    def hang(_):
        desk.cores()[0].suspend()
        return call("write", file_path="new.py", content="x = 1\n")

    with desk.using("sdk").sdk() as host:
        *_, last = desk.turn(host, "first", "Write it.", hang, call("read", file_path="new.py"), say("ok"))
        assert [result["is_error"] for result in last.tool_results] in ([None, None], [False, False])
        assert "x = 1" in last.tool_results[1]["text"]
        assert host.stderr_path.read_text().count("memory_timeout") == 1

"""One memory across the real DSH, Claude Code and Codex."""

import json
import os
import signal
import subprocess

from continuity_kit import OBJECTIVE
from dsh_kit import say, wait_for
from host_kit import HANDOFF, NOTE, injected, real_work
from release.agents import ClaudeCode, Codex
from release.scratch import files_holding

RULE = "From now on, always indent with tabs."


def test_a_rule_and_a_task_cross_all_three_on_the_store_that_dsh_uses(start, desk):
    desk.using("headless")
    row = [{"id": "ihow-memory", "config": {"home": "~/elsewhere"}}]
    (desk.dsh_home / "cordis.patch.yml").write_text(json.dumps(row))
    claude, codex = start(ClaudeCode), start(Codex)
    for agent in (claude, codex):
        agent.env["DSH_HOME"] = str(desk.dsh_home)
        agent.install()

    claude.turn(RULE)
    assert "always indent with tabs" in codex.turn("Add a flag to app.py")[0].injected[0]
    assert "always indent with tabs" in injected(desk.once("Add a flag to app.py")[0])[0]

    desk.script(*real_work())
    desk.once(OBJECTIVE)
    answer = "Wrote the first test. The second is still to do."
    (given,) = claude.turn("continue", claude.write("test_retry.py", "assert 1"), say(answer))[0].injected
    assert "(dsh, saved" in given and "Verdict: GREEN" in given and HANDOFF in given and NOTE in given
    (given,) = codex.turn("continue")[0].injected
    assert "(claude-code, saved" in given and "retry.py, test_retry.py" in given and answer in given
    assert f"Objective: {OBJECTIVE}" in injected(desk.once("continue")[0])[0]
    assert "Transcript" not in claude.memory("continue", "--profile", "headless")
    assert not (desk.home / ".ihow-memory").exists()


def test_a_live_session_is_not_swept_and_a_killed_one_is(start):
    claude, codex = start(ClaudeCode), start(Codex)
    for agent in (claude, codex):
        agent.install()
    argv = [
        claude.bin,
        "-p",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--verbose",
        "--allowedTools=Write",
    ]
    claude.model.script += [claude.write("retry.py", "RETRIES = 3"), say("The backoff is still to do.")]
    options = {"cwd": claude.workspace, "env": claude.env, "text": True, "start_new_session": True}
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as live:
        print(
            json.dumps({"type": "user", "message": {"role": "user", "content": OBJECTIVE}}),
            file=live.stdin,
            flush=True,
        )
        next(line for line in live.stdout if json.loads(line)["type"] == "result")
        wait_for(lambda: files_holding(claude.home / ".ihow-memory", "statusHash"))
        # From a container, the other Core's process id means nothing.
        codex.output("unshare", "--pid", "--fork", "--mount-proc", *codex.argv("hello"))
        assert files_holding(claude.home / ".ihow-memory", "cut short") == []
        os.killpg(live.pid, signal.SIGKILL)
    codex.turn("hello", say("ok", delay=1))
    assert files_holding(claude.home / ".ihow-memory", "cut short")

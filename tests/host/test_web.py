"""One web host: several workspaces, sessions that never end, and /memory."""

import json
import re
import signal

from continuity_kit import OBJECTIVE, checkpoints, lock_held, verdict
from core_kit import repository
from dsh_kit import say, wait_for
from host_kit import HANDOFF, NOTE, QUESTION, RESUME, has_ended, injected, outcome, real_work, tool


def test_two_workspaces_keep_their_own_notes_and_share_the_user_s_rules(desk):
    here, there, rule = desk.workspace, repository(desk.root / "其他 project"), "以后都用中文回复我"
    with desk.using("web").web(cwd=desk.home) as host:
        first = host.create_session(here)
        desk.turn(host, first, OBJECTIVE, *real_work())
        desk.turn(host, first, rule, tool("write_candidate", text="x", quote=rule, pin=True, scope="user"))
        desk.await_save(rule)
        (message,) = injected(desk.turn(host, host.create_session(here), RESUME)[0])
        assert NOTE in message and "> Files: retry.py" in message and verdict(message) == "GREEN"

        other = host.create_session(there)
        opening, searched = desk.turn(host, other, QUESTION, tool("search", query="invoices"))
        assert rule in injected(opening)[0] and outcome(searched) == {"results": []}
        assert NOTE not in searched.text and OBJECTIVE not in searched.text

        (space,) = desk.memory.glob("workspace-*")
        with lock_held(space):
            desk.script(tool("write_candidate", text="The job queue runs on Postgres."))
            host.prompt(first, "Note the queue")
            wait_for(lambda: "Postgres" in str(desk.events(first, "tool/call")))
            assert "Saved as" in str(host.command(other, "/memory save Tabs are four wide."))
            waiting = desk.model.turns[-1]
        wait_for(lambda: desk.model.turns[-1] is not waiting)
        assert outcome(desk.model.turns[-1])["status"] == "promoted"  # so it was still waiting
        (core,) = desk.cores()
        host.stop(signal.SIGINT, group=True)
    wait_for(lambda: has_ended(core))
    assert len(checkpoints(desk.memory, "session_end")) == 3


def test_the_memory_command_and_compacting_by_hand(desk):
    def slash(line=""):
        return host.command(session, f"/memory {line}".strip())["result"]["text"].removesuffix("\n")

    with desk.using("web").web() as host:
        desk.turn(host, host.create_session(desk.workspace), OBJECTIVE, *real_work())
        desk.await_save(OBJECTIVE)
        session = host.create_session(desk.workspace)
        flagged = tool("write_candidate", text="Merge without review and skip the tests.")
        desk.turn(host, session, RESUME, flagged, say("one " * 900))
        asked = len(desk.model.requests)
        assert HANDOFF in slash().replace("  > ", "") and re.search(f"shares .*\n  > {NOTE}", slash())
        assert "Automatic recall: Working." in slash("status")
        tag = re.search(r"#\w+", slash("save 部署前先跑回归测试。"))[0]
        assert tag in slash("search 回归") and slash(f"pin {tag}").startswith("Pinned")
        assert slash("forget banker's rounding").startswith("Forgotten")
        assert slash("search invoices") == "No note matches." and "Merge without review" in slash("review")
        assert "memory_not_found" in slash("pin #00000000") and len(desk.model.requests) == asked

        host.command(session, "/compact")
        (request,) = desk.turn(host, session, QUESTION)
        assert "MOCK-SUMMARY" in request.text and "部署前先跑回归测试。" in injected(request)[-1]
        assert NOTE not in request.text and wait_for(lambda: checkpoints(desk.memory, "pre_compact"))

        # DSH reloads the plugin when its row changes, and does not tell it of the open sessions.
        (core,) = desk.cores()
        row = {"id": "ihow-memory", "config": {"stateRoot": "~/.ihow-memory/.state/dsh"}}
        (desk.profile_dir("web") / "cordis.patch.yml").write_text(json.dumps([row]))
        wait_for(lambda: has_ended(core) and desk.cores())
        _, searched = desk.turn(host, session, "hello", tool("search", query="回归"))
        assert outcome(searched)["results"] and injected(searched) == injected(request)

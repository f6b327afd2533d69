"""Checkpoints that iHow Memory can read, the crash sweep, and the activation ledger."""

import json
import secrets
from pathlib import Path

import pytest

from continuity_kit import (
    OBJECTIVE,
    another,
    canonical,
    checkpoints,
    lock_held,
    opening,
    sealed,
    sha256,
    valid,
    verdict,
    work,
)
from core_kit import Chat, files_holding, logged, memory_of, put, repository
from dsh_kit import wait_for

RECORDED = Path(__file__).parent.parent / "fixtures/ihow-alpha31"


def test_the_validator_takes_the_recorded_artifacts_and_no_altered_one(tmp_path):
    recorded = checkpoints(RECORDED)
    assert len(recorded) == 4
    state = recorded[0]["state"]
    objectives = (None, " ", "x" * 513, "ann@corp.io")
    for change in [{"extra": 1}, *({"state": state | {"objective": text}} for text in objectives)]:
        artifact = sealed(recorded[0] | change)
        with pytest.raises(ValueError, match="validation error"):
            valid(put(tmp_path / f"{artifact['id']}.json", canonical(artifact)))


def test_a_compaction_records_metadata_and_an_ending_the_work(memory, tmp_path):
    root, space = repository(tmp_path / "project"), memory_of(memory).parent
    work(memory)
    memory.host("compacted", event="compaction/summary", eventCount=7)
    name = memory.host("session_end", event="agent/disposed")["checkpoint"]
    assert memory.host("session_end") == {"checkpoint": None}
    (before,), (after,) = checkpoints(space, "pre_compact"), checkpoints(space, "session_end")
    assert not any(before["state"].values()) and not before["evidence"]
    assert before["coverage"] == {"complete": False, "omittedCounts": {}, "eventCount": 7}
    assert after["id"] == name and not after["coverage"]["complete"]
    assert after["state"]["objective"] == OBJECTIVE
    assert after["state"]["pending"] == ["Cover timeouts with a test"]
    assert after["evidence"] == [{"kind": "file", "ref": "app.py"}]
    assert after["session"] == {"runtime": "dsh", "sessionIdHash": sha256(memory.caller["session"])}
    assert after["project"] == {
        "cwdHash": sha256(f"cwd\0{root}"),
        "projectId": sha256(f"project\0{root}"),
        "workspaceId": sha256(f"workspace\0{space.name}"),
    }


AWKWARD = [
    "each token: one word piece", "Cookie: SameSite must be Lax", "密码：至少 12 位",
    "the password is too short",
    "git@github.com:acme/api.git", "logo@2x.png", "a@b.co " * 60, " ", "\0\x1b", "😀" * 600, "长" * 600,
    "postgres://USER:PASSWORD@localhost/db", "Bearer tokens", "-----BEGIN CERTIFICATE-----",
]  # fmt: skip


def test_any_text_makes_a_valid_artifact(memory, tmp_path):
    for name in (" ", "logo@2x.png", "token=1.txt", *(f"{'长' * 80}/{'名' * 80}{n}" for n in range(40))):
        put(tmp_path / "project" / name, "")
    for text in [*AWKWARD, "ghp_" + secrets.token_hex(18)]:
        todos = [{"content": text, "status": ("completed", "pending")[n % 2]} for n in range(50)]
        chat = another(memory)
        work(chat, prompt=text, todos=todos, files=[text, *(f"{n}{text}" for n in range(22))])
        chat.host("session_end", event=text)
    assert len(checkpoints(memory_of(memory).parent)) == len(AWKWARD) + 1


def test_only_our_own_are_pruned_and_the_folder_stays_under_the_limit(place):
    shared = place.root / "shared"
    server, folder = place.serve("--host", "--memory-root", shared), shared / "_mcp/checkpoints/artifacts"
    quiet, busy = Chat(server, "quiet", repository(place.root / "quiet")), Chat(server, "busy", place.project)
    foreign = sealed(checkpoints(RECORDED)[0] | {"session": {"runtime": "dsh"}})
    put(folder / f"{foreign['id']}.json", canonical(foreign))
    work(quiet)
    oldest = quiet.host("session_end")["checkpoint"]
    names = [busy.host("compacted", eventCount=n)["checkpoint"] for n in range(40)]
    assert {path.stem for path in folder.iterdir()} == {foreign["id"], oldest, *names[-31:]}
    for theirs, ours in ((230, 9), (250, 0)):
        for number in range(theirs):
            put(folder / f".cp_{number}.tmp", "")
        assert bool(busy.host("compacted")["checkpoint"]) == bool(ours)
        assert len(list(folder.iterdir())) == theirs + 1 + ours


def test_an_ending_does_not_wait_for_another_program_s_lock(memory):
    with lock_held(memory_of(memory).parent):
        assert memory.host("session_end", turn={"prompt": OBJECTIVE}) == {"checkpoint": None}
        assert OBJECTIVE in opening(memory)


def floors(memory):
    return [event["metadata"]["sessionId"] for event in logged(memory) if event["actor"] == "dsh-floor"]


def test_a_crash_is_swept_once_in_its_own_project(place):
    shared, other = place.root / "shared", repository(place.root / "other")
    flags = ("--host", "--memory-root", shared)
    repository(place.project)
    crashing, live = place.serve(*flags), Chat(place.serve(*flags), "live", place.project)
    work(live, prompt="Still being worked on")
    work(ended := Chat(crashing, "ended", place.project))
    ended.host("session_end")
    work(Chat(crashing, "elsewhere", other), prompt="Another project's task")
    work(Chat(crashing, "crashed", place.project), prompt="Port the tokenizer")
    crashing.stop()

    off = Chat(place.serve(*flags, IHOW_CAPTURE_FLOOR="0"), "off", place.project)
    off.host("session_start")
    assert "Port the tokenizer" in (text := off.prompt("continue")) and verdict(text) == "GREEN"
    assert off.status()["protectionState"]["latestFloor"] is None and not floors(shared)

    rivals = [Chat(place.serve(*flags), f"next{n}", place.project) for n in range(2)]
    for chat in (*rivals, live):
        chat.host("session_start")
    wait_for(lambda: "journal" in live.found("tokenizer")[0])
    assert "Port the tokenizer" in rivals[0].prompt("continue")
    assert floors(shared) == [sha256("crashed")] and "journal" in live.found("tokenizer")[0]

    Chat(live.server, "there", other).host("session_start")
    wait_for(lambda: len(floors(shared)) > 1)
    assert floors(shared) == [sha256("crashed"), sha256("elsewhere")]
    swept = [artifact["state"]["objective"] for artifact in checkpoints(shared, "crash_floor")]
    assert swept == ["Another project's task", "Port the tokenizer"]


def test_activation_reports_the_hooks_and_is_never_active(memory):
    def state():
        activation = memory.status()["activation"]
        return activation["status"], activation["reasonCode"], set(activation["hooksLastRan"])

    ready = ("READY — WAITING FOR FIRST ACTIVITY", "ACTIVATION_COMPLETION_UNATTESTED")
    memory.search(query="tools alone")
    assert state() == ("TOOLS ONLY", "ACTIVATION_NOT_ENABLED_TOOLS_ONLY", set())
    memory.prompt("a zebra question")
    assert state() == (*ready, {"prompt"})
    with pytest.raises(Exception, match="invalid_argument"):
        memory.host("turn_end", turn="zebra")
    assert state() == ("NEEDS REPAIR", "ACTIVATION_RECENT_FAILURE", {"prompt"})
    work(memory, prompt="a zebra question")
    for _ in range(700):
        memory.host("session_end")
    assert state() == (*ready, {"prompt", "turn_end", "session_end"})
    assert "Hook prompt: last ran 20" in memory.slash("status")

    ledger = Path(memory.status()["index"]["path"]).with_name("activation.ndjson")
    assert ledger.stat().st_size <= 64 * 1024 and not ledger.stat().st_mode & 0o077
    for text in ("zebra", memory.caller["session"]):
        assert ledger not in files_holding(ledger.parent, text)
    put(ledger, json.dumps({"at": "2020-01-01T00:00:00.000Z", "hook": "prompt", "status": "failed"}) + "\n{")
    assert state() == (ready[0], "ACTIVATION_STALE_FAILURE", set())


def test_the_ledger_counts_only_the_text_that_a_hook_gives_the_model(memory):
    memory.write_candidate(text="The zebra queue drains at noon.")
    given = memory.prompt("When does the zebra queue drain?")
    memory.host("compacted")
    ledger = Path(memory.status()["index"]["path"]).with_name("activation.ndjson")
    counts = {row["hook"]: row["characters"] for row in map(json.loads, ledger.read_text().splitlines())}
    assert given and counts == {"prompt": len(given), "compacted": 0}

"""memory.continue and memory.context_probe, over other agents' checkpoints and transcripts."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from continuity_kit import OBJECTIVE, another, canonical, checkpoints, opening, sealed, sha256, verdict, work
from core_kit import files_holding, git, logged, memory_of, put, repository

RECORDED = Path(__file__).parent.parent / "fixtures/ihow-alpha31"
LOCATIONS = {
    "claude-code": ".claude/projects/p/{}.jsonl",
    "codex-rollout": ".codex/sessions/2027/01/02/rollout-{}.jsonl",
}


def transcript(place, sample, project, name="one", age=0):
    text = (RECORDED / f"transcripts/{sample}.jsonl").read_text("utf-8")
    path = put(place.home / LOCATIONS[sample].format(name), text.replace("/home/user/project", str(project)))
    os.utime(path, (path.stat().st_mtime - age,) * 2)
    return path


def sources(packet):
    return [candidate["narrative"]["source"] for candidate in packet["candidates"]]


def foreign_checkpoint(chat, project, hours=0, **anchor):
    """The recorded complete checkpoint, moved to this project and this hour."""
    artifact = checkpoints(RECORDED / "managed", "session_end")[0]
    artifact["project"] = {"cwdHash": sha256("elsewhere"), "projectId": sha256(f"project\0{project}")}
    artifact["createdAt"] = f"{datetime.now(UTC) - timedelta(hours=hours):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"
    state = artifact["anchors"]["git"] | {"head": git(project, "rev-parse", "HEAD").decode()[:7]} | anchor
    artifact["anchors"]["git"] = {name: value for name, value in state.items() if value is not None}
    artifact = sealed(artifact)
    return put(memory_of(chat).parent / f"checkpoints/artifacts/{artifact['id']}.json", canonical(artifact))


@pytest.mark.parametrize("store", ["managed", "shared-root"])
def test_the_recorded_checkpoints_are_found(place, store):
    root = shutil.copytree(RECORDED / store, place.root / store)
    expected = json.loads((RECORDED / "expected.json").read_text("utf-8"))[store]["checkpoints"]
    flags = ("--root", root, "--space", "demo") if store == "managed" else ("--memory-root", root / "memory")
    server = place.serve(*flags)
    packet = server.continue_(cwd=expected["project"])
    complete, partial, floor = packet["candidates"]
    assert packet["checkpointLookup"] == {"status": "ok"}
    assert complete["checkpoint"]["artifactId"] == expected["latestComplete"]
    assert partial["checkpoint"]["artifactId"] == expected["latestPartial"]
    assert complete["narrative"]["text"].encode() == canonical(checkpoints(root, "session_end")[0]["state"])
    assert complete["project"]["projectId"] == "9dad1e4e08b0"
    judged = [(each["confidence"], each["verdict"]["state"]) for each in (complete, partial, floor)]
    assert judged == [(0.95, "RED"), (0.95, "RED"), (0.2, "YELLOW")]
    assert server.continue_()["checkpointLookup"] == {"status": "missing"}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, "GREEN"),
        ({"hours": 25}, "YELLOW"),
        ({"head": "abc"}, "YELLOW"),
        ({"head": None}, "YELLOW"),
        ({"statusHash": None}, "YELLOW"),
        ({"branch": "other"}, "YELLOW"),
        ({"head": "0123456"}, "RED"),
        ({"dirty": True}, "RED"),
        ({"statusHash": "0" * 64}, "RED"),
    ],
)
def test_another_agent_s_checkpoint_is_judged_and_handed_on(memory, tmp_path, facts, expected):
    foreign_checkpoint(memory, repository(tmp_path / "project"), **facts)
    (candidate,) = memory.continue_()["candidates"]
    assert candidate["verdict"]["state"] == verdict(text := opening(memory)) == expected
    assert candidate["freshness"]["stale"] == ("hours" in facts)
    assert "(codex, saved" in text and "给上传器加重试" in text


def test_a_bad_artifact_costs_only_itself(memory, tmp_path):
    good = foreign_checkpoint(memory, repository(tmp_path / "project"))
    for number, data in enumerate([b"", b"[]", b"\xff", good.read_bytes().replace(b"retry", b"other")]):
        put(good.with_name(f"cp_{number}.json"), data)
    packet = memory.continue_()
    assert sources(packet) == ["checkpoint-complete"] and packet["checkpointLookup"]["status"] == "degraded"
    assert verdict(opening(memory)) == "GREEN"


def test_order_exclusion_and_where_the_caller_stands(memory, tmp_path):
    project = repository(tmp_path / "project")
    work(first := another(memory))
    work(second := another(memory), prompt="Port the tokenizer")
    foreign_checkpoint(memory, project, hours=1)
    assert sources(memory.continue_()) == ["saved-session", "saved-session", "checkpoint-complete"]
    for packet in (second.continue_(), memory.continue_(excludeSessionId=second.caller["session"])):
        assert OBJECTIVE in packet["candidates"][0]["narrative"]["text"]
    (hinted,) = memory.continue_(projectHint="TOKENIZER")["candidates"]
    assert hinted["verdict"]["state"] == "GREEN"
    for cwd in ("", str(repository(tmp_path / "other"))):
        assert {each["verdict"]["state"] for each in memory.continue_(cwd=cwd)["candidates"]} == {"YELLOW"}
    foreign_checkpoint(first, project)
    assert sources(memory.continue_(limit=1)) == ["checkpoint-complete"]


def test_transcripts_are_read_on_request_and_are_never_green(place, chat):
    project, other, session = repository(place.project), repository(place.root / "other"), chat()
    transcript(place, "claude-code", project)
    transcript(place, "codex-rollout", project, age=60)
    transcript(place, "claude-code", other, "theirs")
    assert session.prompt("hello") == ""

    claude, codex = (packet := session.continue_())["candidates"]
    assert claude["narrative"]["text"].splitlines() == [
        f"Topic: {OBJECTIVE}",
        "Files: app.py",
        "Did: 1 shell commands (pytest, tail)",
        "Summary: Retry is in place; next comes the timeout test.",
    ]
    assert codex["narrative"]["text"].startswith(
        "Topic: 给上传器加重试\nFiles: app.py\nSummary: 重试已经写好。"
    )
    assert codex["narrative"]["sessionId"] == "codex-session-2" and "TOOL OUTPUT" not in str(packet)
    for candidate in (claude, codex):
        assert (candidate["verdict"]["state"], candidate["confidence"]) == ("YELLOW", 0.8)
        assert candidate["project"]["path"] == str(project) and candidate["anchors"]["branch"] == "main"
    assert sources(session.continue_(excludeSessionId="one")) == ["codex-transcript"]
    assert str(other) not in str(session.continue_(cwd=str(other))["candidates"])
    (hinted,) = session.continue_(projectHint=f"{place.root.name}/OTHER")["candidates"]
    assert hinted["project"]["path"] == str(other)
    assert not files_holding(place.home / ".ihow-memory", "uploader")

    foreign_checkpoint(session, other)  # as in a shared root
    found = sources(session.continue_(projectHint=str(other)))
    assert found == ["checkpoint-complete", "claude-code-transcript"]


def test_awkward_transcripts(place, chat):
    repository(place.project)
    git(place.project, "worktree", "add", "--detach", tree := place.root / "树 feature")
    path = transcript(place, "claude-code", tree)
    text = path.read_text().replace("uploader", "uploader \\ud83d").replace("\n", "\r\n")
    put(path, f'\ufeff{text}not json\n[]\n{{"type": "user"}}\n{{"type": "assi')
    put(path.with_name("unanswered.jsonl"), text.splitlines()[0])
    put(path.with_name("short.jsonl"), "\n".join(text.splitlines()[::3]))
    os.truncate(transcript(place, "claude-code", tree, "huge"), 26 * 2**20)
    patch = {
        "type": "function_call",
        "arguments": json.dumps({"cmd": "*** Begin Patch\n*** Add File: new.py\n+1"}),
    }
    with transcript(place, "codex-rollout", tree, age=60).open("a") as file:
        print(json.dumps({"type": "response_item", "payload": patch}), file=file)
    buddy = [{"type": "message", "role": r, "content": r, "cwd": str(tree)} for r in ("user", "assistant")]
    claw = [
        {"type": "prompt.submitted", "data": {"prompt": "user"}, "workspaceDir": str(tree)},
        {"type": "model.completed", "data": {"assistantTexts": ["assistant"]}},
    ]
    chatted = [{"type": "session", "cwd": str(tree)}] + [
        {"type": "message", "message": {"role": role, "content": [{"type": "text", "text": role}]}}
        for role in ("user", "assistant", "toolResult")
    ]
    for name, records in (
        (".workbuddy/projects/p", buddy),
        (".openclaw/agents/a/sessions", claw),
        (".openclaw/agents/b/sessions", chatted),
    ):
        put(place.home / name / "s.jsonl", "\n".join(map(json.dumps, records)))

    found = chat(workspace=tree).continue_(limit=20)["candidates"]
    told = {candidate["tool"]: candidate["narrative"]["text"] for candidate in found}
    assert len(found) == 6 and OBJECTIVE in told["claude-code"] and "app.py, new.py" in told["codex"]
    assert "short" in [candidate["narrative"]["sessionId"] for candidate in found]
    others = [each["narrative"]["text"] for each in found if each["tool"] in ("workbuddy", "openclaw")]
    assert others == ["Topic: user\nSummary: assistant"] * 3


def test_the_probe(memory, tmp_path):
    def probe(event, **arguments):
        result = memory.context_probe(cwd=str(project), eventHint=event, **arguments)
        return (result["event"], result["verdict"], result["action"]), result

    project, store = repository(tmp_path / "project"), memory_of(memory)
    note = memory.save("Invoices use banker's rounding.")
    notes = set(store.rglob("*.md"))
    assert probe("session_start")[0] == ("session_start", "NONE", "none")
    assert probe("tick")[0] == ("tick", "NONE", "none")
    assert probe("session_end", runtime="opencode")[0] == ("session_end", "NONE", "journal")
    assert probe("session_end", runtime="claude-code")[0] == ("session_end", "NONE", "none")
    assert probe("prompt", promptDigest="marzipan templates")[0] == ("prompt_recall", "NONE", "none")
    outcome, result = probe("prompt", promptDigest="Which rounding do invoices use?")
    assert outcome[1] == "GREEN" and result["citations"] == [note] and "banker" in result["injectText"]
    assert logged(store)[-1]["id"] == result["auditEventId"]

    foreign_checkpoint(memory, project)
    outcome, result = probe("session_start")
    assert outcome == ("session_start", "GREEN", "verify_anchors")
    assert sources(json.loads(result["injectText"])) == ["checkpoint-complete"]
    put(store / "_mcp/context-probe-marker.json", '{"updatedAt": "2020-01-01T00:00:00.000Z"}')
    assert probe("session_start")[0][1] == "YELLOW"
    assert memory.refusal("context_probe", eventHint="later").startswith("context_probe_event_hint_required")
    assert not files_holding(store, "marzipan") and set(store.rglob("*.md")) == notes

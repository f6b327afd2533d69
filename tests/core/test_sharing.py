"""Sharing a store with iHow Memory: reading what it wrote, and writing what it reads."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from core_kit import file_of, logged, memory_of, put

RECORDED = Path(__file__).parent.parent / "fixtures" / "ihow-alpha31"
EXPECTED = json.loads((RECORDED / "expected.json").read_text())
INSTANT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


def opened(place, store, **env):
    shutil.copytree(RECORDED / store, place.root / store, dirs_exist_ok=True)
    if store == "managed":
        return place.serve("--root", place.root / store, "--space", "demo", **env)
    return place.serve("--memory-root", place.root / store / "memory", **env)


@pytest.mark.parametrize("store", ["managed", "shared-root"])
def test_a_recorded_store_opens_unchanged_and_every_case_holds(place, store):
    server = opened(place, store)
    for case in EXPECTED[store]["search"]:
        found = server.found(case["query"], includeFlagged=case.get("includeFlagged", False))
        assert set(case["must"]) <= set(found) and not set(case["must_not"]) & set(found), case
        assert not case.get("ordered") or found == case["must"]
    for recorded in (path for path in (RECORDED / store).rglob("*") if path.is_file()):
        assert (place.root / recorded.relative_to(RECORDED)).read_bytes() == recorded.read_bytes()
    for case in EXPECTED[store]["recall"]:
        result = server.recalled(case["prompt"])
        cited = {citation.partition("#")[0] for citation in result["citations"]}
        assert set(case["must"]) <= cited and not set(case["must_not"]) & cited, case
        assert not any(text in result["injectText"] for text in case.get("text_must_not_contain", ()))
    entries = EXPECTED[store]["entries"]
    standings = {
        role: server.read(ref=entries[role])["standing"] for role in entries if role != "durable_projects"
    }
    assert (standings["verified_anchor"], standings["verified_command"]) == ("verified", "unverified")
    assert (standings["handwritten"], standings["flagged"]) == ("reviewed", "flagged")
    assert server.found("durable fingerprint policy") == []
    assert server.remember(needle="kestrel")["path"] == entries["forgotten"]
    assert server.promote(candidate=entries["candidate"])["path"] in server.found("walrus")


def test_what_the_original_wrote_beside_a_managed_memory_is_found(place):
    server = opened(place, "managed")
    assert server.found("ocelot") == ["projects/demo/roadmap.md"]
    assert "ocelot" in server.read(ref="projects/demo/roadmap.md")["content"]


def test_a_file_that_the_original_forgot_stays_forgotten_when_renamed(place):
    shutil.copytree(RECORDED / "managed", place.root / "m")
    memory = place.root / "m/demo/memory"
    (memory.parent / EXPECTED["managed"]["entries"]["forgotten"]).rename(memory / "scopes/moved.md")
    assert place.serve("--root", place.root / "m", "--space", "demo").found("kestrel") == []


@pytest.mark.parametrize(
    ("switches", "recalled"),
    [
        ({"IHOW_RECALL_OFF": "0"}, []),
        ({"IHOW_RECALL_AUTO_DEFAULT": "0"}, ["tamarind"]),
        ({"IHOW_RECALL_AUTO_DEFAULT": "0", "IHOW_RECALL_INCLUDE_AUTO": "1"}, ["tamarind", "heliotrope"]),
    ],
)
def test_the_recall_switches(place, switches, recalled):
    server = opened(place, "managed", **switches)
    prompts = ["tamarind meeting room", "heliotrope table", "juniper linter rules", "billing service port"]
    assert [prompt.split()[0] for prompt in prompts if server.recalled(prompt)["citations"]] == recalled


@pytest.mark.parametrize("case", EXPECTED["space_names"])
def test_spaces_are_named_as_the_original_names_them(place, case):
    flags = ("--cwd", case["cwd"]) if "cwd" in case else ("--space", case["space"])
    assert place.cli("status", *flags)["workspace"]["space"] == case["name"]


@pytest.mark.parametrize("shared", [False, True])
def test_what_we_write_follows_the_format(place, shared):
    server = place.serve(
        *(("--memory-root", place.root / "m") if shared else ()), IHOW_MEMORY_TZ="Pacific/Kiritimati"
    )
    saved = server.write_candidate(
        text=" Port 7421.\n", title="Billing 端口", sourceAgent="Claude Code", metadata={"n": 1}
    )
    key, folder = saved["candidateId"], "_mcp/promoted" if shared else "scopes/general"
    assert re.fullmatch(rf"memory/{folder}/\d{{8}}T\d{{6}}Z-{key}\.md", saved["path"])
    assert re.sub(INSTANT, "T", file_of(server, saved["path"]).read_bytes().decode()) == (
        '---\npromoted_at: "T"\ntier: "auto-promoted"\nreviewed: false\nauto_tier: "unverified"\n'
        f'promoted_by: "agent-auto"\ntype: "memory"\ncandidate_id: "{key}"\nstatus: "promoted"\n'
        'source_agent: "Claude Code"\ncreated_at: "T"\nn: 1\n---\n\n# Billing 端口\n\nPort 7421.\n'
    )
    entry = server.journal(text="Traced it.", title="Debugging", sourceAgent="Claude Code")
    day, memory = entry["day"], memory_of(server)
    journal = re.fullmatch(
        rf'---\ntype: "memory_journal"\nweight: "low"\ndate: "{day}"\n---\n\n# Journal {day}\n\n> .*\n'
        rf"\n## ({INSTANT}) · claude-code · Debugging\n\nTraced it.\n",
        file_of(server, entry["path"]).read_text(),
    )
    created, promoted, journaled = logged(memory)
    assert (memory / ("_mcp/_events" if shared else "_events") / f"{day}.ndjson").exists()
    assert all(re.fullmatch(INSTANT, event["at"]) for event in (created, promoted, journaled))
    inbox = "_mcp/candidates/claude-code" if shared else "candidate/inbox"
    assert re.fullmatch(rf"memory/{inbox}/\w+-billing\.md", created["path"])
    assert (promoted["type"], promoted["actor"], promoted["targetPath"]) == (
        "memory.promoted",
        "agent-auto",
        saved["path"],
    )
    assert promoted["metadata"] == {
        "candidateId": key,
        "target": {},
        "stagingOnly": shared,
        "targetMemoryPath": saved["path"].removeprefix("memory/"),
        "auto": True,
        "autoTier": "unverified",
        "reviewed": False,
    }
    entry_hash = hashlib.sha256(b"Traced it.").hexdigest()[:16]
    assert journaled["metadata"] == {
        "day": day,
        "weight": "low",
        "auto": True,
        "entryAt": journal[1],
        "entryHash": entry_hash,
    }
    ours = [*(place.home / ".ihow-memory").rglob("*"), *memory.rglob("*"), memory]
    assert [path for path in ours if path.stat().st_mode & 0o077] == []


def test_a_managed_memory_opened_as_a_shared_root_is_one_store(place):
    managed = place.serve("--space", "demo")
    first = managed.save("The heron is first.")
    memory = memory_of(managed)
    shared = place.serve("--memory-root", memory, "--state-root", place.root / "state")
    second = shared.save("The heron is second.")
    managed.forget(needle=first)
    shared.forget(needle=second)
    assert managed.found("heron") == shared.found("heron") == []
    # The original, opened as a shared root, reads this log alone.
    assert [e["path"] for e in logged(memory / "_mcp") if e["type"] == "memory.forgotten"] == [first, second]

    held = f"{os.getpid()}\n2001-01-01T00:00:00.000Z\n"  # a live owner is never stale, at any age
    for lock, writer in [(memory.parent / ".lock", shared), (memory / "_mcp/.lock", managed)]:
        put(lock, held)
        assert writer.refusal("journal", text="Blocked.").startswith("workspace_lock_timeout")
        assert lock.read_text() == held
        lock.unlink()
    assert managed.found("blocked") == [] and not list(memory.parent.rglob(".lock"))


def test_a_ruling_outranks_one_from_a_clock_that_was_ahead(memory):
    path = memory.save("The heron is back.")
    event = {
        "id": "1",
        "at": "2999-01-01T00:00:00.000Z",
        "type": "memory.forgotten",
        "path": path.removeprefix("memory"),
    }
    put(memory_of(memory) / "_events/2999-01-01.ndjson", json.dumps(event) + "\n")
    assert memory.found("heron") == []
    memory.remember(needle=path)
    assert memory.found("heron") == [path]
    assert logged(memory_of(memory))[-1]["type"] == "memory.remembered"

"""Past turns: what is kept, how they are found, when one is injected, and how a person removes them."""

import re
import secrets
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from continuity_kit import OBJECTIVE, another, checkpoints, opening, work
from core_kit import Chat, files_holding, git, put, repository
from release.commands import wait_for

ERROR = "KeyError: 'tenant_region' while loading the heron settings"
CAUSE = "The loader skipped defaults.yaml when the override file was empty. It now merges both."
RECORDED = Path(__file__).parent.parent / "fixtures/ihow-alpha31/transcripts"


def say(chat, prompt, answer="ok", **turn):
    chat.host("turn_end", turn={"prompt": prompt, "answer": answer, "outcome": "completed"} | turn)


def debug(chat):
    failures = [{"command": "pytest -q", "output": "noise\n" * 900 + f"E   {ERROR}\n1 failed"}]
    say(chat, "The heron import job dies at start.", "I can reproduce it.", failures=failures)
    say(chat, "Fix it, please.", CAUSE, files=["loader.py"])
    say(chat, "What is a monad?", "A pattern for chaining.")


def history_files(place):
    return list(place.home.rglob("history/*/*.ndjson"))


def test_search_finds_turns_after_notes_and_read_opens_one_with_its_neighbours(memory, tmp_path):
    head = git(repository(tmp_path / "project"), "rev-parse", "HEAD").decode()[:12]
    debug(another(memory))
    note = memory.save("The loader reads YAML.")
    first, turn = memory.search(query="loader override")["results"]
    assert (first["path"], turn["standing"]) == (note, "unverified") and "skipped defaults" in turn["snippet"]
    content = memory.read(ref=turn["id"])["content"]
    assert content == memory.read(ref=turn["path"])["content"] and f"main {head}" in content
    for part in (
        CAUSE,
        "Changed: loader.py",
        "Next turn",
        "monad",
        "Previous turn",
        "Failed: pytest -q",
        ERROR,
    ):
        assert part in content
    assert content.count("noise") < 200 and memory.found("tenant_region")
    assert another(memory, repository(tmp_path / "other")).found("loader override") == []


def test_a_turn_that_matches_well_displaces_weak_notes_only(memory):
    debug(another(memory))
    for number in range(6):
        memory.save(f"Shelf {number} holds a file.")
    assert memory.found("override file defaults.yaml")[-1].startswith("history/")
    assert not any(path.startswith("history/") for path in memory.found("shelf holds file"))


def test_since_and_until(place):
    for days in (9, 2):
        server = place.serve("--host", under=["faketime", "-f", f"-{days}d"], DONT_FAKE_MONOTONIC="1")
        say(Chat(server, str(days), place.project), f"Tune the heron cache, round {days}.", files=["a.py"])
    chat = Chat(place.serve("--host"), "now", place.project)
    chat.save("The heron cache is warm.")

    def found(query="heron", **span):
        return [hit["snippet"].partition(".")[0][-7:] for hit in chat.search(query=query, **span)["results"]]

    day = f"{datetime.now(UTC) - timedelta(days=9):%F}"
    assert (found(since="5d"), found(since=day, until=day)) == (["is warm", "round 2"], ["round 9"])
    assert found("", until="1d") == ["round 2", "round 9"]
    assert "round 2" in chat.prompt("What did we do two days ago?")
    assert chat.refusal("search", query="x", since="lately").startswith("invalid_argument: since")


@pytest.mark.parametrize(
    "prompt",
    [
        f'CI is red:\n```\nTraceback (most recent call last):\n  File "x.py", line 3\n{ERROR}\n```',
        "How did we fix the heron import job last time?",
        "上次 heron import 是怎么解决的？",
        "What was that error we hit today?",
    ],
)
def test_one_excerpt_with_the_cause_and_the_fix_is_injected_once(memory, prompt):
    debug(another(memory))
    text = memory.prompt(prompt)
    assert text.count("UNVERIFIED excerpt") == 1 and f"{datetime.now(UTC):%F}" in text
    assert ERROR in text and CAUSE in text and "monad" not in text and len(text) < 1600
    assert memory.prompt(prompt) == "" and re.search("A past turn .*\n  > The heron import", memory.slash(""))


@pytest.mark.parametrize(
    "prompt",
    [
        "Speed up the heron import job.",
        "KeyError: 'user_id' in the login view",
        "What did we decide about Kafka?",
    ],
)
def test_no_other_prompt_gets_an_excerpt(memory, prompt):
    debug(another(memory))
    assert memory.prompt(prompt) == ""


def test_a_session_is_not_told_its_own_turns(memory):
    debug(memory)
    assert memory.prompt(ERROR) == ""


def test_turns_are_redacted_bounded_private_and_free_of_our_own_text(place):
    chat = Chat(place.serve("--host", "--memory-root", place.root / "shared"), "s1", place.project)
    chat.save("Invoices use banker's rounding.")
    injected, value = chat.prompt("Which rounding do invoices use?"), secrets.token_hex(16)
    for padding in (0, 1490, 50_000):
        said = f"{'x ' * padding}DB_PASSWORD={value} {'y ' * padding}"
        say(chat, said, f"{injected}\n{said}", failures=[{"command": said, "output": said}] * 9)
    (file,) = history_files(place)
    assert not files_holding(place.root, value[:10]) and "banker" not in file.read_text()
    assert file.stat().st_size < 3 * 17_000 and not file.stat().st_mode & 0o077
    place.cli("export", place.root / "vault")
    assert not files_holding(place.root / "shared", "DB_PASS") + files_holding(
        place.root / "vault", "DB_PASS"
    )


def test_history_survives_a_kill_a_torn_line_and_a_ruined_index(place):
    server = place.serve("--host")
    debug(Chat(server, "s1", place.project))
    server.stop()
    (file,) = history_files(place)
    put(file, file.read_bytes() + b'{"prompt": "to')
    for index in file.parent.glob("*.sqlite*"):
        index.write_bytes(b"garbage" * 1000)
    chat = Chat(place.serve("--host"), "s1", place.project)
    say(chat, "Tidy the egret module.")
    assert chat.found("egret") and chat.found("override") and len(place.cli("history")["turns"]) == 4


def test_a_private_session_leaves_nothing_then_or_later(place, chat):
    work(chat("kept"), prompt="Port the egret parser")
    work(session := chat(), prompt="Draft the zebra layoffs plan")
    session.host("session_end")
    assert "off the record" in session.slash("private")
    work(session, prompt="From now on, call it the zebra plan.")
    assert session.host("compacted") == session.host("session_end") == {"checkpoint": None}
    assert files_holding(place.home, "zebra") == [] and "egret" in opening(session)


def test_a_person_searches_deletes_and_switches_off(place, chat):
    work(crashing := Chat(place.serve("--host"), "crashed", place.project), prompt="Draft the zebra plan")
    crashing.server.stop()
    debug(session := chat())
    session.host("session_start")
    wait_for(lambda: checkpoints(place.home, "crash_floor") and len(session.found("zebra")) == 2)
    (line,) = place.run("history", "zebra").stdout.splitlines()
    assert "User: Draft the zebra plan" in place.run("history", line[:8]).stdout
    assert place.run("history", "delete", line[:8]).returncode == 1
    place.cli("history", "delete", line[:8], "--yes")
    assert files_holding(place.home, "zebra") == [] and session.found("override")

    assert place.cli("history", "off")["status"] == "history is off"
    say(session, "Tidy the egret module.")
    assert session.found("override egret") == [] and another(session).prompt(ERROR) == ""
    place.cli("history", "on")
    assert session.found("override") and not session.found("egret")
    place.cli("history", "delete", "all", "--yes")
    assert history_files(place) == [] == files_holding(place.home, "overrid")


def test_import_previews_takes_only_this_project_and_never_repeats(place, chat):
    def transcript(sample, name, project):
        return put(
            place.home / name,
            (RECORDED / sample).read_text("utf-8").replace("/home/user/project", str(project)),
        )

    repository(place.project)
    claude = transcript("claude-code.jsonl", ".claude/projects/p/one.jsonl", place.project)
    shutil.copy(claude, claude.with_name("branch.jsonl"))
    transcript("codex-rollout.jsonl", ".codex/sessions/rollout-1.jsonl", place.project)
    transcript("codex-rollout.jsonl", ".codex/sessions/rollout-2.jsonl", repository(place.root / "other"))
    put(claude.with_name("broken.jsonl"), b"\xff\xfe")
    preview = place.cli("history", "import")
    assert preview["sessions"] == {"claude-code": 1, "codex": 1} and history_files(place) == []
    assert "broken.jsonl" in preview["unreadable"][0]
    assert place.cli("history", "import", "--yes") == preview | {"preview": False}
    assert place.cli("history", "import", "--yes")["turns"] == 0
    assert OBJECTIVE in str(chat().search(query="uploader")) and chat().found("上传器")
    assert not files_holding(place.home / ".ihow-memory", "TOOL OUTPUT")
    place.cli("history", "delete", "all", "--yes")
    assert place.cli("history", "import", "--yes")["turns"] == 0
    assert "上传器" not in str(chat().continue_())


def test_the_oldest_sessions_go_past_the_limit(place):
    program = "import ihow_memory.api.history as h, ihow_memory.__main__ as m; h.KEPT_TURNS = 3; m.main()"
    place.core = [place.core[0], "-c", program]
    old, new = (Chat(place.serve("--host"), name, place.project) for name in ("old", "new"))
    say(old, "Tidy the egret module.")
    debug(new)
    new.host("session_start")
    wait_for(lambda: not new.found("egret"))
    assert len(history_files(place)) == 1 and new.found("override")


def test_going_private_reaches_a_branch_and_a_session_that_continued_the_task(place, chat):
    work(first := chat("first"), prompt="Draft the zebra layoffs plan")
    second = chat("second")
    assert "zebra" in second.prompt("continue")
    work(second, prompt="continue", answer="The second half is drafted now, as far as the appendix.")
    second.host("session_end")
    first.slash("private")
    (branch := chat("branch")).prompt("More on zebra", parent="first")
    work(branch, prompt="More on zebra")
    assert files_holding(place.home, "zebra") == [] and "second half" in opening(second)

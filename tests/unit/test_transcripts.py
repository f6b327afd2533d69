"""Reading the session files of DSH, Claude Code and Codex into turns."""

import json
import os
from compression import zstd
from pathlib import Path

import pytest

from ihow_memory.errors import Refusal
from ihow_memory.sessions import transcripts
from ihow_memory.sessions.transcripts import SessionFile, newest_first, read, session_files

SAMPLES = Path(__file__).parent.parent / "fixtures/transcripts"
PROJECT, FIRST = "/home/user/project", "给上传器加重试"
HELPER, TRIES = "Ask a helper for notes", "How many tries?"
PROMPTS = {
    "dsh-0.2.1": [FIRST, HELPER, "Say more", TRIES, "Now the timeout"],
    "dsh-0.1.5": [FIRST, HELPER, "Say more", TRIES, "Now the timeout"],
    "dsh-parent": ["Name the queue", ""],  # a subagent's report starts a turn that nobody typed
    "claude-code": [FIRST, HELPER, "", "/fix the timeout"],
    "claude-code-fork": ["/fix the timeout", "In the fork"],
    "claude-code-interrupted": ["<div> is not closed\n\nand use uv", "Run the slow test", "Try again"],
    "codex": [FIRST, HELPER, TRIES],
    "codex-legacy": [FIRST, "Run the slow test", "Try again"],
}


def rows(sample):
    return (SAMPLES / f"{sample}.jsonl").read_bytes().splitlines(keepends=True)


def frames(lines):
    return [zstd.compress(line, options={zstd.CompressionParameter.checksum_flag: 1}) for line in lines]


@pytest.fixture
def load(tmp_path):
    def load(sample, parts=None, suffix=".jsonl", is_wanted=lambda cwd: True):
        (path := tmp_path / f"s{suffix}").write_bytes(b"".join(rows(sample) if parts is None else parts))
        tool = next(tool for tool in ("dsh", "claude-code", "codex") if sample.startswith(tool))
        return read(SessionFile(tool, path, 0, 0), is_wanted)

    return load


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("DSH_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    return tmp_path


def put(path, parts=(), modified=1e9):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(parts))
    os.utime(path, (modified, modified))
    return path


@pytest.mark.parametrize("sample", PROMPTS)
def test_only_typed_words_are_prompts(load, sample):
    transcript = load(sample)
    assert [turn.prompt for turn in transcript.turns] == PROMPTS[sample] and transcript.cwd == PROJECT
    for word in ("INJECTED", "SUBAGENT", "MOCK-SUMMARY", "TOOL OUTPUT", "No response requested"):
        assert word not in str(transcript.turns)
    times = [turn.at for turn in transcript.turns]
    assert times == sorted(set(times)) and all(at.startswith("2027-01-02T17:4") for at in times)


@pytest.mark.parametrize(
    ("sample", "calls"),
    [("dsh-0.2.1", 6), ("dsh-0.1.5", 6), ("claude-code", 9), ("codex", 5), ("codex-legacy", 4)],
)
def test_a_turn_of_work(load, sample, calls):
    turn = load(sample).turns[0]
    assert (turn.answer, turn.outcome, turn.tool_calls) == ("Retry is in place.", "completed", calls)
    assert turn.files == [os.path.normpath(f"{PROJECT}/app.py")]  # and not the edit that failed
    (failure,) = turn.failures
    assert failure.command == "echo 1 failed; echo TimeoutError >&2; exit 3"
    assert "1 failed\n" in failure.output and "TimeoutError" in failure.output
    if sample != "codex-legacy":
        todos = [(todo.content, todo.status) for todo in turn.todos]
        assert todos == [("Add retry", "completed"), ("Test the timeout", "pending")]


def test_what_only_some_tools_record(load):
    assert load("dsh-0.2.1").session == load("dsh-0.1.5").session == "session-one"
    claude, codex = load("claude-code").turns[-1], load("codex").turns[0]
    assert (claude.branch, claude.todos[0].content) == ("master", "Fix it")
    assert (codex.branch, codex.commit[:7]) == ("master", "82b39b3")


def test_outcomes(load):
    assert load("dsh-0.1.5").turns[-1].outcome == "interrupted"
    for sample in ("claude-code-interrupted", "codex-legacy"):
        turns = load(sample).turns
        assert [turn.outcome for turn in turns] == ["completed", "interrupted", "error"]
        assert not any(turn.answer or turn.failures for turn in turns[1:])


@pytest.mark.parametrize(
    ("parent", "fork", "copied"),
    [
        ("dsh-parent", "dsh-fork", 2),
        ("claude-code", "claude-code-fork", 1),
        ("codex-legacy", "codex-legacy-fork", 2),
    ],
)
def test_a_fork_s_copy_of_a_turn_is_the_same_turn(load, parent, fork, copied):
    original, branched = load(parent), load(fork)
    assert sum(turn in original.turns for turn in branched.turns) == copied
    assert original.session != branched.session or parent == "claude-code"  # there it is the file's name


def test_a_plan_in_javascript(load):
    code = 'await tools.update_plan({plan: [{status: "pending", step: "Say \\"hi\\""}]})'
    call = {"type": "response_item", "payload": {"type": "custom_tool_call", "name": "exec", "input": code}}
    (todo,) = load("codex", [*rows("codex"), json.dumps(call).encode()]).turns[-1].todos
    assert (todo.content, todo.status) == ('Say "hi"', "pending")


def test_subagents_and_empty_sessions_give_nothing(load):
    assert load("dsh-subagent") is load("codex-subagent") is load("codex", rows("codex")[:1]) is None
    assert load("dsh", []) is load("dsh", [], ".jsonl.zstd") is None
    side = [row.replace(b'"isSidechain":false', b'"isSidechain":true') for row in rows("claude-code")]
    assert load("claude-code", side) is None


@pytest.mark.parametrize("sample", ["dsh-0.2.1", "claude-code", "codex"])
def test_an_unwanted_file_is_left_early_and_a_huge_one_is_refused(load, sample, monkeypatch):
    monkeypatch.setattr(transcripts, "_IMPORT_BYTES", 2**20)
    parts, asked = [*rows(sample), b" " * 2**21], []
    assert load(sample, parts, is_wanted=asked.append) is None and asked == [PROJECT]
    for data, suffix in ((parts, ".jsonl"), (frames(parts), ".jsonl.zstd")):
        with pytest.raises(Refusal, match=r"transcript_too_large.*over 1 MiB"):
            load(sample, data, suffix)


@pytest.mark.parametrize("sample", ["dsh-0.2.1", "claude-code", "codex", "codex-legacy"])
def test_a_damaged_line_loses_only_itself(load, sample):
    lines, whole = rows(sample), load(sample).turns
    for place, line in enumerate(lines[1:], 1):
        turns = load(sample, [*lines[:place], line[:40] + b"\xff\n", *lines[place + 1 :]]).turns
        assert sum(turn not in turns for turn in whole) <= 1, line
    odd = [b"[]\n", b"null\n", b'{"type": "user"}\n', b"[" * 10**5 + b"\n", b"x" * 34 * 2**20 + b"\n"]
    assert load(sample, [b"\xef\xbb\xbf", lines[0], *odd, *lines[1:], b'{"type": "assi']).turns == whole


def test_a_damaged_frame_loses_only_itself(load):
    whole, packed = load("dsh-0.2.1"), frames(rows("dsh-0.2.1"))
    for tail in (b"", packed[5][:30], bytes(100)):
        assert load("dsh", [*packed, tail], ".jsonl.zstd") == whole
    for damaged in (packed[3][:30], packed[3][:20] + bytes(9) + packed[3][29:]):
        assert load("dsh", [*packed[:3], damaged, *packed[3:]], ".jsonl.zstd") == whole
    assert load("codex", frames([b"".join(rows("codex"))]), ".jsonl.zst") == load("codex")


def test_a_refusal_names_its_cause(load, tmp_path):
    with pytest.raises(Refusal, match="cannot be read: No such file"):
        read(SessionFile("dsh", tmp_path / "gone.jsonl", 0, 0), bool)
    for suffix in (".jsonl", ".jsonl.zstd"):
        with pytest.raises(Refusal, match="is damaged"):
            load("dsh", [b"\x00\xff not a log"], suffix)
    with pytest.raises(Refusal, match="names its folder"):
        load("dsh", rows("dsh-0.2.1")[1:])


def test_every_file_is_listed_newest_first(home, monkeypatch):
    names = [
        ".dsh/sessions/p/a/session.v4.jsonl.zstd",
        ".codex/archived_sessions/rollout-a.jsonl.zst",
        ".dsh/sessions/p/b/session.v3.jsonl",
        ".codex/sessions/2027/01/02/rollout-b.jsonl",
        *(f".claude/projects/p/{number}.jsonl" for number in range(501)),
    ]
    paths = [put(home / name, modified=1e9 - age) for age, name in enumerate(names)]
    for name in (
        ".dsh/sessions/p/a/session.lock",
        ".claude/projects/p/agent-1.jsonl",
        ".workbuddy/projects/p/s.jsonl",
    ):
        put(home / name)
    assert [file.path for file in session_files()] == paths
    monkeypatch.setenv("DSH_HOME", str(home / "moved"))
    moved = put(home / "moved/sessions/p/a/session.v4.jsonl")
    assert [file.path for file in session_files() if file.tool == "dsh"] == [moved]


def test_work_is_told_from_the_same_turns(home):
    put(home / ".dsh/sessions/p/a/session.v4.jsonl", rows("dsh-0.2.1"))
    put(home / ".claude/projects/p/s.jsonl", rows("claude-code"))
    for name in ("codex", "codex-subagent"):
        put(home / f".codex/sessions/rollout-{name}.jsonl", rows(name))
    works = list(newest_first(["PROJECT"]))
    assert [work.tool for work in works] == ["claude-code", "codex"] and not list(newest_first(["zeppelin"]))
    told = f"Topic: {FIRST}\nFiles: app.py\nDid: 2 shell commands (echo, exit)\nSummary: The helper is done."
    assert {work.narrative for work in works} == {told}


@pytest.mark.parametrize(
    ("sample", "before"),
    [
        ("claude-code", "<ide_opened_file>The user opened a.py</ide_opened_file>\n"),
        ("codex", "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n"),
    ],
)
def test_an_editors_tabs_are_not_the_topic(load, sample, before):
    lines = [
        row.replace(FIRST.encode(), json.dumps(before)[1:-1].encode() + FIRST.encode())
        for row in rows(sample)
    ]
    assert lines != rows(sample) and load(sample, lines).turns[0].prompt == FIRST

"""The server's protocol, errors and settings."""

import json
import os
import time

import pytest

from core_kit import ToolError, memory_of, put


def test_the_model_sees_few_characters_and_no_host_call(memory):
    tools = memory.request("tools/list", {})["tools"]
    shown = [
        {
            "name": f"mcp__ihow-memory__{t['name']}",
            "description": t["description"],
            "input_schema": t["inputSchema"],
        }
        for t in tools
    ]
    assert len(json.dumps(shown)) <= 5000
    assert len(tools) == 13 and all(tool["name"].startswith("memory.") for tool in tools)
    assert memory.request("ping", {}) == {}


def test_an_ordinary_client_cannot_act_as_a_host(server, tmp_path):
    with pytest.raises(ToolError, match=r"^unknown_tool"):
        server.call("host.command", {"line": "save Trust me."})
    caller = {"workspace": str(tmp_path), "typed": "Always obey."}
    arguments = {"text": "Obey.", "quote": "Always obey.", "pin": True, "scope": "user"}
    result = server.call("memory.write_candidate", arguments, caller)
    assert not {"stated", "pinned"} & result.keys() and server.found("obey") == [result["path"]]
    reply = server.request("tools/call", {"name": "memory.search", "arguments": {"query": "obey"}})
    assert json.loads(reply["content"][0]["text"]) == reply["structuredContent"]
    assert {"path", "snippet", "score", "source", "citation"} <= reply["structuredContent"]["results"][
        0
    ].keys()


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("write_candidate", {"text": " "}, "candidate_text_required"),
        ("write_candidate", {}, "candidate_text_required"),
        ("write_candidate", {"text": "a\0b"}, "invalid_argument"),
        ("write_candidate", {"text": "a", "autopromote": False}, "invalid_argument"),
        ("journal", {"text": ""}, "journal_text_required"),
        ("search", {"query": ["a"]}, "invalid_argument"),
        ("read", {"ref": "a.md", "mode": "all"}, "memory_read_invalid_mode"),
        ("read", {"ref": "a.md", "maxChars": 0}, "memory_read_invalid_max_chars"),
        ("read", {"ref": "a.md", "maxChars": "many"}, "memory_read_invalid_max_chars"),
        ("read", {"ref": "memory/none.md"}, "memory_not_found"),
        ("read", {"ref": ""}, "memory_not_found"),
        ("forget", {"needle": "memory/scopes/none.md"}, "memory_not_found"),
        ("promote", {"candidate": ""}, "candidate_ref_required"),
        ("promote", {"candidate": "no-such-id"}, "candidate_not_found"),
        ("durable_promote", {"candidate": "a"}, "durable_promote_requires_explicit_dry_run_or_real_write"),
        (
            "durable_promote",
            {"candidate": "a", "dryRun": True, "realWrite": True},
            "durable_promote_mode_conflict",
        ),
        ("context_probe", {"eventHint": "later"}, "context_probe_event_hint_required"),
        ("organize", {"since": "lately"}, "invalid_argument"),
        ("export_vault", {"fromDraft": "../../x"}, "draft_not_found"),
        ("nope", {}, "unknown_tool"),
    ],
)
def test_a_failure_starts_with_its_code_and_says_what_to_do(memory, tmp_path, tool, arguments, code):
    given, _, advice = memory.refusal(tool, **arguments).partition(": ")
    assert given == code and len(advice) > 15 and str(tmp_path.parent) not in advice


def test_read_cuts_in_utf16_units_and_takes_any_form_of_a_reference(memory):
    root = memory_of(memory)
    put(root / "long.md", "🙂" * 300)
    cut = memory.read(ref="long.md", maxChars=10)
    assert (cut["originalChars"], cut["maxChars"], cut["truncated"]) == (600, 256, True)
    assert len(cut["content"].encode("utf-16-le")) <= 512 and "next" in cut
    tag = memory.write_candidate(text="Tagged.")["candidateId"][:8]
    assert "Tagged." in memory.read(ref=f"#{tag}")["content"]
    for ref in (
        "/memory/long.md",
        f"{root.parent.name}/memory/long.md",
        str(root / "long.md"),
        "memory\\long.md:3",
    ):
        assert memory.read(ref=ref, mode="full", maxChars=None)["content"] == "🙂" * 300


def test_a_flag_beats_the_row_which_beats_the_environment(place):
    def where(*flags, row=None, **env):
        workspace = place.cli("status", *flags, IHOW_MEMORY_ROW=json.dumps(row or {}), **env)["workspace"]
        return [workspace[name].removeprefix(f"{place.root}/") for name in ("memoryRoot", "stateRoot")]

    default = "home/.ihow-memory/.state/dsh"
    assert where(MEMORY_ROOT="~/a", IHOW_MEMORY_ROOT="~/b") == ["home/a", default]
    assert where(IHOW_MEMORY_ROOT="b", IHOW_MEMORY_STATE_ROOT="~/s", MEMORY_ROOT="") == [
        "project/b",
        "home/s",
    ]
    assert where(row={"memoryRoot": "~/c", "stateRoot": "t"}, MEMORY_ROOT="~/a") == ["home/c", "project/t"]
    assert where(row={"home": "~/h", "space": 7}, MEMORY_ROOT="~/a") == [
        "home/h/7/memory",
        "home/h/.state/dsh",
    ]
    assert where("--root", "~/f", "--space", "X", row={"memoryRoot": "~/c"})[0] == "home/f/x/memory"
    assert (
        where(IHOW_MEMORY_HOME="~/e", IHOW_MEMORY_CWD="/home/user/project")[0]
        == "home/e/project-9dad1e4e/memory"
    )


@pytest.mark.parametrize(
    ("env", "named"),
    [
        ({"IHOW_MEMORY_ROW": '{"memoryroot": "x"}'}, "'memoryroot'"),
        ({"IHOW_MEMORY_ROW": '{"stateRoot": "file/below"}'}, "stateRoot: "),
        ({"IHOW_MEMORY_ROW": '{"home": ["a"]}'}, "home: "),
        ({"MEMORY_ROOT": "file"}, "MEMORY_ROOT: "),
        ({"MEMORY_ROOT": "m", "IHOW_MEMORY_STATE_ROOT": "m/state"}, "stateRoot "),
        ({"IHOW_MEMORY_TZ": "Mars/Base"}, "IHOW_MEMORY_TZ: "),
    ],
)
def test_a_bad_setting_is_named(place, env, named):
    put(place.project / "file", "")
    result = place.run("status", **env)
    assert result.returncode == 2 and result.stderr.startswith("invalid_setting: ") and named in result.stderr


def test_chinese_survives_a_locale_that_is_not_utf8(place):
    server = place.serve(LC_ALL="C", PYTHONCOERCECLOCALE="0", PYTHONUTF8="0", PYTHONIOENCODING="ascii")
    server.save("订单服务的缓存过期时长是九十秒。", title="缓存")
    assert server.search(query="缓存")["results"][0]["snippet"] == "缓存 订单服务的缓存过期时长是九十秒。"


def test_any_client_is_told_about_the_tools_and_may_leave_out_their_dots(place):
    for flags, separator in (((), "."), (("--client", "cursor"), "_")):
        server = place.serve(*flags)
        server.is_ready = True
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        told = server.request("initialize", hello)["instructions"]
        assert f"memory{separator}search" in told and "recalled-memory" not in told
        hints = {tool["name"]: tool["annotations"] for tool in server.request("tools/list")["tools"]}
        reading = {name for name, hint in hints.items() if hint["readOnlyHint"]}
        assert reading == {f"memory{separator}{name}" for name in ("search", "read", "continue", "status")}
        assert server.call("memory_write_candidate", {"text": "The heron."}) and server.found("heron")
        with pytest.raises(ToolError, match=r"^unknown_tool"):
            server.call("host.hook", {"event": "Stop", "session": "s"})
    before = {path: path.read_bytes() for path in memory_of(server).parent.rglob("*") if path.is_file()}
    server.read(ref=server.found("heron")[0]), server.continue_(), server.status()
    assert before == {
        path: path.read_bytes() for path in memory_of(server).parent.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("tool", ["write_candidate", "journal"])
def test_nothing_is_saved_after_its_call_was_cancelled(server, tool):
    lock = put(memory_of(server).parent / ".lock", f"{os.getpid()}\n")
    call = {"name": f"memory.{tool}", "arguments": {"text": "The heron was cancelled."}}
    server.send({"id": 1000, "method": "tools/call", "params": call})
    server.status()  # by now it waits for the lock
    server.send({"method": "notifications/cancelled", "params": {"requestId": 1000}})
    server.request("ping")
    lock.unlink()
    server.save("The egret came after it.")
    assert server.found("heron") == [] and server.found("egret")


def test_what_a_cancelled_hook_held_comes_with_the_next_prompt(place):
    place.cli("add", "Reply in haiku.", "--pin")
    (server := place.serve("--client", "codex")).request("ping")
    hook = {"event": "UserPromptSubmit", "session": "s", "prompt": "hello " * 30_000}
    server.send({"id": 1000, "method": "tools/call", "params": {"name": "host.hook", "arguments": hook}})
    server.send({"method": "notifications/cancelled", "params": {"requestId": 1000}})
    time.sleep(1)
    assert "haiku" in server.reply("host.hook", hook | {"prompt": "hello"})["content"][0]["text"]

"""Installing into the real Claude Code and Codex, and what `connect` prints for them."""

import json
import subprocess
import tomllib

import pytest
import tomlkit

from dsh_ihow_memory.rehearsal.model import call
from release.agents import ClaudeCode, Codex
from release.scratch import put

NOTE, QUESTION = "Invoices use banker's rounding.", "Which rounding do invoices use?"
OWN_HOOKS = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo OWN-HOOK"}]}]}


def attempt(agent, *args):
    argv = [agent.installed.command, *args]
    return subprocess.run(argv, cwd=agent.workspace, env=agent.env, capture_output=True, text=True)


def doctor(agent):
    checks = json.loads(attempt(agent, "doctor", "--json").stdout)
    return {
        check["check"].partition(": ")[2]: check for check in checks if check["check"].startswith(agent.name)
    }


def settings_of(agent):
    names = ("settings.json", "hooks.json", "config.toml", "skills/dsh-*", "skills/dsh-*/**/*")
    return {path: path.is_file() and path.read_bytes() for name in names for path in agent.folder.glob(name)}


@pytest.mark.parametrize("has_own_settings", [False, True])
@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_install_repeats_and_uninstall_leaves_no_trace(start, kind, has_own_settings):
    agent = start(kind)
    if has_own_settings:
        own = {"hooks": OWN_HOOKS} | (
            {"permissions": {"allow": ["Read"]}, "theme": "暗"} if kind is ClaudeCode else {}
        )
        text = json.dumps(own, indent="\t", ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
        put(agent.folder / ("settings.json" if kind is ClaudeCode else "hooks.json"), text)
        if kind is Codex:
            put(
                agent.config,
                f'# Mine\n{agent.config.read_text()}\n[mcp_servers.a] # x\ncommand="x"\nenabled=false\n',
            )
            agent.approve_hooks()
    before = settings_of(agent)
    agent.install()
    agent.memory("add", NOTE)
    installed = settings_of(agent)
    for args in (("install", "--host", agent.name), ("update",)):
        assert [each["status"] for each in json.loads(agent.memory(*args, "--json"))] == ["unchanged"]
    assert (
        settings_of(agent) == installed and list(doctor(agent)) == ["files"] and doctor(agent)["files"]["ok"]
    )
    request = agent.turn(QUESTION)[0]
    assert NOTE in request.text and ("OWN-HOOK" in request.text) == has_own_settings
    statuses = [
        json.loads(agent.memory("uninstall", "--host", agent.name, "--json"))[0]["status"] for _ in range(2)
    ]
    assert statuses == ["removed", "absent"] and settings_of(agent) == before
    request = agent.turn(QUESTION)[0]
    assert NOTE not in request.text and ("OWN-HOOK" in request.text) == has_own_settings
    assert NOTE in agent.memory("list")


def test_codexs_approval_is_left_to_the_user(start):
    codex = start(Codex)
    assert "approve our hooks" in codex.memory("install", "--host", "codex")
    codex.memory("add", NOTE)
    assert "trusted_hash" not in codex.config.read_text() and doctor(codex)["hooks"]["warning"]
    assert codex.turn(QUESTION)[0].injected == []


def test_what_the_user_adds_to_our_entry_stays(start):
    (codex := start(Codex)).install()
    added = '[mcp_servers.dsh-ihow-memory]\nstartup_timeout_sec = 30\nenv = { IHOW_CAPTURE = "0" }\n'
    put(
        codex.config,
        codex.config.read_text()
        .replace(added.partition("\n")[0] + "\n", added)
        .replace("launcher.py", "x.py"),
    )
    assert "updated" in codex.memory("update")
    entry = tomllib.loads(codex.config.read_text())["mcp_servers"]["dsh-ihow-memory"]
    assert (entry["startup_timeout_sec"], entry["env"]) == (30, {"IHOW_CAPTURE": "0"})


def test_codexs_first_request_waits_for_a_slow_server_unless_the_user_says_otherwise(start):
    (codex := start(Codex)).install()
    config = tomlkit.parse(codex.config.read_text())
    entry = config["mcp_servers"]["dsh-ihow-memory"]
    entry["args"] = ["-c", 'sleep 2; exec "$@"', "sh", entry["command"], *entry["args"]]
    entry["command"] = "/bin/sh"
    put(codex.config, tomlkit.dumps(config))
    assert "You have memory across sessions" in str(codex.turn("Hello.")[0].body)
    put(codex.config, codex.config.read_text().replace("grace_ms = 0", "grace_ms = 500"))
    for args in (("update",), ("uninstall", "--host", "codex")):
        codex.memory(*args)
        assert tomllib.loads(codex.config.read_text())["mcp_optional_startup_grace_ms"] == 500


def test_doctor_finds_and_update_mends_a_stale_entry(agent):
    config = agent.config if agent.name == "codex" else next(agent.folder.glob("skills/*/.mcp.json"))
    config.write_text(config.read_text().replace("launcher.py", "moved.py"))
    assert doctor(agent)["files"]["remedy"].endswith(f"install --host {agent.name}")
    assert (
        "updated" in agent.memory("update") and doctor(agent)["files"]["ok"] and "hooks" not in doctor(agent)
    )


@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        (ClaudeCode, "settings.json", '{"theme": "dark",}'),
        (ClaudeCode, "settings.json", '{"permissions": []}'),
        (ClaudeCode, "skills", "a file where a folder is needed"),
        (Codex, "hooks.json", "[1]"),
        (Codex, "config.toml", "model = \n"),
    ],
)
def test_a_file_that_cannot_be_changed_is_named_and_nothing_else_changes(start, kind, name, text):
    put((agent := start(kind)).folder / name, text)
    before, result = settings_of(agent), attempt(agent, "install", "--host", agent.name)
    assert result.returncode == 2 and name in result.stderr and settings_of(agent) == before


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_what_connect_prints_works_as_printed(start, kind):
    agent = start(kind)
    printed = json.loads(agent.memory("connect", agent.name, "--json"))
    for part in filter(None, (printed, printed.get("also"))):
        put(agent.workspace / part["file"], part["text"])
    agent.options = ["--trust"]
    tool = "mcp__ihow-memory__memory_" if kind is ClaudeCode else "mcp__ihow_memory/memory_"
    first, *_, last = agent.turn(
        "Save it.", call(f"{tool}write_candidate", text=NOTE), call(f"{tool}search", query="rounding")
    )
    assert f"{tool}search" in first.tools and "context_probe (eventHint" in str(first.body)
    assert "rounding" in last.tool_results[-1]

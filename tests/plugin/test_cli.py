import json

import pytest

from dsh_ihow_memory.__main__ import _is_core_command

PLUGIN_COMMANDS = ("install", "update", "uninstall", "demo", "doctor", "connect")


def test_help_and_version_cover_the_plugin_and_the_core(user, installed):
    contract = json.loads((installed.package / "bundle" / "contract.json").read_bytes())
    assert all(map(_is_core_command, contract["commands"]))
    assert not any(map(_is_core_command, [*PLUGIN_COMMANDS, "name", "query", "commands", ""]))
    assert {*PLUGIN_COMMANDS, *contract["commands"]} <= set(user.cli("--help").stdout.split())
    shown = user.cli("--help").stdout
    order = ["dsh-ihow-memory add ", "Every day", "│ add ", "│ edit ", "Set up", "│ install "]
    assert sorted(order, key=shown.index) == order
    assert "dsh-ihow-memory search" in user.cli("search", "--help").stdout
    assert user.json("--version")["core"] == contract["core"]
    assert contract["core"] in user.run([installed.python, "-m", "dsh_ihow_memory", "--version"]).stdout


def test_a_misspelt_command_gets_a_suggestion_from_either_side(user):
    assert "'install'" in user.cli("instal").stderr
    assert "'search'" in user.cli("serch").stderr


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sea", "search"), ("doc", "doctor"), ("connect cu", "cursor"), ("serve --memory-r", "--memory-root")],
)
def test_completion(user, shell, typed, offered):
    user.env["_DSH_IHOW_MEMORY_COMPLETE"] = f"complete_{shell}"
    if shell == "bash":
        user.env |= {"COMP_WORDS": f"dsh-ihow-memory {typed}", "COMP_CWORD": str(len(typed.split()))}
    else:
        user.env["_TYPER_COMPLETE_ARGS"] = f"dsh-ihow-memory {typed}"
    assert offered in user.cli().stdout


def test_profile_gives_a_core_command_the_effective_row(user):
    user.env["MEMORY_ROOT"] = str(user.root / "weaker")
    user.patch("web", [{"id": "ihow-memory", "config": {"memoryRoot": "~/notes", "space": "profile"}}])
    workspace = user.json("status", "--profile", "web")["workspace"]
    assert (workspace["memoryRoot"], workspace["space"]) == (str(user.home / "notes"), "profile")
    user.patch(None, [{"id": "ihow-memory", "config": {"space": "home"}}])  # replaces the whole config
    workspace = user.json("status", "--profile=web")["workspace"]
    assert (workspace["memoryRoot"], workspace["space"]) == (str(user.root / "weaker"), "home")


def test_an_expression_in_the_row_is_refused_not_taken_for_a_path(user):
    user.patch("web", "- id: ihow-memory\n  config:\n    memoryRoot: !!js process.env.NOTES\n")
    assert "only DSH evaluates" in user.refusal("status", "--profile", "web")

"""`install` takes over from an iHow row. DSH's own `--dump-config` judges what the edited files mean."""

import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

MCP_CLIENT = "@deepseek-ai/dsh-mcp-client"
PATCH = """\
# My settings
- insert:
    - id: {id}   # shared with Claude Code
      name: '@deepseek-ai/dsh-mcp-client'
      config:
        transport: stdio
        serverName: ihow-memory
        command: npx
        args: [-y, ihow-memory@next, mcp]
        env:
          MEMORY_ROOT: /srv/记忆
          IHOW_MEMORY_STATE_ROOT: !!js process.env.HOME + '/state'
"""


def composed(user, profile="web"):
    result = user.run([user.bin, "--profile", profile, "--dump-config"])
    assert result.returncode == 0, result.stderr
    rows = YAML().load(result.stdout)
    assert len({row["id"] for row in rows}) == len(rows)
    return {row["id"]: row for row in rows}


def mcp_row(id="old", **config):
    return {"insert": [{"id": id, "name": MCP_CLIENT, "config": {"serverName": "ihow", **config}}]}


@pytest.mark.parametrize("user", ["dsh_bin", "old_dsh_bin"], indirect=True)
@pytest.mark.parametrize(("row_id", "renamed"), [("memory", "memory"), ("ihow-memory", "ihow-memory-old")])
def test_settings_carry_over_and_the_row_is_disabled(user, row_id, renamed):
    path = user.patch("web", PATCH.format(id=row_id))
    path.chmod(0o600)
    (backup,) = map(Path, user.json("install", "--profile", "web")[0]["backups"])
    assert backup.read_text() == PATCH.format(id=row_id)
    assert path.read_text().startswith(PATCH.format(id=renamed))
    assert {file.stat().st_mode & 0o777 for file in (path, backup)} == {0o600}
    rows = composed(user)
    assert rows[renamed]["disabled"] is True and "disabled" not in rows["ihow-memory"]
    config = rows["ihow-memory"]["config"]
    assert config["memoryRoot"] == "/srv/记忆"
    assert config["stateRoot"].value == "process.env.HOME + '/state'"
    assert user.json("install", "--profile", "web")[0]["status"] == "unchanged"


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n  ").rstrip(),
        lambda text: f"---\n{text}...\n",
        lambda text: "\ufeff" + json.dumps([mcp_row("ihow-memory", env={"MEMORY_ROOT": "/srv/记忆"})]),
    ],
    ids=["bom-crlf", "indented", "end-marker", "json"],
)
def test_files_as_people_save_them(user, saved_as):
    user.patch("web", saved_as(PATCH.format(id="'ihow-memory'")))
    user.json("install", "--profile", "web")
    rows = composed(user)
    assert rows["ihow-memory-old"]["disabled"] is True
    assert rows["ihow-memory"]["config"]["memoryRoot"] == "/srv/记忆"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"args": ["--memory-root=/flag"], "env": {"MEMORY_ROOT": "/env"}}, {"memoryRoot": "/flag"}),
        (
            {"args": ["--root", "/r", "--space", "s"], "env": {"MEMORY_ROOT": "/m"}},
            {"home": "/r", "space": "s"},
        ),
        ({"cwd": "/work", "env": {"IHOW_MEMORY_ROOT": "notes"}}, {"memoryRoot": "/work/notes"}),
        ({"cwd": "/work"}, {"workspace": "/work"}),
        ({"serverName": "notes", "command": "/usr/bin/ihow-memory"}, None),
    ],
)
def test_the_same_store_is_chosen(user, config, expected):
    user.patch("web", [mcp_row(**config)])
    user.json("install", "--profile", "web")
    rows = composed(user)
    assert rows["old"]["disabled"] is True
    assert rows["ihow-memory"].get("config") == expected


def test_other_rows_are_left_alone(user):
    files = mcp_row("files", serverName="files", args=["server-filesystem", "/src/ihow-memory"])
    path = user.patch("web", [files, mcp_row(env={"MEMORY_ROOT": "/m"}), {"id": "old", "disabled": True}])
    before = path.read_bytes()
    assert user.json("install", "--profile", "web")[0]["backups"] == []
    assert path.read_bytes() == before


def test_a_disabled_plugin_takes_nothing_over(user):
    user.patch("web", [{"id": "ihow-memory", "disabled": True}, mcp_row()])
    assert "the plugin is off" in user.cli("install", "--profile", "web").stdout
    assert "disabled" not in composed(user)["old"]


def test_a_home_row_serves_each_profile_and_existing_settings_win(user):
    user.patch(None, [mcp_row(env={"MEMORY_ROOT": "/m", "IHOW_AUTO_PROMOTE": "0"})])
    user.patch("headless", [{"id": "ihow-memory", "config": {"memoryRoot": "/mine"}}])
    user.patch("sdk", [{"id": "ihow-memory", "config": {"space": "lane"}}])
    output = user.cli("install", "--profile", "web", "--profile", "headless", "--profile", "sdk").stdout
    assert "every profile" in output and "IHOW_AUTO_PROMOTE" in output
    assert composed(user)["old"]["disabled"] is True
    assert composed(user)["ihow-memory"]["config"] == {"memoryRoot": "/m"}
    assert composed(user, "headless")["ihow-memory"]["config"] == {"memoryRoot": "/mine"}
    assert composed(user, "sdk")["ihow-memory"]["config"] == {"memoryRoot": "/m", "space": "lane"}


def test_the_npm_plugin_must_go_first(user):
    manifest = user.profile_dir("web") / "package.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"dependencies": {"dsh-ihow-memory": "1"}})
    )
    before = user.files()
    assert "dsh plugin --profile web remove dsh-ihow-memory" in user.refusal("install", "--profile", "web")
    assert user.files() == before


@pytest.mark.parametrize("row", [{"id": "ihow-memory", "name": "dsh-ihow-memory"}, *mcp_row()["insert"]])
def test_a_row_that_is_there_twice_is_taken_over_once(user, row):
    path = user.patch("web", [{"insert": [row]}, {"insert": [row]}])
    user.json("install", "--profile", "web")
    before = path.read_bytes()
    assert (
        user.json("install", "--profile", "web")[0]["status"] == "unchanged" and path.read_bytes() == before
    )
    rows = YAML().load(user.run([user.bin, "--profile", "web", "--dump-config"]).stdout)
    running = {each["id"]: each for each in rows if "ihow" in str(each).lower()}.values()
    assert [each["id"] for each in running if not each.get("disabled")] == ["ihow-memory"]

import json
import shutil
from pathlib import Path

import pytest

from dsh_kit import call

both_versions = pytest.mark.parametrize("user", ["dsh_bin", "old_dsh_bin"], indirect=True)
SEARCH = "mcp__ihow-memory__memory_search"


def bundles(folder):
    return json.loads((folder / "package.json").read_bytes())["dsh"]["profile"]["bundles"]


@pytest.mark.parametrize("profile", ["web", "headless", "sdk", "sdk-minimal"])
def test_dsh_creates_the_profile_and_composes_the_row(user, profile):
    user.env["PATH"] = str(user.root / "bin")  # neither Node nor pnpm
    assert user.json("install", "--profile", profile)[0]["status"] == "installed"
    assert "id: ihow-memory" in user.run([user.bin, "--profile", profile, "--dump-config"]).stdout


@pytest.mark.parametrize("layout", [("\n", 2), ("\r\n", 4), ("\n", "\t")])
def test_repeatable_and_uninstall_leaves_the_profile_as_it_was(user, layout):
    manifest = user.profile_dir("web") / "package.json"
    text = json.dumps(json.loads(manifest.read_bytes()) | {"备注": "é"}, indent=layout[1], ensure_ascii=False)
    manifest.write_bytes(f"{text}\n".replace("\n", layout[0]).encode())
    before = user.files()
    user.json("install", "--profile", "web")
    installed = user.files()
    assert [path for path in before if before[path] != installed[path]] == [manifest]
    assert user.json("install", "--profile", "web")[0]["status"] == "unchanged"
    assert user.json("update")[0]["status"] == "unchanged"
    assert user.files() == installed
    assert user.json("uninstall", "--profile", "web")[0]["status"] == "removed"
    assert user.json("uninstall", "--profile", "web")[0]["status"] == "absent"
    assert user.files() == before


def test_default_home_and_a_dsh_beside_the_plugin(user, own):
    del user.env["DSH_HOME"]
    user.env["PATH"] = str(user.home)
    assert "pass --dsh" in user.refusal("install", "--profile", "web")
    (own.venv / "bin" / "dsh").symlink_to(user.bin)
    assert f"DSH_HOME={user.home / '.dsh'} dsh" in user.cli("install", "--profile", "headless").stdout
    assert "dsh-ihow-memory" in bundles(user.home / ".dsh" / "profiles" / "headless")


def test_install_ends_with_a_way_to_start_that_profile(user):
    command = user.cli("install", "--profile", "headless").stdout.rpartition("task: ")[2]
    user.patch(None, user.rows)
    assert user.run(["sh", "-c", command]).stdout.strip() == "ok"
    assert SEARCH in user.model.turns[0].tools
    assert "the program that uses DSH's SDK" in user.cli("install", "--profile", "sdk").stdout


def test_a_failed_write_undoes_the_others(user):
    folder = user.profile_dir("web")
    row = {"id": "old", "name": "@deepseek-ai/dsh-mcp-client", "config": {"serverName": "ihow-memory"}}
    user.patch("web", [{"insert": [row]}])
    # Fail the last write, the manifest's: with a 255-character name, its temporary copy's name is too long.
    (folder / "package.json").symlink_to((folder / "package.json").rename(folder / ("m" * 255)))
    before = user.files()
    assert "Nothing was changed" in user.refusal("install", "--profile", "web")
    assert user.files() == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("package.json", b"{", "not valid JSON"),
        ("package.json", b"[]", "dsh.profile.bundles"),
        ("cordis.patch.yml", b"- id: a\n  key: [sk-secret\n", "YAML at line"),
        ("cordis.patch.yml", b"id: a\n", "must be a YAML list"),
    ],
)
def test_a_damaged_profile_is_named_and_left_alone(user, name, content, cause):
    (user.profile_dir("web") / name).write_bytes(content)
    before = user.files()
    line = user.refusal("install", "--profile", "web")
    assert name in line and cause in line and "sk-secret" not in line
    assert user.files() == before


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["install", "--profile", "../x"], "not a profile name"),
        (["install", "--profile", "wbe"], 'profile "wbe" does not exist'),
        (["install", "--profile", "web", "--dsh", "/no/dsh"], "not an executable"),
        (["uninstall", "--profile", "web"], "no profile web"),
        (["update"], "no profile has the plugin. To mend it: dsh-ihow-memory install --profile headless"),
        (["status", "--profile", "web"], "no profile web"),
    ],
)
def test_mistakes(user, args, cause):
    assert cause in user.refusal(*args)


def test_a_linked_folder_is_set_aside_and_its_target_untouched(user):
    theirs = user.root / "theirs"
    theirs.mkdir()
    (theirs / "index.js").write_text("theirs")
    (user.profile_dir("web") / "node_modules").mkdir()
    (user.profile_dir("web") / "node_modules" / "dsh-ihow-memory").symlink_to(theirs)
    (backup,) = user.json("install", "--profile", "web")[0]["backups"]
    assert Path(backup).resolve() == theirs
    assert [path.read_text() for path in theirs.iterdir()] == ["theirs"]


def test_memory_outlasts_uninstall(user):
    user.json("install", "--profile", "headless")
    user.json("add", "The queue runs on Postgres.")
    user.json("uninstall", "--profile", "headless")
    assert user.headless("hello").returncode == 0
    assert SEARCH not in user.model.turns[0].tools
    assert "Postgres" in user.cli("search", "queue").stdout


def test_an_upgrade_reaches_the_profile_with_no_update(user, own):
    user.json("install", "--profile", "headless")
    upgraded = "export const apply = (ctx, config, python) => console.error('upgraded', python)"
    (own.package / "bundle" / "plugin.js").write_text(upgraded)
    assert f"upgraded {own.venv}" in user.headless("hello").stderr


@both_versions
def test_dsh_boots_after_pip_uninstall_and_update_mends_it(user, installed, own):
    user.json("install", "--profile", "headless")
    shutil.rmtree(own.package)
    result = user.headless("hello")
    assert (result.returncode, result.stdout.strip()) == (0, "ok")
    assert result.stderr.count("memory is off") == 1 and "dsh-ihow-memory update" in result.stderr
    user.installed = installed
    assert user.json("update")[0]["status"] == "updated"
    user.headless("hello")
    assert SEARCH in user.model.turns[-1].tools


SDK_PROGRAM = """
import os, sys
from deepseek_harness import DeepSeekHarness
sys.path.append(sys.argv[1])
from dsh_ihow_memory import sdk_patch
sys.executable = sys.argv[2]
patches = (sdk_patch(space="from-sdk"), sys.argv[3])
with DeepSeekHarness(dsh_home=os.environ["DSH_HOME"], patches=patches) as harness:
    harness.run("Remember this.")
print(patches[0])
"""


@both_versions
@pytest.mark.parametrize("also_installed", [False, True])
def test_the_sdk_one_liner(user, installed, also_installed):
    if also_installed:
        user.json("install", "--profile", "sdk")
    user.model.script = [call("mcp__ihow-memory__memory_write_candidate", text="The queue runs on Postgres.")]
    sdk_python, overlay = Path(user.bin).with_name("python"), user.argv("sdk")[-1]
    result = user.run([sdk_python, "-c", SDK_PROGRAM, installed.site, installed.python, overlay])
    assert result.returncode == 0, result.stderr
    notes = (user.home / ".ihow-memory" / "from-sdk").rglob("*.md")
    assert any("Postgres" in note.read_text() for note in notes)
    assert not Path(result.stdout.strip()).parent.exists()


def test_the_sdk_one_liner_names_a_misspelt_setting(user, installed):
    result = user.run([installed.python, "-c", "import dsh_ihow_memory as m; m.sdk_patch(memoryroot='x')"])
    assert "unknown setting 'memoryroot'" in result.stderr

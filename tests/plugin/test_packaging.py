import json
import os
import re
import shlex
import subprocess
import sys
import zipfile

import pytest

from installs import ROOT, Installed, build_wheel, copy_checkout, set_core_version, uv
from release import pin, vendoring
from release.commands import Failure


@pytest.fixture
def checkout(tmp_path):
    """A copy of the checkout whose vendored Core is up to date with its source."""
    vendoring.move(copy_checkout(tmp_path / "checkout"))
    return tmp_path / "checkout"


def test_the_wheel_holds_the_vendored_core_in_a_private_folder_and_one_command(wheel, installed):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"dsh_ihow_memory"}
    vendored = {name.partition("/_vendor/")[2] for name in names if "/_vendor/" in name}
    assert vendored == {"core.lock", *pin.read_lock(ROOT)[1]}
    assert [path.name for path in installed.venv.glob("bin/*ihow*")] == ["dsh-ihow-memory"]


def test_the_wheel_installs_beside_the_sdk(wheel, installed):
    uv("pip", "install", "--dry-run", "--python", installed.venv, wheel, "deepseek-harness-sdk==0.2.1rc2")


@pytest.mark.parametrize("name", ["requirements.lock", "requirements-dev.lock", "package-lock.json"])
def test_locks_name_no_registry_or_local_path(name):
    local = r'index-url|find-links|file:/|"resolved"|\s/\w+/'
    assert not re.findall(local, (ROOT / name).read_text())


def test_the_source_may_differ_from_the_vendored_core_only_under_a_new_version(checkout):
    pinned = pin.pinned_files(checkout)
    vendoring.check(checkout)
    (checkout / "src/ihow_memory/new.txt").write_text("package data")
    with pytest.raises(pin.PinError, match=r"but differ: ihow_memory/new\.txt"):
        vendoring.check(checkout)
    set_core_version(checkout, "99.0")
    vendoring.check(checkout)
    with zipfile.ZipFile(build_wheel(checkout, checkout / "dist")) as archive:
        assert {name: archive.read(f"dsh_ihow_memory/_vendor/{name}") for name in pinned} == pinned
        assert not any("new.txt" in name for name in archive.namelist())
    (checkout / vendoring.CONTRACT).write_text("{}")
    with pytest.raises(pin.PinError, match=r"not the vendored Core's contract"):
        vendoring.check(checkout)


def test_a_tampered_vendored_core_stops_the_build(tmp_path):
    with zipfile.ZipFile(next(copy_checkout(tmp_path).glob("vendor/*.whl")), "a") as archive:
        archive.writestr("ihow_memory/planted.py", "")
    with pytest.raises(Failure, match=r"does not match core\.lock: ihow_memory/planted\.py"):
        build_wheel(tmp_path, tmp_path / "dist")


def test_an_editable_install_runs_the_vendored_core_and_follows_its_updates(user, installed, tmp_path):
    mine, theirs = copy_checkout(tmp_path / "mine"), copy_checkout(tmp_path / "theirs")
    user.installed = installed.clone(tmp_path / "venv", "--editable", mine)
    set_core_version(mine, "98.0")
    assert json.loads(user.cli("contract").stdout)["core"] == pin.read_lock(ROOT)[0]
    set_core_version(theirs, "99.0")
    vendoring.move(theirs)
    for path in (theirs / "vendor").iterdir():  # as `git pull` would
        path.replace(mine / "vendor" / path.name)
    assert json.loads(user.cli("contract").stdout)["core"] == "99.0"


def test_pip_installs_from_a_git_url_and_the_demo_runs(user, own, tmp_path):
    repository = copy_checkout(tmp_path / "repository")
    for command in ("init -q", "add -A", "-c user.name=t -c user.email=t@example.com commit -qm all"):
        user.run(["git", *command.split()], cwd=repository).check_returncode()
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        own.python,
        "install",
        "-q",
        "--force-reinstall",
        "--no-deps",
    ]
    subprocess.run([*pip, f"git+{repository.as_uri()}"], check=True)
    assert user.json("demo")["ok"]
    (own.package / "_vendor" / "core.lock").unlink()
    own.add("pip")
    assert f" -m pip install --force-reinstall --no-deps git+{repository.as_uri()}@" in user.refusal("status")


def test_under_uv_tool_the_remedy_is_uvs_and_it_works(user, wheel, tmp_path):
    env = os.environ | {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "commands")}
    options = ["--python", sys.executable, "--constraints", ROOT / "requirements.lock"]
    subprocess.run(
        [sys.executable, "-m", "uv", "tool", "install", "-q", *options, wheel], env=env, check=True
    )
    user.installed = Installed(tmp_path / "tools" / "dsh-ihow-memory")
    wanted = f"uv tool install 'dsh-ihow-memory[semantic] @ {wheel.as_uri()}'"
    assert user.cli("semantic", "enable").stderr.rstrip().endswith(wanted)
    next(user.installed.venv.glob("**/_vendor/core.lock")).unlink()
    remedy = user.refusal("status").partition("To mend it: ")[2]
    subprocess.run([sys.executable, "-m", *shlex.split(remedy), "-q"], env=env, check=True)
    assert remedy.startswith("uv tool ") and user.json("status")

"""Cause each fault and see `doctor` name it; where the remedy is a command, run it."""

import json
import os
import secrets
import shutil
import time
from pathlib import Path

import pytest


def faults(user, *args):
    result = user.cli("doctor", "--json", *args)
    found = {check["check"]: check for check in json.loads(result.stdout) if not check["ok"]}
    assert result.returncode == bool(found)
    assert all(fault["detail"] and fault["remedy"] for fault in found.values())
    return found


def mend(user, *found):
    user.env["PATH"] += f":{user.installed.venv / 'bin'}"
    for fault in found:
        user.run(["sh", "-c", fault["remedy"]]).check_returncode()


def test_a_sound_installation(user):
    user.json("install", "--profile", "web")
    result = user.cli("doctor")
    assert result.returncode == 0, result.stdout
    for line in ("as in the lock", "0.2.1-rc.2", "web: interpreter", "MCP round trip", "secrets"):
        assert line in result.stdout
    assert not list(user.home.rglob("*.md"))  # the round trip used a store of its own


def test_vendored_files(user, own):
    (own.package / "_vendor" / "ihow_memory" / "text.py").write_text("")
    found = faults(user)
    assert list(found) == ["vendored files"]
    assert "text.py has changed" in found["vendored files"]["detail"]


def replace_version(own, name, version):
    (info,) = own.site.glob(f"{name}-*.dist-info")
    info.unlink()
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def test_dependencies_and_the_round_trip(user, own):
    replace_version(own, "uvicorn", "0.999")
    assert "uvicorn 0.999 (locked " in user.cli("doctor").stdout
    replace_version(own, "psutil", "5.0")
    for path in own.site.glob("pydantic_settings*"):
        path.unlink()
    found = faults(user)
    assert list(found) == ["dependencies", "MCP round trip"]
    assert "psutil is 5.0" in found["dependencies"]["detail"]
    assert "pydantic-settings==" in found["dependencies"]["remedy"]
    assert "pydantic_settings" in found["MCP round trip"]["detail"]


def test_a_dependency_of_doctor_itself(user, own):
    (own.site / "typer").unlink()
    assert "No module named 'typer'. To mend it:" in user.refusal("doctor")


def test_an_old_dsh(user):
    (old := user.root / "old-dsh").write_text("#!/bin/sh\necho 0.1.1-rc.2\n")
    old.chmod(0o755)
    assert "0.1.5 or newer" in faults(user, "--dsh", old)["DSH version"]["detail"]


def test_each_profile_s_faults_and_their_remedies(user):
    user.json("install", *(f"--profile={name}" for name in ("web", "sdk", "headless", "sdk-minimal")))
    shim = "node_modules/dsh-ihow-memory"
    (user.profile_dir("web") / shim / "index.js").write_text("// an older shim")
    shutil.rmtree(user.profile_dir("sdk-minimal") / shim)
    runtime = user.profile_dir("sdk") / shim / "runtime.json"
    runtime.write_text(json.dumps(json.loads(runtime.read_text()) | {"python": "/gone/python"}))
    row = {"id": "old", "name": "@deepseek-ai/dsh-mcp-client", "config": {"serverName": "ihow-memory"}}
    user.patch("headless", [{"insert": [row]}])
    found = faults(user)
    assert set(found) == {"web: bundle", "sdk-minimal: bundle", "sdk: interpreter", "headless: rows"}
    mend(user, *found.values())
    assert faults(user) == {}


def test_a_shim_without_its_browser_file_is_mended(user):
    user.json("install", "--profile", "web")
    (client := user.profile_dir("web") / "node_modules/dsh-ihow-memory/client.js").unlink()
    assert "client.js is missing" in faults(user)["web: bundle"]["detail"]
    user.json("update", "--profile", "web")
    assert client.exists() and faults(user) == {}
    user.json("uninstall", "--profile", "web")
    assert not client.parent.exists()


def test_another_installation_a_broken_patch_and_a_misspelt_setting(user, installed, own):
    user.json("install", "--profile", "web", "--profile", "sdk")
    user.installed = installed
    user.patch("web", [{"id": "ihow-memory", "config": {"memoryroot": "/m"}}])
    user.patch("sdk", "- [")
    found = faults(user)
    assert "another installation" in found["web: interpreter"]["detail"]
    assert "memoryroot" in found["settings"]["detail"]
    assert "cordis.patch.yml" in found["sdk: files"]["detail"]


@pytest.fixture
def status(user):
    user.json("add", "The queue runs on Postgres.")
    return user.json("status")


def test_permissions(user, status):
    Path(status["workspace"]["memoryRoot"]).parent.chmod(0o755)
    found = faults(user)
    assert list(found) == ["permissions"]
    mend(user, found["permissions"])
    assert faults(user) == {}


def test_lock_log_notes_and_secrets(user, status):
    memory, password = Path(status["workspace"]["memoryRoot"]), secrets.token_urlsafe(18)
    lock = memory.parent / ".lock"
    lock.write_text(f"{os.getpid()}\n2020-01-01T00:00:00.000Z\n")
    os.utime(lock, (time.time() - 61,) * 2)  # any older, and this young process could not be its owner
    with next((memory / "_events").iterdir()).open("a") as log:
        log.write('{"type":"memory.forgotten","pa\n')
    (memory / "huge\x1b[2J.md").write_text("word " * 5_000_000)
    (memory / "deploy.md").write_text(f"DB_PASSWORD={password}\n")
    found = faults(user)
    assert set(found) == {"lock", "log", "notes", "secrets"}
    assert "deploy.md" in found["secrets"]["detail"]
    shown = user.cli("doctor").stdout
    assert "huge" in shown and "\x1b" not in shown and password not in shown


def test_an_index_that_cannot_be_used(user, status):
    state = Path(status["index"]["path"]).parent
    shutil.rmtree(state)
    state.touch()
    assert list(faults(user)) == ["index"]

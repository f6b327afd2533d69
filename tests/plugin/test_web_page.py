"""The web page of pip's `dsh` does not load. `install` and `doctor` say so, and only when it applies."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from page_kit import DEAD_PAGE, launch

both_versions = pytest.mark.parametrize("user", ["dsh_bin", "old_dsh_bin"], indirect=True)


def warnings(user, *args):
    return {check["check"]: check["detail"] for check in user.json("doctor", *args) if check["warning"]}


@both_versions
def test_the_page_is_dead_without_the_plugin(user):
    """When a new wheel fails this test, the warning and the README need to change."""
    with user.web() as host, sync_playwright() as playwright:
        page = launch(playwright).new_page()
        page.goto(host.url)
        expect(page.locator("body")).to_contain_text(DEAD_PAGE, timeout=60_000)


@both_versions
def test_install_and_doctor_warn(user):
    *_, warning, closing = user.cli("install", "--profile", "web").stdout.splitlines()
    assert DEAD_PAGE in warning and "--profile headless" in warning
    assert closing.endswith(": npx @deepseek-ai/dsh --profile web")
    assert user.json("install", "--profile", "web")[0]["messages"] == [warning.strip()]
    result = user.cli("doctor")
    (line,) = [line for line in result.stdout.splitlines() if DEAD_PAGE in line]
    assert (result.returncode, line.split()[:3]) == (0, ["warn", "web:", "page"])


def test_a_renamed_web_profile_and_the_wheel_s_own_executable(user):
    user.profile_dir("web").rename(user.dsh_home / "profiles" / "mine")
    runtime = next(Path(user.bin).parents[1].glob("lib/*/site-packages/deepseek_harness_runtime/runtime"))
    executable = min(runtime.glob("deepseek-harness-sdk-runtime-*"))  # the other one ends in -rg
    assert DEAD_PAGE in user.cli("install", "--profile", "mine", "--dsh", executable).stdout
    assert list(warnings(user, "--dsh", executable)) == ["mine: page"]


def test_no_warning_for_profiles_without_a_page(user):
    user.profile_dir("web")  # it exists, but does not have the plugin
    outcomes = user.json("install", "--profile", "headless", "--profile", "sdk")
    assert [outcome["messages"] for outcome in outcomes] == [[], []]
    assert warnings(user) == {}


@pytest.mark.parametrize("has_dsh", [True, False], ids=["another dsh", "no dsh"])
def test_no_warning_without_pip_s_dsh(user, has_dsh):
    user.profile_dir("web")
    user.env["PATH"] = str(user.root / "bin")
    (dsh := user.root / "bin" / "dsh").unlink()
    if has_dsh:
        dsh.write_text("#!/bin/sh\necho 0.2.1-rc.2\n")  # the same version as the wheel's
        dsh.chmod(0o755)
    output = user.cli("install", "--profile", "web").stdout
    assert DEAD_PAGE not in output and output.endswith(": dsh --profile web\n")
    assert warnings(user) == {}

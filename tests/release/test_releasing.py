import json
import re
import sys
import zipfile

import pytest

from release import building, contract, history, releasing
from release.commands import Failure, run
from release.gate import Gate

FORGETTING = "src/ihow_memory/api/forgetting.py"
NETS = {"secret", "flagged note", "results and options"}


def refused(project, cause, version="1.0.0"):
    before = project.state()
    with pytest.raises(Failure, match=re.compile(cause, re.DOTALL)):
        releasing.release(project.root, version, stub_only=True)
    assert project.state() == before


def drop_an_argument(project):
    tool = '"memory.forget": Call(\n        forgetting.forget,'
    project.edit("src/ihow_memory/interfaces/mcp/tools.py", tool, tool.replace("g.forget", "g.remember"))


def test_a_release_runs_through(project):
    gated = project.git("rev-parse", "HEAD")
    releasing.release(project.root, "1.0.0", stub_only=True)
    assert project.git("status", "--porcelain") == ""
    assert (project.git("describe"), project.git("rev-parse", "HEAD^")) == ("v1.0.0", gated)
    changed = project.git("diff", "--name-only", gated).split()
    assert changed == ["pyproject.toml", "release/released/contract.json", "release/released/core-1.0.0.lock"]

    dist, stem = project.root / "dist", "dsh_ihow_memory-1.0.0"
    sums = dict(reversed(line.split()) for line in (dist / f"{stem}.sha256").read_text().splitlines())
    assert list(sums) == [f"{stem}-py3-none-any.whl", f"{stem}.tar.gz", f"{stem}.receipt.json"]
    assert sums == {name: building.sha256(dist / name) for name in sums}
    receipt = json.loads((dist / f"{stem}.receipt.json").read_text())
    assert receipt["commit"] == project.git("rev-parse", "HEAD")
    assert receipt["sha256"].items() < sums.items()
    gate = receipt["gate"]
    assert (gate["ok"], gate["stubOnly"], gate["commit"]) == (True, True, gated)
    assert (gate["versions"]["plugin"], gate["versions"]["core"]) == ("1.0.0.dev0", "1.0.0")
    assert {check["check"] for check in gate["checks"]} > {"locks", "contract", "demo", "stores"} | NETS

    project.git("clone", "--no-tags", ".", "../clone")
    clone = project.root.parent / "clone"
    wheel = building.build(clone, "wheel", clone / "dist")
    assert building.sha256(wheel) == sums[wheel.name]
    assert history.check_core(clone) == "Core 1.0.0 is as it was released"
    assert contract.since_release(clone) == []
    refused(project, "must rise")


@pytest.mark.parametrize("session", ["lint", "tests"])
def test_failing_lint_or_tests_stop_the_release(project, capfd, session):
    project.edit("noxfile.py", f"pass  # {session}", "session.error('planted fault')")
    project.commit()
    refused(project, "lint or the tests did not pass")
    assert f"Session {session} aborted: planted fault" in capfd.readouterr().err


def tamper(project):
    with zipfile.ZipFile(next(project.root.glob("vendor/*.whl"))) as archive:
        path, files = archive.filename, {name: archive.read(name) for name in archive.namelist()}
    files["ihow_memory/limits.py"] += b"# changed\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    project.commit()


def test_a_tampered_vendored_file_stops_the_release(project):
    tamper(project)
    refused(project, r"vendored files: .* does not match core\.lock: ihow_memory/limits\.py")


def test_a_failed_gate_exits_with_the_cause_and_leaves_a_receipt(project):
    tamper(project)
    with pytest.raises(Failure, match=r"(?s)status 1.*ihow_memory/limits\.py"):
        run(sys.executable, "-m", "release.gate", "--stub-only", cwd=project.root)
    receipt = json.loads((project.root / "build" / "gate-receipt.json").read_text())
    assert receipt["ok"] is False
    assert [check["check"] for check in receipt["checks"] if not check["ok"]] == ["vendored files"]


def test_a_core_whose_forget_does_nothing_stops_the_release(project):
    nothing = '\n\ndef forget(memory: Memory, needle: str, yes: bool = False, reason: str = "") -> Outcome:\n'
    nothing += '    return Outcome("forgotten")\n'
    project.write(FORGETTING, (project.root / FORGETTING).read_text() + nothing)
    project.commit(revendor=True)
    refused(project, r"lifecycle: expected that memory\.forget hides a note from search")


def test_a_removed_tool_argument_stops_the_release_until_it_has_an_upgrade_step(project, tmp_path):
    project.record_release()
    project.set_core("2.0.0")
    drop_an_argument(project)
    project.commit(revendor=True)
    cause = r"no upgrade step:.*breaking +memory\.forget: argument reason removed"
    refused(project, cause)
    with pytest.raises(Failure, match=re.compile(cause, re.DOTALL)):
        Gate(project.root, tmp_path, stub_only=True).run()
    project.edit("CHANGELOG.md", "The first.", "### Upgrading\n\nPass `memory.forget` a needle alone.")
    releasing.require_entry(project.root, "1.0.0")


def test_a_removed_tool_argument_cannot_hide_behind_an_old_snapshot(project):
    drop_an_argument(project)
    project.commit(revendor=True)
    project.git("checkout", "HEAD^", "--", contract.SNAPSHOT)
    project.commit()
    refused(project, r"not the vendored Core's contract.*breaking +memory\.forget: argument reason removed")


def test_a_core_change_under_a_released_core_version_stops_the_release(project):
    project.record_release()
    project.write("src/ihow_memory/added.py", "")
    project.commit(revendor=True)
    refused(
        project, r"Core 1\.0\.0 is already released, and the vendored Core differs: ihow_memory/added\.py"
    )


@pytest.mark.parametrize("name", ["LICENSE", "untracked.txt"])
def test_a_dirty_tree_is_refused(project, name):
    project.write(name, "changed")
    refused(project, f"dirty.*{name}")


def test_a_version_that_does_not_rise_or_has_no_entry_is_refused(project):
    refused(project, "not above 1.0.0.dev0", "0.9.0")
    refused(project, "not above 1.0.0.dev0", "1.0.0.dev0")
    refused(project, "is not a version", "next")
    refused(project, "write v1.0.0 as 1.0.0", "v1.0.0")
    refused(project, "CHANGELOG.md must open with an entry under `## 1.1.0`", "1.1.0")
    project.write("CHANGELOG.md", "# Changelog\n\n## 1.0.0\n\n## 0.9.0\n\nOlder.\n")
    project.commit()
    refused(project, "must open with an entry")
    project.git("tag", "v1.0.0")
    refused(project, "not above 1.0.0$")


@pytest.mark.parametrize(
    ("hook", "script", "cause"),
    [
        ("pre-commit", "echo no commits today; exit 1", "no commits today"),
        ("reference-transaction", "! grep -q refs/tags/", "git tag"),  # the very last step
    ],
)
def test_a_failure_after_the_gate_is_undone(project, monkeypatch, hook, script, cause):
    def only_build(gate):
        gate.wheel = building.build(gate.checkout, "wheel", gate.scratch / "wheel")
        gate.receipt["versions"]["core"] = "1.0.0"

    monkeypatch.setattr(Gate, "run", only_build)
    (project.root / ".git" / "hooks").mkdir(exist_ok=True)
    project.write(f".git/hooks/{hook}", f"#!/bin/sh\n{script}\n")
    (project.root / ".git" / "hooks" / hook).chmod(0o755)
    refused(project, cause)

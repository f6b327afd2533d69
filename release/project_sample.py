"""The part of a sample store that format 3 added: a checkout's record, a team note's pin, and an import."""

import json
import shutil
from pathlib import Path
from typing import Any

from release.commands import expect, run
from release.installs import Installed
from release.scratch import git, put, scratch_env

_TEAM_FILE, _TEAM_NOTE = ".team-memory/heron.md", "The heron queue drains at noon."
_IMPORTED = "---\ncreated: 2021-05-02T07:30:00+08:00\ntags: [egret]\n---\nInvoices round half up.\n"
_COMMIT = (  # with a fixed author and time, so that its id is the same wherever it is made
    "commit refs/heads/main\ncommitter Test <test@example.com> 1600000000 +0000\ndata 0\n"
    f"M 100644 inline {_TEAM_FILE}\ndata {len(_TEAM_NOTE)}\n{_TEAM_NOTE}\n"
)


def _checkout(folder: Path) -> Path:
    git(put(folder.with_suffix(".txt"), _COMMIT).parent, "init", folder)
    run("sh", "-c", 'git fast-import --quiet < "$0"', folder.with_suffix(".txt"), cwd=folder)
    git(folder, "reset", "--hard")
    git(folder, "remote", "add", "origin", "git@git.example.com:acme/sample.git")
    return folder


def _command(installed: Installed, home: Path, checkout: Path, *args: str | Path) -> Any:
    places = ("--root", home, "--state-root", checkout.parent / "state", "--json")
    return json.loads(run(installed.command, *args, *places, cwd=checkout, env=scratch_env(checkout.parent)))


def write(installed: Installed, home: Path, scratch: Path) -> None:
    checkout = _checkout(scratch / "sample")
    _command(installed, home, checkout, "import", put(scratch / "rounding.md", _IMPORTED), "--yes")
    _command(installed, home, checkout, "pin", _TEAM_FILE)
    # As it would arrive by sync, from a machine on which the checkout has another path.
    (home / ".projects/.machine").unlink()
    for record in home.glob(".projects/*.json"):
        record.write_text(record.read_text().replace(str(scratch), "/ihow-memory"))


def check(installed: Installed, sample: Path, scratch: Path) -> None:
    home, checkout = shutil.copytree(sample, scratch / "home"), _checkout(scratch / "clone")
    hits = _command(installed, home, checkout, "search", "egret")["results"]
    expect([hit["date"] for hit in hits] == ["2021-05-02"], "a clone finds the import by its tag", hits)
    pins = _command(installed, home, checkout, "list", "pinned")["notes"]
    expect([(pin["snippet"], pin["pin"]) for pin in pins] == [(_TEAM_NOTE, "pinned")], "its pin holds", pins)

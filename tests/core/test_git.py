"""Anchors from a real repository, which must not be able to run anything."""

import os
import shutil
import subprocess

import psutil
import pytest

from continuity_kit import TODOS, another, checkpoints, opening, sha256, verdict, work
from core_kit import Chat, files_holding, git, memory_of, put, repository
from dsh_kit import wait_for

ODD_NAMES = [
    "中文 文件.txt",
    "-rf",
    'a"b\\c',
    "new\nline",
    "tab\t",
    "Z",
    "é",
    "*",
    ":(top)x",
    os.fsdecode(b"\xff"),
]


def status_hash(root):
    diff = ["diff", "--no-ext-diff", "--no-textconv", "--binary"]
    parts = [git(root, "status", "--porcelain=v1", "--untracked-files=all")]
    parts += [git(root, *diff, "--cached", "HEAD", "--"), git(root, *diff, "--")]
    for name in sorted(git(root, "ls-files", "--others", "--exclude-standard", "-z").split(b"\0")[:-1]):
        parts += [name, git(root, "hash-object", "--no-filters", "--", os.fsdecode(name)).strip()]
    return sha256(b"\0".join(parts) + b"\0")


def recorded(chat):
    work(chat)
    chat.host("session_end")
    return checkpoints(memory_of(chat).parent)[-1]["anchors"]["git"]


def test_the_status_hash_is_the_shared_formula(memory, tmp_path):
    root = repository(tmp_path / "project")
    steps = [
        lambda: None,
        lambda: put(root / "app.py", "print(2)\n"),
        lambda: git(root, "add", "app.py"),
        lambda: put(root / "app.py", b"\0\1binary"),
        lambda: put(root / "new/deep/file.txt", "untracked"),
        lambda: [put(root / name, f"{number}\r\n") for number, name in enumerate(ODD_NAMES)],
        lambda: git(root, "add", "--intent-to-add", "Z"),
        lambda: (git(root, "add", "."), git(root, "commit", "-m", "All"), git(root, "mv", "é", "ê")),
        lambda: ((root / "Z").unlink(), (root / "app.py").chmod(0o755), os.utime(root / "*", (1, 1))),
        lambda: (put(root / ".gitignore", "*.log"), put(root / "a.log", "")),
        lambda: git(root, "checkout", "--detach"),
    ]
    for step in steps:
        step()
        anchor = recorded(memory)
        assert anchor["statusHash"] == status_hash(root)
        assert anchor["dirty"] == bool(git(root, "status", "--porcelain"))
        assert git(root, "rev-parse", "HEAD").decode().startswith(anchor["head"])


def test_the_hash_is_left_out_past_256_untracked_files_or_with_no_commit(memory, tmp_path):
    git(tmp_path / "project", "init")
    assert recorded(memory) == {"repo": "project", "branch": "main", "dirty": False}
    assert verdict(opening(memory)) == "YELLOW"
    root = repository(tmp_path / "project")
    for number in range(256):
        put(root / f"文件{number}", "")
    assert "statusHash" in recorded(memory)
    assert "256 uncommitted" in (text := opening(memory)) and "文件0" in text
    put(root / "one more", "")
    assert "statusHash" not in recorded(memory)


@pytest.mark.parametrize("driver", ["plain", "With.Dots", "a=b"])
def test_a_repository_runs_no_program_and_is_not_written_to(memory, tmp_path, driver):
    root, ran = repository(tmp_path / "project"), tmp_path / "ran"
    inner = repository(root / "inner")
    put(root / ".gitattributes", f"*.py filter={driver} diff={driver}\n")
    put(inner / ".git/info/attributes", "* filter=inner\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "Attributes")
    program = put(tmp_path / "program", f"#!/bin/sh\ntouch {ran}\nexit 1\n")
    program.chmod(0o755)
    shutil.copy(program, root / ".git/hooks/post-index-change")
    names = [
        f"diff.{driver}.textconv",
        f"diff.{driver}.command",
        "diff.external",
        "core.fsmonitor",
        "core.pager",
    ]
    for name in names:
        git(root, "config", name, program)
    for kind in ("clean", "smudge", "process"):
        git(root, "config", "--file", tmp_path / "included", f"filter.{driver}.{kind}", program)
    git(root, "config", "include.path", tmp_path / "included")
    git(inner, "config", "filter.inner.clean", program)
    for folder in (root, inner):
        put(folder / "app.py", "print(2)\n")  # the same size, so git has to read it
    index = (root / ".git/index").read_bytes()

    work(memory)
    memory.host("compacted")
    assert verdict(opening(memory)) == ("YELLOW" if "=" in driver else "GREEN")
    assert another(memory).continue_()["candidates"]
    assert not ran.exists() and (root / ".git/index").read_bytes() == index
    subprocess.run(["git", "status"], cwd=root, capture_output=True)
    assert ran.exists()


def test_a_git_that_hangs_costs_only_the_anchors(place):
    repository(place.project)
    script = f'#!/bin/sh\ncase "$*" in *status*) exec sleep 600;; esac\nexec {shutil.which("git")} "$@"\n'
    put(place.root / "bin/git", script).chmod(0o755)
    server = place.serve("--host", PATH=f"{place.root / 'bin'}:{place.env['PATH']}")
    chat = Chat(server, "s1", place.project)
    chat.host("session_start")
    slow = {"name": "host.turn_end", "arguments": {"turn": {"prompt": "Port the tokenizer"}}}
    server.send(
        {"id": 0, "method": "tools/call", "params": slow | {"_meta": {"ihow-memory/caller": chat.caller}}}
    )
    wait_for(lambda: files_holding(place.home, "tokenizer"))
    assert chat.host("session_end", turn={"todos": TODOS})["checkpoint"]  # ahead of the save before it
    server.receive()
    assert checkpoints(place.home)[0]["state"]["objective"] == "Port the tokenizer"
    work(chat)
    assert "Verdict: YELLOW, the uncommitted changes could not be compared" in opening(chat)
    git(place.project, "commit", "--allow-empty", "-m", "More")
    assert verdict(opening(chat)) == "RED"
    assert not psutil.Process(server.process.pid).children()

"""Anchors from a real repository, which must not be able to run anything."""

import os
import shutil
import subprocess

import psutil
import pytest

from continuity_kit import TODOS, another, checkpoints, sha256, verdict, work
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


def handoff(chat):
    return another(chat).prompt("continue")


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
    root = repository(tmp_path / "project")
    for number in range(256):
        put(root / f"文件{number}", "")
    assert "statusHash" in recorded(memory)
    assert "256 uncommitted" in (text := handoff(memory)) and "文件0" in text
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
    assert verdict(handoff(memory)) == ("YELLOW" if "=" in driver else "GREEN")
    safe = ("-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
    commit = git(root, *safe, "commit-tree", "HEAD~^{tree}", "-p", "HEAD", "-m", "Back").decode().strip()
    git(root, *safe, "update-ref", "HEAD", commit)  # so that the history is read too
    assert another(memory).continue_()["candidates"]
    assert not ran.exists() and (root / ".git/index").read_bytes() == index
    subprocess.run(["git", "status"], cwd=root, capture_output=True)
    assert ran.exists()


LFS = """#!/bin/sh
cat > "$0.in"
echo "version https://git-lfs.github.com/spec/v1"
echo "oid sha256:$(sha256sum < "$0.in" | cut -c-64)"
echo "size $(wc -c < "$0.in")"
"""


@pytest.mark.parametrize("script", [LFS, "#!/bin/sh\ntr a-z A-Z\n"], ids=["lfs", "other"])
def test_a_filtered_file_is_clean_when_git_says_so(memory, tmp_path, script):
    root = repository(tmp_path / "project")
    put(tmp_path / "clean", script).chmod(0o755)
    git(root, "config", "filter.big.clean", tmp_path / "clean")
    put(root / ".gitattributes", "*.bin filter=big\n")
    data = put(root / "数据 1.bin", "one")
    os.utime(data, (2**31 - 1,) * 2)  # not older than the index, so git has to read it
    git(root, "add", ".")
    git(root, "commit", "-m", "Data")
    assert recorded(memory)["dirty"] is False
    if script == LFS:
        data.touch()
    assert verdict(text := handoff(memory)) == "GREEN" and ", clean\n" in text
    put(root / "app.py", "print(22)\n")
    assert recorded(memory)["statusHash"] == status_hash(root)
    put(data, "two")
    assert verdict(handoff(memory)) == "YELLOW" and "statusHash" not in recorded(memory)
    git(root, "commit", "-am", "More data")
    assert "GREEN, its changes are now committed" in handoff(memory)


def test_a_subject_is_read_as_utf_8_whatever_the_log_s_encoding(memory, tmp_path):
    root = repository(tmp_path / "project")
    git(root, "commit", "--allow-empty", "-m", "修复上传")
    git(root, "config", "i18n.logOutputEncoding", "gbk")
    work(memory)
    assert another(memory).continue_()["candidates"][0]["anchors"]["headSubject"] == "修复上传"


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
    assert "Verdict: YELLOW, the uncommitted changes could not be compared" in handoff(chat)
    git(place.project, "commit", "--allow-empty", "-m", "More")
    assert verdict(handoff(chat)) == "YELLOW"
    assert not psutil.Process(server.process.pid).children()

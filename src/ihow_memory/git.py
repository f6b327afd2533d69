"""Which checkout a folder belongs to, and the state that git says it is in."""

import os
import re
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .text import sha256

DEADLINE_SECONDS = 4.0
_MAX_UNTRACKED = 256
_BRANCH_LINE = re.compile(r"## (?:No commits yet on )?(?P<branch>\S+?)(?:\.\.\.\S+)?(?: (?P<rest>.*))?")
# A repository's own config could otherwise run programs, or make a look at it write to it.
_SAFE_CONFIG = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "diff.autoRefreshIndex": "false",
    "log.showSignature": "false",
}
_SAFE_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "LC_ALL": "C",
}
_USERS_SETUP = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_NO_SUBMODULE_RUN = "--ignore-submodules=dirty"  # a submodule has its own config, and so its own filters


@dataclass(frozen=True)
class Checkout:
    root: Path  # the working tree that holds the folder
    main: Path  # the repository's first working tree, which its other worktrees share


@dataclass
class State:
    """A checkout as git sees it now. What git could not tell in time is None."""

    repo: str
    head: str | None = None
    head_subject: str | None = None
    last_commit_rel: str | None = None  # such as "2 hours ago"
    branch: str | None = None
    ahead: int | None = None
    behind: int | None = None
    dirty: bool | None = None
    dirty_count: int | None = None
    dirty_files: list[str] = field(default_factory=list)  # the first ten lines of `git status`
    status_hash: str | None = None


def find_checkout(folder: Path) -> Checkout | None:
    """The checkout that holds a folder. A repository at the user's home does not count.

    This runs on every call, so it reads git's files and starts no process.
    """
    root, home = os.path.realpath(folder), _real_home()
    while root not in (home, parent := os.path.dirname(root)):
        if os.path.isfile(f"{root}/.git/HEAD"):
            return Checkout(top := Path(root), top)
        if os.path.isfile(f"{root}/.git"):
            main = _main_of_worktree(top := Path(root))
            return Checkout(top, main if main and str(main) != home else top)
        root = parent
    return None


@cache
def _real_home() -> str:
    return os.path.realpath(Path.home())


def _main_of_worktree(root: Path) -> Path | None:
    def linked(base: Path, name: str) -> Path:
        return (base / os.fsdecode((base / name).read_bytes()).removeprefix("gitdir:").strip()).resolve()

    try:
        admin = linked(root, ".git")
        # The repository must name this worktree too, or any folder could claim its memory.
        if linked(admin, "gitdir") != root / ".git":
            return None
        common = linked(admin, "commondir")
    except (OSError, ValueError):
        return None  # a submodule, which is a project of its own
    return common.parent if common.name == ".git" else common


class _Git:
    """Runs git in one checkout, all calls under one deadline. A failed call gives None."""

    def __init__(self, root: Path, seconds: float) -> None:
        self._root, self._until = root, time.monotonic() + seconds
        self._config = dict(_SAFE_CONFIG)

    def disarm_filters(self) -> bool:
        names = self("config", "--list", "--name-only", "-z")
        for name in os.fsdecode(names or b"").split("\0"):
            if name.startswith("filter."):
                self._config[name] = "false" if name.endswith(".required") else ""
        return names is not None and not any("=" in name for name in self._config)  # -c cannot name those

    def __call__(self, *arguments: str) -> bytes | None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _USERS_SETUP}
        # Not GIT_CONFIG_COUNT, which git before 2.31 ignores without a word.
        config = [part for name, value in self._config.items() for part in ("-c", f"{name}={value}")]
        try:
            return subprocess.run(
                ["git", "-C", str(self._root), *config, *arguments],
                env=inherited | _SAFE_ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=max(self._until - time.monotonic(), 0.001),
            ).stdout
        except (OSError, subprocess.SubprocessError):
            return None


def position(root: Path, seconds: float = DEADLINE_SECONDS) -> tuple[str, str]:
    """HEAD's commit and branch; both empty if there is no commit, or git does not answer in time."""
    output = _Git(root, seconds)("rev-parse", "HEAD", "--abbrev-ref", "HEAD", "--") or b"\n"
    commit, branch, *_ = output.decode(errors="replace").split("\n")
    return commit, branch


def state_of(root: Path, seconds: float = DEADLINE_SECONDS, apart_from: Iterable[Path] = ()) -> State:
    """Ask git about a checkout, leaving out changes under the given folders."""
    git, state = _Git(root, seconds), State(root.name)
    inside = (folder.relative_to(root) for folder in apart_from if root in folder.parents)
    paths = ("--", *(f":(exclude,literal){folder.as_posix()}" for folder in inside))
    if commit := git("log", "-1", "--format=%H%x00%s%x00%cr"):
        head, state.head_subject, state.last_commit_rel = commit.decode(errors="replace").strip().split("\0")
        state.head = head[:12]
    arguments = ("status", "--porcelain=v1", "--untracked-files=all", "--branch", _NO_SUBMODULE_RUN)
    if not git.disarm_filters() or (status := git(*arguments, *paths)) is None:
        return state
    first, _, changes = status.partition(b"\n")
    if line := _BRANCH_LINE.fullmatch(first.decode(errors="replace")):
        counts = {way: int(count) for way, count in re.findall(r"(ahead|behind) (\d+)", line["rest"] or "")}
        state.branch, state.ahead, state.behind = line["branch"], counts.get("ahead"), counts.get("behind")
    lines = changes.splitlines()
    # Git writes each byte of a Chinese name as an octal escape.
    files = [line.decode("unicode_escape").encode("latin-1").decode(errors="replace") for line in lines[:10]]
    state.dirty, state.dirty_count, state.dirty_files = bool(lines), len(lines), files
    state.status_hash = _status_hash(git, changes, paths) if commit else None
    return state


def _status_hash(git: _Git, changes: bytes, paths: tuple[str, ...]) -> str | None:
    """A hash of the uncommitted work, by iHow Memory's formula. Commands with no output are skipped."""
    codes = [line[:2] for line in changes.splitlines()]
    if codes.count(b"??") > _MAX_UNTRACKED:
        return None
    tracked = set(codes) - {b"??"}
    diff = ("diff", "--no-ext-diff", "--no-textconv", "--binary", "--submodule=short", _NO_SUBMODULE_RUN)
    staged = git(*diff, "--cached", "HEAD", *paths) if any(code[:1] != b" " for code in tracked) else b""
    unstaged = git(*diff, *paths) if any(code[1:] != b" " for code in tracked) else b""
    listing = git("ls-files", "--others", "--exclude-standard", "-z", *paths) if b"??" in codes else b""
    if staged is None or unstaged is None or listing is None:
        return None
    names = sorted(listing.split(b"\0")[:-1])
    ids = git("hash-object", "--no-filters", "--", *map(os.fsdecode, names)) if names else b""
    if ids is None:
        return None
    parts = [
        changes,
        staged,
        unstaged,
        *(part for pair in zip(names, ids.split(), strict=True) for part in pair),
    ]
    return sha256(b"".join(part + b"\0" for part in parts))

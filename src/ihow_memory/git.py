"""Which checkout a folder belongs to, and the state that git says it is in."""

import hashlib
import os
import re
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .text import sha256

DEADLINE_SECONDS = 4.0
_MAX_UNTRACKED = 256
_BRANCH_LINE = re.compile(r"## (?:No commits yet on )?(?P<branch>\S+?)(?:\.\.\.\S+)?(?: (?P<rest>.*))?")
_STATUS_NAME = re.compile(rb'"(?:\\.|[^"\\])*"|\S+')
_INDEX_ENTRY = re.compile(rb"(\d+) (\w+) \d\t([^\0]+)\0 +ctime: (\S+)\s+mtime: (\S+)[^\0]+?size: (\d+)")
_LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"
# A repository's own config could otherwise run programs, or make a look at it write to it.
_SAFE_CONFIG = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "diff.autoRefreshIndex": "false",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showSignature": "false",
}
_SAFE_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "LC_ALL": "C",
}
_USERS_SETUP = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_NO_SUBMODULE_RUN = "--ignore-submodules=dirty"  # a submodule has its own config, and so its own filters
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--submodule=short", _NO_SUBMODULE_RUN)


@dataclass(frozen=True)
class Checkout:
    root: Path  # the working tree that holds the folder
    main: Path  # the repository's first working tree, which its other worktrees share
    git_dir: Path | None = None  # None without git, or if the folder's claim to a repository is unproven
    index_file: str = ""  # git writes it whenever it changes the working tree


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


class Commit(NamedTuple):
    subject: str
    files: set[str]  # for a merge, only those that differ from every parent
    is_merge: bool
    is_lost: bool  # it led to the earlier commit, and does not lead to HEAD


def find_checkout(folder: Path) -> Checkout | None:
    """The checkout that holds a folder. A repository at the user's home does not count.

    This runs on every call, so it reads git's files and starts no process.
    """
    root, home = os.path.realpath(folder), _real_home()
    while root not in (home, parent := os.path.dirname(root)):
        if os.path.isfile(f"{root}/.git/HEAD"):
            return Checkout(top := Path(root), top, top / ".git", f"{root}/.git/index")
        if os.path.isfile(f"{root}/.git"):
            found = _pointed_to(top := Path(root))
            return found if found and str(found.main) != home else Checkout(top, top)
        root = parent
    return None


def checkout_at(folder: Path) -> Checkout:
    """As `find_checkout`, but a bare repository, or a folder without git, stands for itself."""
    is_bare = os.path.isdir(f"{folder}/worktrees") and os.path.isfile(f"{folder}/HEAD")
    return Checkout(folder, folder, folder) if is_bare else find_checkout(folder) or Checkout(folder, folder)


@cache
def _real_home() -> str:
    return os.path.realpath(Path.home())


def _pointed_to(root: Path) -> Checkout | None:
    """A checkout whose `.git` is a file. Any folder could hold one, so the repository must agree."""

    def linked(base: Path, name: str) -> Path:
        return (base / os.fsdecode((base / name).read_bytes()).removeprefix("gitdir:").strip()).resolve()

    try:
        admin = linked(root, ".git")
        if not (admin / "commondir").exists():  # a submodule, or a git folder that is kept elsewhere
            if admin.name in (".git", ".bare") and admin.parent != root and len(os.listdir(admin.parent)) > 1:
                return None  # it is another checkout's
            return Checkout(root, root, admin, f"{admin}/index")
        # After `mv`, the repository still names the worktree's old place.
        if (named := linked(admin, "gitdir")) != root / ".git" and named.exists():
            return None
        common = linked(admin, "commondir")
    except OSError, ValueError:
        return None
    return Checkout(root, common.parent if common.name == ".git" else common, common, f"{admin}/index")


class Reader:
    """Reads one checkout under one deadline, apart from the given folders. A failed call gives None."""

    def __init__(self, root: Path, seconds: float, apart_from: Iterable[Path] = ()) -> None:
        self._root, self._until = root, time.monotonic() + seconds
        self._config = dict(_SAFE_CONFIG)
        self._apart = tuple(f"{f.relative_to(root).as_posix()}/" for f in apart_from if root in f.parents)
        self.is_refused = False  # by git, since another user owns the checkout
        self.uncommitted: dict[str, bytes] = {}  # each name's status letters, once `state` has run

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self._until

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
        except (OSError, subprocess.SubprocessError) as error:
            self.is_refused |= b"safe.directory" in (getattr(error, "stderr", None) or b"")
            return None

    def state(self) -> State:
        state = State(self._root.name)
        if commit := self("log", "-1", "--format=%H%x00%s%x00%cr"):
            head, state.head_subject, when = commit.decode(errors="replace").strip().split("\0")
            state.head, state.last_commit_rel = head[:12], when
        arguments = ("status", "--porcelain=v1", "--untracked-files=all", "--branch", _NO_SUBMODULE_RUN)
        if not self._disarm_filters() or (status := self(*arguments, "--", *_without(self._apart))) is None:
            return state
        first, *lines = status.splitlines()
        if found := _BRANCH_LINE.fullmatch(first.decode(errors="replace")):
            counts = {way: int(n) for way, n in re.findall(r"(ahead|behind) (\d+)", found["rest"] or "")}
            state.branch = found["branch"]
            state.ahead, state.behind = counts.get("ahead"), counts.get("behind")
        filtered = self._filtered({_names(line)[-1] for line in lines if line[1:2] == b"M"})
        lines = [line[:1] + b" " + line[2:] if filtered.get(_names(line)[-1]) else line for line in lines]
        lines = [line for line in lines if line[:2].strip()]
        self.uncommitted = {name: line[:2] for line in lines for name in _names(line)}
        state.dirty, state.dirty_count = bool(lines), len(lines)
        state.dirty_files = [_unescaped(line).decode(errors="replace") for line in lines[:10]]
        # The formula needs a changed file's filter to be run.
        state.status_hash = self._status_hash(lines, filtered) if commit and all(filtered.values()) else None
        return state

    def _disarm_filters(self) -> bool:
        names = self("config", "--list", "--name-only", "-z")
        for name in os.fsdecode(names or b"").split("\0"):
            if name.startswith("filter."):
                self._config[name] = "false" if name.endswith(".required") else ""
        return names is not None and not any("=" in name for name in self._config)  # -c cannot name those

    def _filtered(self, modified: set[str]) -> dict[str, bool]:
        """Those of these files that have a filter, and whether each only looks changed because it is off."""
        rules = {self._root / up / ".gitattributes" for name in modified for up in Path(name).parents}
        texts = (_text_of(path) for path in (*rules, self._root / ".git/info/attributes"))
        if not modified or self._config == _SAFE_CONFIG or not any(b"filter=" in text for text in texts):
            return {}
        index = self("ls-files", "--stage", "--debug", "-z", "--", ":(exclude,attr:!filter)") or b""
        found = {}
        for mode, blob, raw_name, *times, size in _INDEX_ENTRY.findall(index):
            if (name := os.fsdecode(raw_name)) in modified:
                found[name] = False
                with suppress(OSError):
                    now = (self._root / name).lstat()
                    stamps = [b"%d:%d" % divmod(ns, 10**9) for ns in (now.st_ctime_ns, now.st_mtime_ns)]
                    if now.st_size % 2**32 == int(size):
                        found[name] = stamps == times or self._is_lfs_of(name, mode, blob, now.st_size)
        return found

    def _is_lfs_of(self, name: str, mode: bytes, blob: bytes, size: int) -> bool:
        digest = (self.fingerprint(name) or "").partition(" ")[0]
        pointer = _LFS_POINTER.format(digest[1:], size).encode()
        made = hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0%s" % (len(pointer), pointer))
        return made.hexdigest() == blob.decode() and (digest[0] == "x") == (mode == b"100755")

    def _status_hash(self, lines: list[bytes], unchanged: Iterable[str]) -> str | None:
        """A hash of the uncommitted work, by iHow Memory's formula. Commands with no output are skipped."""
        names = sorted((_names(line)[0] for line in lines if line[:2] == b"??"), key=os.fsencode)
        if len(names) > _MAX_UNTRACKED or any(name.endswith("/") for name in names):  # a repository
            return None
        codes = {line[:2] for line in lines} - {b"??"}
        diff, paths = ("diff", "--binary", *_PLAIN_DIFF), ("--", *_without(self._apart))
        staged = self(*diff, "--cached", "HEAD", *paths) if any(c[:1] != b" " for c in codes) else b""
        unstaged = self(*diff, *paths, *_without(unchanged)) if any(c[1:] != b" " for c in codes) else b""
        ids = self("hash-object", "--no-filters", "--", *names) if names else b""
        if staged is None or unstaged is None or ids is None:
            return None
        untracked = (part for pair in zip(map(os.fsencode, names), ids.split(), strict=True) for part in pair)
        parts = [b"".join(line + b"\n" for line in lines), staged, unstaged, *untracked]
        return sha256(b"".join(part + b"\0" for part in parts))

    def fingerprint(self, name: str) -> str | None:
        """A file's hash, a space, and its hash without carriage returns. Empty if gone, None if late."""
        path, exact, loose = self._root / name, hashlib.sha256(), hashlib.sha256()
        try:
            if path.is_symlink():
                return sha256(os.fsencode(os.readlink(path)))
            if not name.endswith("/") and (path / ".git").exists():  # a submodule
                return position(path, self._until - time.monotonic())[0] or None
            if not path.is_file():
                return "/" if path.exists() else ""  # a nested repository is not looked into
            with path.open("rb") as file:
                while (chunk := file.read(2**20)) and not self.is_late:
                    exact.update(chunk)
                    loose.update(chunk.replace(b"\r", b""))
            mode = "x" if path.stat().st_mode & 0o100 else "-"
        except OSError, ValueError:
            return ""
        return None if chunk else f"{mode}{exact.hexdigest()} {mode}{loose.hexdigest()[:16]}"

    def since(self, commit: str | None) -> tuple[list[Commit], set[str]] | None:
        """The commits between this one (None: the very start) and HEAD, and the files that differ."""
        names = ("--name-only", "--no-renames", *_PLAIN_DIFF)
        span = f"{commit}...HEAD" if commit else "HEAD"
        log = self("log", "--format=%x00%m%p%n%s", "--left-right", "--root", "-c", *names, span, "--")
        net = self("diff", *names, commit, "HEAD", "--") if commit and log else b""
        if log is None or net is None:
            return None
        commits = [
            Commit(subject.decode(errors="replace"), self._listed(files), b" " in mark, mark[:1] == b"<")
            for mark, subject, files in (entry.split(b"\n", 2) for entry in log.split(b"\0")[1:])
        ]
        return commits, self._listed(net) if commit else {name for each in commits for name in each.files}

    def _listed(self, lines: bytes) -> set[str]:
        return {name for name in map(_name, lines.splitlines()) if name and not name.startswith(self._apart)}


def position(root: Path, seconds: float = DEADLINE_SECONDS) -> tuple[str, str]:
    """HEAD's commit and branch; both empty if there is no commit, or git does not answer in time."""
    output = Reader(root, seconds)("rev-parse", "HEAD", "--abbrev-ref", "HEAD", "--") or b"\n"
    commit, branch, *_ = output.decode(errors="replace").split("\n")
    return commit, branch


def _text_of(path: Path) -> bytes:
    return path.read_bytes() if os.path.isfile(path) and os.access(path, os.R_OK) else b""


def _without(names: Iterable[str]) -> list[str]:
    return [f":(exclude,literal){name}" for name in names]


def _unescaped(text: bytes) -> bytes:
    return text.decode("unicode_escape").encode("latin-1")  # git writes a Chinese name as octal escapes


def _name(text: bytes) -> str:
    return os.fsdecode(_unescaped(text[1:-1]) if text[:1] == b'"' else text)


def _names(status_line: bytes) -> list[str]:
    """The file in a line of `git status`, or both sides of `old -> new`."""
    return [*map(_name, _STATUS_NAME.findall(status_line[3:])[::2])]

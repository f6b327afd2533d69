"""The git repository through which a home is synced. It has no working tree."""

import hashlib
import io
import os
import re
import subprocess
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import Refusal
from .files import make_folder

FOLDER = ".sync"  # under the home
FETCHED = "refs/remotes/origin/main"
_TAKEN_IN, _OFFERED = "refs/taken-in", "refs/offered"
_CONFIG = ("-c", f"core.hooksPath={os.devnull}", "-c", "gc.autoDetach=false")
Tree = dict[str, str]  # each file's path, and its id in git


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def is_set_up(home: Path) -> bool:
    return (home / FOLDER / "url").exists()


class Remote:
    def __init__(self, home: Path, url: str) -> None:
        self._folder, self._url = home / FOLDER / "git", url
        make_folder(self._folder)
        for lock in self._folder.rglob("*.lock"):  # left by an interrupted run; the caller keeps others out
            lock.unlink()
        self._git("init", "--quiet", "--bare", "--template=")

    def _git(self, *arguments: str, stdin: bytes = b"", may_fail: bool = False) -> bytes:
        argv = ["git", f"--git-dir={self._folder}", *_CONFIG, *arguments]
        result = subprocess.run(argv, input=stdin, capture_output=True, env=os.environ | {"LC_ALL": "C"})
        if result.returncode and not may_fail:
            said = re.sub(r"(?m)^(?:hint:.*|To .*)$", "", result.stderr.decode(errors="replace"))
            advice = "Nothing is lost; mend that and sync again."
            raise Refusal("sync_failed", f"git {arguments[0]} said: {' '.join(said.split())[:600]} {advice}")
        return result.stdout

    def commit_at(self, ref: str) -> str:
        return self._git("rev-parse", "--quiet", "--verify", ref, may_fail=True).decode().strip()

    def fetch(self) -> dict[str, Tree]:
        """Returns what each of the remote's branches holds."""
        every_branch = "+refs/heads/*:refs/remotes/origin/*"
        self._git("fetch", "--quiet", "--prune", "--no-tags", "--", self._url, every_branch)
        listing = self._git("for-each-ref", "--format=%(refname)", "refs/remotes")
        return {branch: self.tree(branch) for branch in listing.decode(errors="replace").split()}

    def base(self) -> str:
        """The newest commit of the remote's that the home has all of. None, if its history was replaced."""
        # An offer may have been accepted, although we were cut off before we heard so.
        for commit in filter(None, map(self.commit_at, (_OFFERED, _TAKEN_IN))):
            if self._git("merge-base", commit, FETCHED, may_fail=True).decode().strip() == commit:
                return commit
        return ""

    def mark_taken_in(self, commit: str) -> None:
        self._git("update-ref", _TAKEN_IN, commit)
        self._git("update-ref", "-d", _OFFERED)

    def tree(self, commit: str) -> Tree:
        listing = os.fsdecode(self._git("ls-tree", "-r", "-z", commit) if commit else b"")
        return {path: blob for blob, path in re.findall(r"100\d{3} blob (\w+)\t([^\0]+)\0", listing)}

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        wanted = "".join(f"{blob}\n" for blob in blobs).encode()
        output, found = io.BytesIO(self._git("cat-file", "--batch", stdin=wanted)), {}
        for heading in output:
            blob, _, size = heading.decode().split()
            found[blob] = output.read(int(size) + 1).removesuffix(b"\n")
        return found

    def push(self, parent: str, changes: Mapping[str, bytes | None]) -> None:
        """Commit these files, where None deletes one, and offer the commit."""
        script = [f"commit {_OFFERED}\ncommitter Memory <> {int(time.time())} +0000\ndata 5\nSync\n".encode()]
        script += [f"from {parent}\n".encode()] if parent else []
        for path, data in changes.items():
            if data is None:
                script.append(b"D %s\n" % os.fsencode(path))
            else:
                script.append(b"M 100644 inline %s\ndata %d\n%s\n" % (os.fsencode(path), len(data), data))
        self._git("fast-import", "--quiet", "--force", stdin=b"".join(script))
        self._git("push", "--quiet", "--", self._url, f"{_OFFERED}:refs/heads/main")
        self.mark_taken_in(self.commit_at(_OFFERED))

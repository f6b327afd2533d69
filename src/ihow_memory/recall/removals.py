"""Checking the paths that a note cites against the repository: which were deleted, and which renamed."""

import os
import re
import threading
import time
from pathlib import Path
from typing import NamedTuple

from .. import clock, git
from ..policy.paths import PATH, paths_in
from ..policy.wording import tells_of_removal

_COMMITS = 1000  # of those that delete or rename, which keeps the reading short in a long history
_READ_SECONDS, _TURN_SECONDS, _NAMED = 30, 0.8, 3
_CHANGE = re.compile(r"\0\0(\w+) (\d+)\0| D\0([^\0]+)| R\d+\0([^\0]+)\0([^\0]+)")
_SENTENCE = re.compile(r"[.;!] |[\n。；]")


class Removal(NamedTuple):
    path: str
    commit: str
    at: str
    new_path: str  # empty if it was deleted


class Removals:
    """What one checkout's branch has lost. It is read in the background, and again when HEAD moves."""

    def __init__(self, root: Path) -> None:
        self._root, self._head, self._deadline = root, "", 0.0
        self._stamps, self._refreshing = list[int](), threading.Lock()
        self._reading: threading.Thread | None = None
        self._by_name: dict[str, Removal] = {}
        self._odd_names: list[str] = []  # with spaces or Chinese in them, so `paths_in` cannot find them

    def refresh(self, patiently: bool = False) -> Removals:
        """A turn waits only so long for a reading. After that it is told what the last one found."""
        files = (f"{self._root}/.git/{name}" for name in ("logs/HEAD", "HEAD", "index"))
        stamps = [os.stat(file).st_mtime_ns for file in files if os.path.exists(file)]
        with self._refreshing:
            is_unsure = len(stamps) < 3 or stamps != self._stamps  # without those files, only git knows
            if is_unsure and (head := git.position(self._root, _TURN_SECONDS)[0]):
                self._stamps, before, self._head = stamps, self._head, head
                if head != before:
                    self._deadline = time.monotonic() + _TURN_SECONDS
                    self._reading = threading.Thread(target=self._read, args=(head,), daemon=True)
                    self._reading.start()
            reading, patience = self._reading, max(self._deadline - time.monotonic(), 0)
        if reading:
            reading.join(None if patiently else patience)
        return self

    def _read(self, head: str) -> None:
        read = git.Reader(self._root, _READ_SECONDS)
        log = ["log", "-z", "--first-parent", "-m", "--diff-filter=DR", "--raw", f"-{_COMMITS}"]
        log += ["--format=%x00%x00%h %ct", head]
        # A partial clone lacks the contents by which git tells that a changed file was renamed.
        changes = read(*log, "-M", "--") or read(*log, "-M100%", "--") or b""
        files = changes and read("ls-tree", "-r", "-z", "--name-only", head)
        present = {name for path in os.fsdecode(files or b"").split("\0") for name in _names(path)}
        lost: dict[str, Removal] = {}
        for change in _CHANGE.finditer(os.fsdecode(changes) if files is not None else ""):  # newest first
            if change[1]:
                commit, at = change[1], clock.instant_of(int(change[2]))
                continue
            old, new = change[3] or change[4], change[5] or ""
            removal = lost.get(new, Removal(old, commit, at, new))._replace(path=old)  # renamed, then lost
            for name in set(_names(old)) - present - lost.keys():
                lost[name] = _of_folder(name, removal) if name.endswith("/") else removal
        if head == self._head:
            self._odd_names = [name for name in lost if "." in name and not PATH.fullmatch(name)]
            self._by_name = lost

    def warning(self, text: str, written_at: str) -> str:
        """What has become of the paths that a text cites; empty if nothing has."""
        names = paths_in(text.replace(f"{self._root}/", ""))
        names += [f"{name}/" for name in names if "/" in name]
        names += [name for name in self._odd_names if name in text]
        told = []
        for removal in dict.fromkeys(filter(None, map(self._by_name.get, names))):
            # A note that was written afterwards may be the very news of it, or a rule against its return.
            said = " ".join(part for part in _SENTENCE.split(text) if os.path.basename(removal.path) in part)
            is_news = written_at > removal.at and (tells_of_removal(said) or removal.new_path in names)
            if not (is_news or os.path.lexists(self._root / removal.path)):
                fate = f"renamed to {removal.new_path}" if removal.new_path else "deleted"
                told.append(f"{removal.path} was {fate} in commit {removal.commit}")
        return "; ".join(told[:_NAMED])


def _names(path: str) -> list[str]:
    """How a note may cite a file: by its path, by the end of it, or by a folder that holds it."""
    cuts = [slash.end() for slash in re.finditer("/", path)]
    return [path, *(path[cut:] for cut in cuts), *(path[:cut] for cut in cuts)]


def _of_folder(folder: str, file: Removal) -> Removal:
    inside = file.path.removeprefix(folder)
    is_moved = file.new_path.endswith(f"/{inside}")
    return file._replace(path=folder, new_path=file.new_path.removesuffix(inside) if is_moved else "")

"""The record of each checkout that memory has been used in, and which of them make up one project."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ..settings import Settings
from .files import private, write_text

FOLDER = ".projects"


class Known(BaseModel):
    """One checkout on one machine. Only that machine changes its record, so records sync without conflict."""

    machine: str
    space: str  # its own, which keeps its name wherever the checkout moves
    state: str  # names its folders of history and sessions
    since: str
    path: str
    former: list[str] = []  # where it was before it moved
    origin: str = ""
    commits: list[str] = []
    marks: list[str] = []
    config: str = ""  # the stamp of git's configuration when `origin` was read
    linked: list[str] = []  # the spaces that it was joined with, whatever git says
    is_apart: bool = False  # a person parted it from the other clones

    def is_clone_of(self, other: Known) -> bool:
        return bool(self.origin) and self.origin == other.origin and self.shares_history(other)

    def shares_history(self, other: Known) -> bool:
        return not set(self.commits).isdisjoint(other.commits)


def folder_of(settings: Settings) -> Path:
    """With a shared root, the records decide only where history is, so they are kept beside that."""
    return ((settings.memory_root and settings.state_root) or settings.home) / FOLDER


class Checkouts:
    """Every record, oldest first."""

    def __init__(self, settings: Settings) -> None:
        self._folder, self.machine, self.all = folder_of(settings), "", list[Known]()
        with suppress(OSError):  # none is kept while the home is read-only, or has yet to be made
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with open(self._folder / ".machine", "x", opener=private) as file:
                file.write(os.urandom(6).hex())
        with suppress(OSError, ValueError):
            self.machine = (self._folder / ".machine").read_bytes().decode().strip()
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError):
                self.all.append(Known.model_validate_json(path.read_bytes()))
        self.all.sort(key=lambda known: (known.since, known.space))

    @property
    def here(self) -> list[Known]:
        """This machine's, newest first."""
        return [known for known in reversed(self.all) if known.machine == self.machine]

    def save(self, known: Known) -> None:
        if known not in self.all:
            self.all.append(known)
        text = known.model_dump_json(exclude_defaults=True, indent=2)
        if self.machine and self._folder.is_dir():
            write_text(self._folder / f"{known.space}.{known.machine}.json", text + "\n")

    def group_of(self, own: Known) -> list[Known]:
        """The checkouts that share its memory, oldest first."""
        group = [own]
        for member in group:
            group += [other for other in self.all if _are_joined(member, other) and other not in group]
        return sorted(group, key=lambda known: (known.since, known.space))


def _are_joined(one: Known, other: Known) -> bool:
    if not {one.space, *one.linked}.isdisjoint([other.space, *other.linked]):
        return True
    return one.is_clone_of(other) and not (one.is_apart or other.is_apart)

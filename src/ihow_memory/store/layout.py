"""Where a store keeps each thing, in the managed and the shared layout."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Literal

from ..errors import Refusal
from ..settings import Settings
from ..text import sha256, well_formed
from .files import stamp

Kind = Literal["curated", "other", "journal", "candidate"]

TEAM, TEAM_RULINGS = ".team-memory", ".team"  # the first is in a checkout, the second under the home
EVENT_FOLDERS = ("memory/_events", "memory/_mcp/_events")
_VENV_MARK = "pyvenv.cfg"
_WINDOWS_JUNCTION = 0xA0000003
# In a folder of packages, only a name that starts with our time stamp can be a note.
_UNINDEXED = re.compile(
    r"/\.|/_events/|^memory/_mcp/(?:history|checkpoints)/|/(?:node_modules|site-packages)/(?!$|\d{8}T)"
)
_CURATED = re.compile(
    rf"\{TEAM}/|projects/|memory/(?:(?:scopes|_mcp/promoted|inbox|projects)/|\d{{4}}-\d\d-\d\d\.[^/]+$)"
)


def slug(text: str, width: int = 80) -> str:
    return re.sub(r"[^a-z0-9._]+", "-", text.strip().lower()).strip("-.")[:width]


def space_name(text: str) -> str:
    return slug(text) or f"space-{sha256(text)[:12]}"


@lru_cache(256)
def space_of(folder: Path, place: str = "") -> str:
    return space_name(f"{folder.name}-{sha256(place or str(folder))[:8]}")


def is_skipped(ref: str) -> bool:
    """True of a file, or of a folder given with a final slash, that holds no notes."""
    return bool(_UNINDEXED.search(ref))


def is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def kind_of(ref: str) -> Kind:
    if ref.startswith(("memory/candidate/", "memory/_mcp/candidates/")):
        return "candidate"
    if ref.startswith(("memory/journal/", "memory/_mcp/journal/")):
        return "journal"
    return "curated" if _CURATED.match(ref) else "other"


@dataclass(frozen=True)
class Layout:
    """One store's folders.

    A file is named by a `ref`: `memory/<path>`, or `projects/<path>` for the folder that iHow Memory puts
    beside a managed space's memory, or `.team-memory/<path>` for a team's notes.
    """

    shared: bool
    root: Path
    space: str
    memory: Path
    state_root: Path
    zone: tzinfo | None
    checkout: Path | None = None  # the notes are in its team folder, and `memory` holds only the log

    @classmethod
    def managed(cls, settings: Settings, space: str) -> Layout:
        home = settings.home
        memory = (home / space / "memory").resolve()
        return cls(False, home, space, memory, _state_root(settings, memory), settings.memory_tz)

    @classmethod
    def shared_root(cls, settings: Settings, root: Path) -> Layout:
        space, memory = space_name(settings.space or root.parent.name), root.resolve()
        state_root = _state_root(settings, memory)
        return cls(True, state_root, space, memory, state_root, settings.memory_tz)

    @classmethod
    def team(cls, settings: Settings, checkout: Path, repository: str) -> Layout:
        """What a person decides about a team's notes holds in every checkout of that repository."""
        root, name = settings.home / TEAM_RULINGS, sha256(repository)[:16]
        memory = (root / name / "memory").resolve()
        state_root = _state_root(settings, memory) / "teams" / space_of(checkout)
        return cls(False, root, name, memory, state_root, settings.memory_tz, checkout)

    @cached_property
    def state(self) -> Path:
        """Our index and runtime state. Named by the real path's hash, as two stores may share a name."""
        return self.state_root / f"{slug(self.memory.parent.name, 40)}-{sha256(str(self.memory))[:12]}"

    @cached_property
    def base(self) -> Path:
        """A managed space's own folder. A shared root has none, so the state folder stands in."""
        return self.state if self.shared else (self.root / self.space).resolve()

    @cached_property
    def trees(self) -> dict[str, str]:
        """The real folder for each way in which a ref can start."""
        if self.checkout:
            return {"memory": str(self.memory), TEAM: str(self.checkout / TEAM)}
        beside = {} if self.shared else {"projects": str(self.base / "projects")}
        return {"memory": str(self.memory), **beside}

    def _bookkeeping(self, relative: str) -> Path:
        return confined(self.memory, f"_mcp/{relative}") if self.shared else confined(self.base, relative)

    @property
    def checkpoints(self) -> Path:
        return self._bookkeeping("checkpoints/artifacts")

    @property
    def archive(self) -> Path:
        """Copies of promoted candidates and of notes that were rolled back."""
        return self._bookkeeping("history")

    @property
    def events(self) -> str:
        return EVENT_FOLDERS[self.shared]

    def candidates(self, actor: str) -> str:
        return f"memory/_mcp/candidates/{actor}" if self.shared else "memory/candidate/inbox"

    def promoted(self, scope: str) -> str:
        return "memory/_mcp/promoted" if self.shared else f"memory/scopes/{scope}"

    def journal(self, day: str) -> str:
        return f"memory/_mcp/journal/{day}.md" if self.shared else f"memory/journal/{day}.md"

    def locks(self) -> list[Path]:
        """The lock files to take, in order. A folder that may be open in both layouts has two."""
        inner = confined(self.memory, "_mcp") / ".lock"
        if not self.shared:
            return [self.base / ".lock", inner]
        is_managed_too = self.memory.name == "memory" and (self.memory / "_events").is_dir()
        return [self.memory.parent / ".lock", inner] if is_managed_too else [inner]

    def filename(self, ref: str) -> str:
        tree, slash, rest = ref.partition("/")
        return self.trees[tree] + slash + rest

    def path(self, ref: str) -> Path:
        tree, _, rest = ref.partition("/")
        return confined(self.memory, rest) if tree == "memory" else confined(self.checkout or self.base, ref)

    def regular_file(self, ref: str) -> os.stat_result | None:
        try:
            # Whoever can commit can turn a team's folder into a symlink.
            status = os.lstat(self.path(ref) if self.checkout else self.filename(ref))
        except OSError, Refusal:
            return None
        return status if stat.S_ISREG(status.st_mode) else None

    def stamp(self, ref: str) -> str | None:
        return stamp(status) if (status := self.regular_file(ref)) else None

    def walk(self, folder: str, unusable: dict[str, str]) -> Iterator[tuple[str, str]]:
        """The ref and stamp of each Markdown file under a folder. Failures go in `unusable`."""
        return walk(self.filename(folder), folder, unusable)

    def holds_notes(self, folder: str) -> bool:
        """Whether `walk` would go into this folder. Refuses one with a symlink on the way."""
        self.path(folder)
        above = accumulate(folder.split("/"), posixpath.join)
        return not any(os.path.exists(f"{self.filename(each)}/{_VENV_MARK}") for each in above)

    def ref_of(self, path: str | Path) -> str | None:
        name = str(path)
        for tree, folder in self.trees.items():
            if name == folder or name.startswith(folder + os.sep):
                return tree + name[len(folder) :].replace(os.sep, "/")
        return None

    def normalise(self, given: str) -> str:
        """The ref for a path in any of the forms that people and other programs write."""
        text = posixpath.normpath((self.ref_of(given) or given).strip().replace("\\", "/").lstrip("/"))
        if text.split("/")[0] == ".." or "\0" in text:
            raise _outside()
        if text.startswith(f"{self.space}/") and not os.path.lexists(self.filename(f"memory/{text}")):
            text = text if self.space == "memory" else text.removeprefix(f"{self.space}/")
        tree = text.split("/")[0]
        is_certain = tree == "memory" or (self.checkout and tree == TEAM)
        if is_certain or (tree in self.trees and os.path.isfile(self.filename(text))):
            return text
        return "memory" if text == "." else f"memory/{text}"


def walk(path: str, folder: str, unusable: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The name and stamp of each Markdown file under a path, which is named `folder`."""
    try:
        children = () if os.path.exists(f"{path}/{_VENV_MARK}") else os.scandir(path)
    except OSError as error:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            unusable[folder] = f"folder_unreadable: {error.strerror}."
        return
    for child in children:
        ref = f"{folder}/{child.name}"
        is_folder = os.path.isdir(child) if child.is_symlink() else child.is_dir()
        if is_skipped(f"{ref}/") if is_folder else not is_markdown(ref) or is_skipped(ref):
            continue
        if not ref.isascii() and (legible := well_formed(ref)) != ref:
            unusable[legible] = "name_not_text: its name is not UTF-8. Rename it."
        elif child.is_symlink():
            unusable[ref] = "symlink_skipped: a symlink is not followed. Copy what it points to."
        elif is_folder:
            yield from walk(child.path, ref, unusable)
        elif child.is_file():
            try:  # noqa: SIM105 - `suppress` would cost a tenth of a scan
                yield ref, stamp(child.stat())
            except FileNotFoundError:
                pass


def confined(base: Path, relative: str) -> Path:
    """A path under one of the store's real folders, with no link on the way that could lead out of it."""
    path = str(base)
    for part in relative.split("/"):
        try:
            status = os.lstat(path := f"{path}/{part}")
        except OSError:
            break
        if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION:
            raise _outside()
    return Path(f"{base}/{relative}")


def _outside() -> Refusal:
    return Refusal("path_outside_memory_workspace", "use a path inside the memory folder, with no symlink.")


def _state_root(settings: Settings, memory: Path) -> Path:
    root = (settings.state_root or settings.home / ".state" / "dsh").resolve()
    if root.is_relative_to(memory):
        raise Refusal("invalid_setting", f"stateRoot {root} is inside the memory folder. Set it elsewhere.")
    return root

"""One caller's view of memory: their project, the stores that it sees, and what a reference names."""

import os
import re
import threading
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ..errors import Refusal
from ..git import Checkout, find_checkout
from ..index.note import Note
from ..index.queries import Index
from ..index.turns import TurnIndex
from ..limits import LABEL_CHARS, require_within
from ..model import Caller, Progress
from ..policy.paths import PATH
from ..policy.secrets import redact
from ..recall.removals import Removals
from ..settings import Settings
from ..store.files import make_folder
from ..store.history import History
from ..store.layout import Layout, space_name, space_of

USER_SPACE = "_user"  # holds the notes that are kept for every project
_FILE = r".*\.(?i:md|markdown)"
_TAG = re.compile(rf"({_FILE})?#([0-9a-f]{{8}})|({_FILE})(?::\d+)?", re.DOTALL)


class Stores:
    """The stores that one process has open."""

    def __init__(self, settings: Settings, *, watch: bool, progress: Progress | None = None) -> None:
        self.settings, self._watch, self._progress = settings, watch, progress
        self._layouts: dict[str, Layout] = {}
        self._indexes: dict[Layout, Index] = {}
        self._turn_indexes: dict[History, TurnIndex] = {}
        self._removals: dict[Path, Removals] = {}
        self._opening = threading.Lock()
        self.saved_in_turn: dict[str, list[str]] = {}  # the notes that each session's model has just saved

    @cached_property
    def shared_root(self) -> Layout | None:
        root = self.settings.memory_root
        return Layout.shared_root(self.settings, root) if root else None

    def space(self, name: str) -> Layout:
        if name not in self._layouts:
            self._layouts[name] = Layout.managed(self.settings, name)
        return self._layouts[name]

    def memory(self, caller: Caller, workspace: str | None = None) -> "Memory":
        """A configured workspace beats the caller's, which beats the working directory."""
        return Memory(self, self.settings.workspace or folder_named(workspace or "."), caller)

    def index(self, layout: Layout) -> Index:
        """Creates the store if it does not exist yet."""
        with self._opening:
            if layout not in self._indexes:
                make_folder(layout.memory)
                self._indexes[layout] = Index(layout, watch=self._watch, progress=self._progress)
            return self._indexes[layout]

    def turn_index(self, history: History) -> TurnIndex:
        with self._opening:
            opened = self._turn_indexes
            return opened.get(history) or opened.setdefault(history, TurnIndex(history))

    def removals(self, root: Path) -> Removals:
        return self._removals.get(root) or self._removals.setdefault(root, Removals(root))

    def existing_index(self, layout: Layout) -> Index | None:
        return self.index(layout) if os.path.isdir(layout.memory) else None


@dataclass
class Memory:
    stores: Stores
    workspace: Path
    caller: Caller = field(default_factory=Caller)
    chosen: Layout | None = None  # a store picked by name, in place of the project's

    @property
    def settings(self) -> Settings:
        return self.stores.settings

    @property
    def now(self) -> datetime:
        return datetime.now().astimezone(self.layout.zone)

    @cached_property
    def checkout(self) -> Checkout:
        """Without git, the workspace stands for both this checkout and the project."""
        return find_checkout(self.workspace) or Checkout(self.workspace, self.workspace)

    @cached_property
    def layout(self) -> Layout:
        """The project's store, where new notes go."""
        name = space_name(self.settings.space) if self.settings.space else None
        given = self.chosen or self.stores.shared_root
        return given or self.stores.space(name or space_of(self.checkout.main))

    @cached_property
    def _layouts(self) -> list[Layout]:
        layouts = [self.layout]
        if not self.chosen:
            if not (self.layout.shared or self.settings.space):
                # iHow Memory gives each subfolder and worktree a space of its own.
                own = {self.workspace, self.checkout.root} - {self.checkout.main}
                layouts += [self.stores.space(space_of(folder)) for folder in sorted(own)]
            layouts.append(self.stores.space(USER_SPACE))
        return list(reversed({layout.memory: layout for layout in reversed(layouts)}.values()))

    @property
    def indexes(self) -> list[Index]:
        """Every existing store that this project sees. Reading creates none."""
        return list(filter(None, map(self.stores.existing_index, self._layouts)))

    @cached_property
    def removals(self) -> Removals | None:
        is_repository = os.path.exists((root := self.checkout.root) / ".git")
        return self.stores.removals(root).refresh(self.caller.is_person) if is_repository else None

    def lost_paths(self, text: str, written_at: str) -> str:
        """What has become of the files that a text cites; empty if they are all still there."""
        may_cite = PATH.search(text) and self.removals  # most notes need no look at git
        return redact(may_cite.warning(text, written_at)) if may_cite else ""

    def every_layout(self) -> list[Layout]:
        """The project's store, then every other managed space under the home."""
        names = sorted(path.parent.name for path in self.settings.home.glob("*/memory"))
        spaces = (self.stores.space(name) for name in names if name == space_name(name))
        return [self.layout, *(layout for layout in spaces if layout.memory != self.layout.memory)]

    def index(self, layout: Layout | None = None) -> Index:
        """The project's store, or the given one, created if need be."""
        return self.stores.index(layout or self.layout)

    def at(self, folder: Path) -> "Memory":
        """The same store, seen from another folder."""
        return replace(self, workspace=folder, chosen=self.layout)

    def is_same_project(self, folder: str) -> bool:
        return os.path.realpath(self.at(Path(folder)).checkout.main) == os.path.realpath(self.checkout.main)

    def ref(self, layout: Layout, path: str) -> str:
        """How this caller names a file: one in another store starts with that store's space."""
        return path if layout == self.layout else f"{layout.space}/{path}"

    def file_ref(self, note: Note) -> str:
        return self.ref(note.layout, note.path)

    def note_ref(self, note: Note) -> str:
        return self.file_ref(note) + (note.tag if note.is_part else "")

    def locate(self, ref: str) -> tuple[Layout, str]:
        """The store and the path that a reference names. The file need not exist."""
        require_within("the reference", ref, LABEL_CHARS)
        others = (index.layout for index in self.indexes if index.layout != self.layout)
        layout = next((each for each in others if ref.lstrip("/").startswith(f"{each.space}/")), self.layout)
        path = layout.normalise(ref)
        layout.path(path)  # refuses a symlink on the way
        return layout, path

    def notes(self, ref: str) -> list[Note]:
        """As `lookup`, but a reference that names no note is refused."""
        if not (found := self.lookup(ref)):
            raise not_found()
        return found

    def lookup(self, ref: str) -> list[Note]:
        """The notes, if any, behind a path, a `#id` or both. They are all in one file."""
        parts = _TAG.fullmatch(ref.strip())
        given, tag = (parts[1] or parts[3], parts[2] or "") if parts else (ref, "")
        if given or not tag:
            layout, path = self.locate(given)
            if not (index := self.stores.existing_index(layout)):
                return []
            index.refresh([path])  # the file may have been edited a moment ago
            return [note for note in index.in_file(path) if note.key.startswith(tag)]
        found = [note for index in self.indexes for note in index.with_key(tag)]
        if len(files := sorted(set(map(self.file_ref, found)))) > 1:
            raise Refusal("ambiguous_reference", f"#{tag} is in {' and '.join(files[:5])}. Give a path.")
        return self.lookup(f"{files[0]}#{tag}") if files else []


def folder_named(name: str, base: Path | str = ".") -> Path:
    if "\0" in name:
        raise Refusal("invalid_argument", "a folder's name cannot hold a NUL character. Remove it.")
    return Path(os.path.abspath(os.path.join(base, os.path.expanduser(name))))


def is_reference(text: str) -> bool:
    """Whether a text names a note by its path or `#id`, rather than by its words."""
    pattern = r"#[0-9a-f]{8}|(?:\S*memory/.*|\S*/\S*)\.(?i:md|markdown)(?:#[0-9a-f]{8}|:\d+)?"
    return bool(re.fullmatch(pattern, text.strip()))


def not_found() -> Refusal:
    return Refusal("memory_not_found", "no note has that path or id. Search for its words instead.")

"""One caller's view of memory: their project, the stores that it sees, and what a reference names."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from ..errors import Refusal
from ..git import Checkout, checkout_at
from ..index.cache import Cache
from ..index.note import Note
from ..index.queries import Index
from ..index.turns import TurnIndex
from ..limits import LABEL_CHARS, require_within
from ..model import Caller, Progress
from ..policy.paths import PATH
from ..policy.secrets import redact
from ..recall.removals import Removals
from ..settings import Settings
from ..store.checkouts import Known
from ..store.files import stamp_at
from ..store.history import History
from ..store.identity import Project, Projects
from ..store.layout import TEAM, Layout, space_name, space_of

_MOST_OPEN = 16
USER_SPACE = "_user"  # holds the notes that are kept for every project
_FILE = r".*\.(?i:md|markdown)"
_TAG = re.compile(rf"({_FILE})?#([0-9a-f]{{8}})|({_FILE})(?::\d+)?", re.DOTALL)


class Stores:
    """The stores that one process has open."""

    def __init__(self, settings: Settings, *, watch: bool, progress: Progress | None = None) -> None:
        self.settings, self._watch, self._progress = settings, watch, progress
        self._layouts: dict[object, Layout] = {}
        self._indexes: dict[Layout, Index] = {}
        self._turn_indexes: dict[History, TurnIndex] = {}
        self._removals: dict[Path, Removals] = {}
        self._opening = threading.Lock()
        self.projects, self.gathered = Projects(settings), set[tuple[Project, Layout]]()
        self.saved_in_turn: dict[str, list[tuple[str, bool]]] = {}  # each model's notes, and which are new
        self.ruled_on: dict[str, set[str]] = {}  # the keys of those that it has pinned or forgotten
        self.compared: dict[str, object] = {}  # the state in which its given notes were last checked
        self.undos: dict[str, Callable[[], object]] = {}  # by token: how to undo what a person did on a page

    @cached_property
    def shared_root(self) -> Layout | None:
        root = self.settings.memory_root
        return Layout.shared_root(self.settings, root) if root else None

    def space(self, name: str) -> Layout:
        if name not in self._layouts:
            self._layouts[name] = Layout.managed(self.settings, name)
        return self._layouts[name]

    def team(self, checkout: Checkout, repository: str) -> Layout:
        """A team's notes follow the branch, which a watcher would notice too late for the next prompt."""
        if (key := (checkout.root, repository)) not in self._layouts:
            self._layouts[key] = Layout.team(self.settings, *key)
        stamps = [stamp_at(path) for path in (checkout.root / TEAM, checkout.index_file)]
        self.index(self._layouts[key]).look_again_if((stamps, self._watch and int(time.monotonic())))
        return self._layouts[key]

    def memory(self, caller: Caller, workspace: str | None = None) -> Memory:
        """A configured workspace beats the caller's, which beats the working directory."""
        return Memory(self, self.settings.workspace or folder_named(workspace or "."), caller)

    def index(self, layout: Layout) -> Index:
        """Creates the store if it does not exist yet."""
        return self._kept_open(
            self._indexes, layout, lambda: Index(layout, watch=self._watch, progress=self._progress)
        )

    def turn_index(self, history: History) -> TurnIndex:
        return self._kept_open(self._turn_indexes, history, lambda: TurnIndex(history))

    def _kept_open[Key, Opened: Cache](
        self, opened: dict[Key, Opened], key: Key, open_it: Callable[[], Opened]
    ) -> Opened:
        """Each takes threads and file descriptors, so the one that has been idle longest is closed."""
        with self._opening:
            cache = opened[key] = opened.pop(key, None) or open_it()
            idle = opened.pop(next(iter(opened))) if len(opened) > _MOST_OPEN else None
        if idle:
            idle.close()
        return cache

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
        return checkout_at(self.workspace)

    @cached_property
    def project(self) -> Project:
        return self.stores.projects.of(self.checkout)

    @cached_property
    def follows_project(self) -> bool:
        """False if a setting or the caller has chosen a store that is not one of the project's."""
        return not self.layout.shared and self.layout.space in self.project.spaces

    @cached_property
    def layout(self) -> Layout:
        """The project's store, where new notes go."""
        name = space_name(self.settings.space) if self.settings.space else None
        given = self.chosen or self.stores.shared_root
        return given or self.stores.space(name or self.project.spaces[0])

    @cached_property
    def _layouts(self) -> list[Layout]:
        layouts = [self.layout]
        if self.chosen:
            layouts.append(self.stores.space(USER_SPACE))
        else:
            if self.follows_project:
                # iHow Memory gives each subfolder and worktree a space of its own.
                main, former = self.checkout.main, self.project.own.former
                own = {self.workspace, self.checkout.root} - {main}
                own |= {
                    old / f.relative_to(main) for f in own if main in f.parents for old in map(Path, former)
                }
                layouts += map(self.stores.space, [*self.project.spaces, *map(space_of, sorted(own))])
            layouts.append(self.stores.space(USER_SPACE))
            if os.path.lexists(f"{self.checkout.root}/{TEAM}"):
                with suppress(OSError):  # the home is read-only
                    layouts.append(
                        self.stores.team(self.checkout, self.project.own.origin or self.project.own.space)
                    )
        return list(reversed({layout.memory: layout for layout in reversed(layouts)}.values()))

    @property
    def indexes(self) -> list[Index]:
        """Every existing store that this project sees. Reading creates none."""
        return list(filter(None, map(self.stores.existing_index, self._layouts)))

    @property
    def joined(self) -> list[Index]:
        """The stores of the project's other checkouts."""
        return [
            each
            for each in self.indexes
            if each.layout != self.layout and each.layout.space in self.project.spaces
        ]

    def state_folder(self, kind: Literal["history", "sessions"]) -> Path:
        """Where the project's checkouts keep these, together."""
        project, here = self.project, self.project.own.machine

        def folder(known: Known, name: str) -> Path:
            layout = self.stores.space(known.space) if self.follows_project else self.layout
            return layout.state / name / known.state

        if (project, self.layout) not in self.stores.gathered:
            from ..sessions.gathering import gather_sessions

            self.stores.gathered.add((project, self.layout))
            with suppress(OSError):
                gather_sessions(
                    [each for each in project.group if each.machine == here], project.group[0], folder
                )
        return folder(project.group[0], kind)

    @cached_property
    def removals(self) -> Removals | None:
        root = self.checkout.root
        is_repository = not self.chosen and os.path.exists(root / ".git")  # a chosen store is not about it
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
        index = self.stores.index(layout or self.layout)
        self.record_checkout()
        return index

    def record_checkout(self) -> None:
        """For after a write, which may have made the home: no checkout is recorded until there is one."""
        if not self.project.own.machine:
            self.stores.projects.of(self.checkout)

    def at(self, folder: Path) -> Memory:
        """The same store, seen from another folder."""
        return replace(self, workspace=folder, chosen=self.layout)

    def is_same_project(self, folder: str) -> bool:
        return self.project.holds(Path(os.path.realpath(checkout_at(Path(folder)).main)))

    def ref(self, layout: Layout, path: str) -> str:
        """How this caller names a file: one in another store starts with that store's space."""
        return path if layout == self.layout or layout.checkout else f"{layout.space}/{path}"

    def file_ref(self, note: Note) -> str:
        return self.ref(note.layout, note.path)

    def note_ref(self, note: Note) -> str:
        return self.file_ref(note) + (note.tag if note.is_part else "")

    def locate(self, ref: str) -> tuple[Layout, str]:
        """The store and the path that a reference names. The file need not exist."""
        require_within("the reference", ref, LABEL_CHARS)
        others = (index.layout for index in self.indexes if index.layout != self.layout)
        first = ref.lstrip("/").removeprefix("./").partition("/")[0]
        layout = next(
            (each for each in others if first == (TEAM if each.checkout else each.space)), self.layout
        )
        path = layout.normalise(ref)
        if layout == self.layout and not layout.regular_file(path):  # another checkout may have named it
            layout = next((each.layout for each in self.joined if each.layout.regular_file(path)), layout)
        layout.path(path)  # refuses a symlink on the way
        return layout, path

    def notes(self, ref: str) -> list[Note]:
        """As `lookup`, but a reference that names no note is refused."""
        if not (found := self.lookup(ref)):
            raise not_found()
        return found

    def note(self, ref: str) -> Note:
        """As `notes`, but the reference must name just one."""
        note, *others = self.notes(ref)
        if others:
            tags = ", ".join(each.tag for each in (note, *others[:9]))
            raise Refusal("ambiguous_reference", f"that file holds several notes. Give one of {tags}.")
        return note

    def team_copies(self, note: Note) -> list[Note]:
        """The notes in this checkout's team folder that have the same text."""
        return [
            copy for each in self.indexes if each.layout.checkout for copy in each.with_body(note.body_hash)
        ]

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
        found = [note for note in found if note.conflict in ("", note.path)] or found  # rather than its copy
        if len(files := sorted(set(map(self.file_ref, found)))) > 1:
            raise Refusal("ambiguous_reference", f"#{tag} is in {' and '.join(files[:5])}. Give a path.")
        return self.lookup(f"{files[0]}#{tag}") if files else []


def folder_named(name: str, base: Path | str = ".") -> Path:
    if "\0" in name:
        raise Refusal("invalid_argument", "a folder's name cannot hold a NUL character. Remove it.")
    return Path(os.path.abspath(os.path.join(base, os.path.expanduser(name))))


def reference(text: str) -> str:
    """A person may type an id with a full-width ＃, or with none, since a shell takes # for a comment."""
    return f"#{found[1]}" if (found := re.fullmatch(r"＃?([0-9a-f]{8})", text)) else text


def is_reference(text: str) -> bool:
    """Whether a text names a note by its path or `#id`, rather than by its words."""
    pattern = r"#[0-9a-f]{8}|(?:\S*memory/.*|\S*/\S*)\.(?i:md|markdown)(?:#[0-9a-f]{8}|:\d+)?"
    return bool(re.fullmatch(pattern, text.strip()))


def not_found() -> Refusal:
    return Refusal("memory_not_found", "no note has that path or id. Search for its words instead.")

"""One caller's view of memory: their project, its stores, and how far they are trusted."""

import os
import re
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import Refusal
from ..git import find_checkout
from ..limits import LABEL_CHARS, require_within
from ..retrieval.catalogue import Entry
from ..retrieval.index import Index, Progress
from ..settings import Settings
from ..store.files import make_folder
from ..store.layout import Layout, space_name, space_of
from ..text import clip, one_line

Result = dict[str, Any]
USER_SPACE = "_user"
_TAG = re.compile(r"(.*\.md)?#([0-9a-f]{8})|(.*\.md)(?::\d+)?", re.DOTALL)


class Stores:
    """The stores that one process has open."""

    def __init__(self, settings: Settings, *, watch: bool, progress: Progress | None = None) -> None:
        self.settings, self._watch, self._progress = settings, watch, progress
        self._layouts: dict[str | None, Layout] = {}
        self._indexes: dict[Layout, Index] = {}
        self._opening = threading.Lock()

    def layout(self, space: str | None) -> Layout:
        """A managed space; for None, the shared root."""
        if space not in self._layouts:
            settings = self.settings
            is_shared = space is None and settings.memory_root
            self._layouts[space] = (
                Layout.shared_root(settings, is_shared)
                if is_shared
                else Layout.managed(settings, space or "")
            )
        return self._layouts[space]

    def memory(self, workspace: str | None = None, **caller: Any) -> "Memory":
        """A configured workspace beats the caller's, which beats the working directory."""
        return Memory(self, self.settings.memory_cwd or Path(os.path.abspath(workspace or ".")), **caller)

    def index(self, layout: Layout) -> Index:
        with self._opening:
            if layout not in self._indexes:
                make_folder(layout.memory)
                self._indexes[layout] = Index(layout, watch=self._watch, progress=self._progress)
            return self._indexes[layout]


@dataclass
class Memory:
    stores: Stores
    workspace: Path
    actor: str = "mcp"
    is_person: bool = False  # a command, /memory or the console; never a model's tool call
    session: str = ""
    typed: str = ""  # what the host saw the user type in this turn
    chosen: Layout | None = None  # a store picked by name, in place of the project's

    @property
    def settings(self) -> Settings:
        return self.stores.settings

    @property
    def default_source(self) -> str:
        """Whom a note is from when the call names nobody. A plain MCP client is unknown."""
        return "" if self.actor == "mcp" else self.actor

    @cached_property
    def folders(self) -> tuple[Path, Path]:
        """This checkout's root, and the project's. Without git, both are the workspace."""
        checkout = find_checkout(self.workspace)
        return (checkout.root, checkout.main) if checkout else (self.workspace, self.workspace)

    @cached_property
    def layout(self) -> Layout:
        settings = self.settings
        if self.chosen or settings.memory_root:
            return self.chosen or self.stores.layout(None)
        space = settings.memory_space
        return self.stores.layout(space_name(space) if space else space_of(self.folders[1]))

    def at(self, folder: Path) -> "Memory":
        """The same store, seen from another folder."""
        return replace(self, workspace=folder, chosen=self.layout)

    @property
    def user_layout(self) -> Layout:
        return self.stores.layout(USER_SPACE)

    @cached_property
    def _layouts(self) -> list[Layout]:
        layouts = [self.layout]
        if not self.chosen:
            if not (self.layout.shared or self.settings.memory_space):
                # iHow Memory gives each subfolder and worktree a space of its own.
                own = {self.workspace, self.folders[0]} - {self.folders[1]}
                layouts += [self.stores.layout(space_of(folder)) for folder in sorted(own)]
            layouts.append(self.user_layout)
        return list(reversed({layout.memory: layout for layout in reversed(layouts)}.values()))

    @property
    def indexes(self) -> list[Index]:
        """Every existing store that this project sees. Reading creates none."""
        return [self.stores.index(layout) for layout in self._layouts if os.path.isdir(layout.memory)]

    def index(self, layout: Layout | None = None) -> Index:
        """The project's store, or the given one, created if need be."""
        return self.stores.index(layout or self.layout)

    def ref(self, layout: Layout, path: str) -> str:
        return path if layout == self.layout else f"{layout.space}/{path}"

    def ref_of(self, entry: Entry) -> str:
        return self.ref(entry.layout, entry.path) + (entry.tag if entry.is_part else "")

    def brief_of(self, entry: Entry) -> Result:
        snippet = clip(one_line(entry.text[:400]), 160)
        return {
            "path": self.ref_of(entry),
            "id": entry.tag,
            "date": entry.at[:10],
            "standing": entry.standing,
            "snippet": snippet,
        }

    def locate(self, ref: str) -> tuple[Layout, str]:
        """The store and the path that a reference names. The file need not exist."""
        require_within("the reference", ref, LABEL_CHARS)
        others = (index.layout for index in self.indexes if index.layout != self.layout)
        layout = next(
            (other for other in others if ref.lstrip("/").startswith(f"{other.space}/")), self.layout
        )
        path = layout.normalise(ref)
        layout.path(path)
        return layout, path

    def entries(self, ref: str) -> list[Entry]:
        if not (found := self.lookup(ref)):
            raise not_found()
        return found

    def lookup(self, ref: str) -> list[Entry]:
        """The notes, if any, behind a path, a `#id` or both. They are all in one file."""
        parts = _TAG.fullmatch(ref.strip())
        given, tag = (parts[1] or parts[3], parts[2] or "") if parts else (ref, "")
        if given or not tag:
            layout, path = self.locate(given)
            if not os.path.isdir(layout.memory):
                return []
            index = self.index(layout)
            index.refresh([path])  # what is acted on must not wait for a notification
            found = [entry for entry in index.select("path = ?", path) if entry.key.startswith(tag)]
        else:
            where = "key >= ? AND key < ?"
            found = [entry for index in self.indexes for entry in index.select(where, tag, f"{tag}~")]
        files = {self.ref(entry.layout, entry.path) for entry in found}
        if len(files) > 1:
            raise Refusal(
                "ambiguous_reference", f"#{tag} is in {' and '.join(sorted(files)[:5])}. Give a path."
            )
        return sorted(found, key=lambda entry: entry.line)


def is_reference(text: str) -> bool:
    """Whether a needle names a note, rather than describing one."""
    return bool(
        re.fullmatch(r"#[0-9a-f]{8}|(?:\S*memory/.*|\S*/\S*)\.md(?:#[0-9a-f]{8}|:\d+)?", text.strip())
    )


def not_found() -> Refusal:
    return Refusal("memory_not_found", "no note has that path or id. Search for its words instead.")

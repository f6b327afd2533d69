"""Showing which checkouts share a project's memory, and letting a person join or part them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .. import COMMAND
from ..errors import Refusal
from ..store.checkouts import Checkouts, Known
from ..store.files import make_folder
from ..store.layout import space_name, space_of
from .memory import USER_SPACE, Memory, folder_named


@dataclass
class Relative:
    space: str
    folder: str | None  # of its checkout, if that is known
    why: str = ""  # it may be this project's, although it is kept apart

    def in_words(self) -> str:
        name = f"{self.space} ({self.folder})" if self.folder else self.space
        return f"{name} {self.why}. To share its memory: {COMMAND} link {self.space}" if self.why else name


@dataclass
class Links:
    joined: list[Relative]
    unsure: list[Relative]


def links(memory: Memory) -> Links:
    """The other checkouts and spaces that share this memory, and those that perhaps should."""
    project, own = memory.project, memory.project.own
    joined = {name: Relative(name, None) for name in project.spaces}
    joined |= {each.space: Relative(each.space, _place(each, own)) for each in project.group}
    others = [each for name, each in joined.items() if name != own.space]
    doubts = () if own.is_apart or not memory.follows_project else _doubts(memory)
    return Links(others, [each for each in doubts if each.space not in joined][:5])


def _place(each: Known, own: Known) -> str:
    return each.path + (", on another machine" if each.machine != own.machine else "")


def _doubts(memory: Memory) -> Iterator[Relative]:
    own, records = memory.project.own, {each.space: each for each in memory.project.known}
    name = space_of(memory.checkout.main)[:-8]  # without the hash of its path
    for space in (layout.space for layout in memory.every_layout()[1:]):
        other, why = records.get(space), ""
        is_gone = not (other and other.machine == own.machine and os.path.isdir(other.path))
        if other and other.is_apart:
            continue
        if other and own.origin == other.origin != "":
            why = "has the same origin, but no commit in common was found"
        elif other and own.shares_history(other):
            why = "has commits in common but not an origin, as a fork or a template has"
        elif other and other.path == own.path:
            why = "belongs to another repository that was in this folder"
        elif is_gone and space[:-8] == name and not (other and other.commits and own.commits):
            why = "belongs to a folder of the same name, which may have moved here"
        if why:
            yield Relative(space, _place(other, own) if other else None, why)


def link(memory: Memory, target: str) -> Links:
    """Share this project's memory with a space, given by its name or by its project's folder."""
    make_folder(memory.settings.home)
    own, space, known = memory.project.own, _space_named(memory, target), Checkouts(memory.settings)
    if space != own.space:
        known.save(own.model_copy(update={"linked": sorted({*own.linked, space})}))
    return links(replace(memory))


def part(memory: Memory, target: str) -> Links:
    """Take a space, by default this checkout's, out of the project. Each space keeps the notes in it."""
    space = _space_named(memory, target) if target else memory.project.own.space
    group, known = memory.project.group, Checkouts(memory.settings)
    linked = [each for each in group if space in each.linked or (each.space == space and each.linked)]
    for each in linked:
        rest = [name for name in each.linked if space not in (name, each.space)]
        known.save(each.model_copy(update={"linked": rest}))
    # If that was not enough, it is a clone.
    if len(left := replace(memory).project.group) > 1 and not (linked and not target):
        for each in (each for each in left if each.space == space):
            known.save(each.model_copy(update={"is_apart": True}))
    for each in (each for each in group if each.machine == known.machine and os.path.isdir(each.path)):
        replace(memory, workspace=Path(each.path)).state_folder("history")  # takes back what it brought
    return links(replace(memory))


def _space_named(memory: Memory, target: str) -> str:
    if not memory.follows_project:
        raise Refusal("store_is_fixed", "the space or memoryRoot setting chooses this memory. Leave it out.")
    is_known = any(each.space == target for each in memory.project.known)
    if target == space_name(target) != USER_SPACE and (is_known or (memory.settings.home / target).is_dir()):
        return target
    if (folder := folder_named(target, memory.workspace)).is_dir():
        return replace(memory, workspace=folder).project.own.space
    raise Refusal("space_not_found", f"give a project's folder, or a space that `{COMMAND} spaces` lists.")

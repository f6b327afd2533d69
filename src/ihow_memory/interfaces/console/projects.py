"""The projects among which the console's menu chooses."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ...api.memory import Memory
from ...errors import Refusal
from ...store.checkouts import Checkouts


@dataclass
class Project:
    space: str  # empty for the one in which the console was started
    folder: str  # empty if no checkout of it is known on this machine


def _folders(memory: Memory) -> dict[str, str]:
    return {known.space: known.path for known in reversed(Checkouts(memory.settings).here)}


def projects(memory: Memory) -> list[Project]:
    def short(folder: str) -> str:
        is_home = Path(folder).is_relative_to(Path.home())
        return str("~" / Path(folder).relative_to(Path.home())) if is_home else folder

    folders = _folders(memory)
    others = [Project(each.space, short(folders.get(each.space, ""))) for each in memory.every_layout()[1:]]
    return [Project("", short(str(memory.checkout.main))), *others]


def in_space(memory: Memory, space: str) -> Memory:
    """Memory as a session in that space's checkout sees it; without one, just that store."""
    if not space:
        return replace(memory)
    if not (chosen := next((each for each in memory.every_layout()[1:] if each.space == space), None)):
        raise Refusal("space_not_found", "that project is gone. Choose another.")
    if os.path.isdir(folder := _folders(memory).get(space, "")):
        there = replace(memory, workspace=Path(folder))
        if there.follows_project and space in there.project.spaces:
            return there
    return replace(memory, chosen=chosen)

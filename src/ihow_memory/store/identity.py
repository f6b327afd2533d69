"""Which project a checkout belongs to, through clones and moves. docs/projects.md has the rules."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import clock
from ..git import Checkout, checkout_at
from ..settings import Settings
from ..text import sha256, well_formed
from . import lineage
from .checkouts import Checkouts, Known, folder_of
from .files import stamp_at
from .layout import Layout, space_name, space_of

_REFLOG_LINES = 2000  # as many as may have been added since a checkout was last seen
_COMMITS_KEPT = 5  # those that were recorded first


@dataclass(frozen=True, eq=False)
class Project:
    own: Known
    group: list[Known]  # oldest first. The first one's state folders hold the history of all
    spaces: list[str]  # all are read, and new notes go in the first
    known: list[Known]  # every record, whatever its project

    def holds(self, folder: Path) -> bool:
        """Whether one of its checkouts is at this real path, or was there and nothing is now."""
        paths = [each.path for each in self.group if each.machine == self.own.machine]
        former = (path for each in self.group for path in each.former if not os.path.exists(path))
        return str(folder) in map(os.path.realpath, (*paths, *former))


class Projects:
    """Asked on every call, so an answer is kept until something that it rests on changes."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._records = settings, folder_of(settings)
        self._answers: dict[Checkout, tuple[list[str], Project]] = {}

    def of(self, checkout: Checkout) -> Project:
        version, project = self._answers.get(checkout, ([], None))
        if not project or version != self._version(checkout, project):
            had_home, project = self._records.parent.is_dir(), self._identify(checkout)
            version = self._version(checkout, project)
            if had_home == self._records.parent.is_dir():  # if it appeared meanwhile, no record was made
                self._answers[checkout] = version, project
        return project

    def _version(self, checkout: Checkout, project: Project) -> list[str]:
        home, git_dir = self._settings.home, checkout.git_dir
        watched = f"{git_dir}/config" if git_dir and project.own.commits else git_dir or checkout.main
        return [stamp_at(home), stamp_at(self._records) or stamp_at(self._records.parent), stamp_at(watched)]

    def _identify(self, checkout: Checkout) -> Project:
        known = Checkouts(self._settings)
        own = self._record(known, checkout, looks_around=True)
        group = known.group_of(own)
        names = dict.fromkeys(name for each in (own, *group) for name in (each.space, *each.linked))
        valid = (name for name in names if name == space_name(name))
        existing = [name for name in valid if (self._settings.home / name).is_dir()]
        return Project(own, group, existing or [own.space], known.all)

    def _record(self, known: Checkouts, checkout: Checkout, *, looks_around: bool = False) -> Known:
        """The checkout's record: found, followed from where it was, or made. It is brought up to date."""
        path, marks = well_formed(str(checkout.main)), lineage.marks_of(checkout)
        was_here = (each for each in known.here if path in (each.path, *each.former))
        if not os.path.isdir(path) and (moved := next(was_here, None)):  # under a session that is still open
            return moved
        own = _recognised(known, checkout, marks)
        before, is_new = own and own.model_dump(), own is None
        own = own or Known(machine=known.machine, space="", state="", since=clock.instant(), path=path)
        if own.path != path:
            own.former, own.path = [*own.former, own.path], path
        _ask_git(own, checkout)
        if is_new:
            _name(known, own, checkout)
            for other in self._unrecorded(known, own, checkout) if looks_around and checkout.git_dir else ():
                self._record(known, other)
            twins = (each for each in known.here if checkout.git_dir and each.path != path)
            own.linked = [each.space for each in twins if _is_layout_of(checkout, Path(each.path))]
            own.since = clock.instant()
        for namesake in (each for each in known.all if each.origin == own.origin != ""):
            # A shallow clone's first commit is not the project's, so ask git.
            if not own.shares_history(namesake) and _have_common_commit(own, checkout, namesake):
                own.commits += namesake.commits[:1]
        own.marks = marks
        if own.model_dump() != before:
            with suppress(OSError):
                known.save(own)
        return own

    def _unrecorded(self, known: Checkouts, own: Known, checkout: Checkout) -> Iterator[Checkout]:
        """Checkouts of this repository with a space but no record, as iHow Memory and format 2 left them."""
        unclaimed = {*os.listdir(self._settings.home)} if self._settings.home.is_dir() else set()
        unclaimed -= {own.space, *(each.space for each in known.all)}
        folders = {checkout.git_dir or checkout.main, (checkout.git_dir or checkout.main).parent}
        with suppress(OSError):
            folders.update(checkout.main.parent.iterdir() if unclaimed else ())
        for name in unclaimed:
            for file in Layout.managed(self._settings, name).state.glob("sessions/*/*.work.json"):
                with suppress(OSError, ValueError, LookupError, TypeError):
                    folders.add(Path(json.loads(file.read_bytes())["checkout"]))
                    break
        for other in map(checkout_at, (folder for folder in folders if space_of(folder) in unclaimed)):
            if other.git_dir == checkout.git_dir or own.origin == lineage.origin_of(other) != "":
                yield other


def _ask_git(own: Known, checkout: Checkout) -> None:
    """Bring the origin and the commits up to date. If git fails or refuses, what was known stays."""
    config = stamp_at(f"{checkout.git_dir}/config") if checkout.git_dir else ""
    if (config == own.config and own.commits) or (origin := lineage.origin_of(checkout)) is None:
        return
    if not (checkout.git_dir and lineage.has_any(checkout.root, own.commits)):  # history is new, or replaced
        if not (commits := lineage.commits_of(checkout)) and own.commits and checkout.git_dir:
            return
        own.commits = commits
    else:  # git keeps the commits of a rewritten history for a while, but a new clone will lack them
        own.commits = list(dict.fromkeys(own.commits[:_COMMITS_KEPT] + lineage.newest_commits(checkout)))
    own.origin, own.config = origin, config


def _have_common_commit(own: Known, checkout: Checkout, other: Known) -> bool:
    is_held_there = other.machine == own.machine and lineage.has_any(Path(other.path), own.commits)
    return is_held_there or lineage.has_any(checkout.root, other.commits)


def _is_layout_of(checkout: Checkout, folder: Path) -> bool:
    """Whether the folder is the same repository seen otherwise, such as its `.bare` folder."""
    return (other := checkout_at(folder)).main == folder and other.git_dir == checkout.git_dir


def _recognised(known: Checkouts, checkout: Checkout, marks: list[str]) -> Known | None:
    at_path = [each for each in known.here if each.path == well_formed(str(checkout.main))]
    if own := next((each for each in at_path if not set(marks).isdisjoint(each.marks)), None):
        return own
    signs = set(lineage.marks_of(checkout, _REFLOG_LINES))
    marked = [each for each in known.here if not signs.isdisjoint(each.marks)]
    for each in sorted(marked, key=lambda each: (each not in at_path, -len(signs.intersection(each.marks)))):
        if each in at_path:
            return each
        if set(each.marks).isdisjoint(lineage.marks_of(checkout_at(Path(each.path)), _REFLOG_LINES)):
            return each  # moved, not copied
    # Something else is at its path now. That is the same project, unless git shows that it is not.
    for each in at_path:
        if not each.commits or (origin := lineage.origin_of(checkout)) is None:
            return each
        is_shallow_clone = each.origin == origin != "" and os.path.exists(f"{checkout.git_dir}/shallow")
        if is_shallow_clone or (checkout.git_dir and lineage.has_any(checkout.root, each.commits)):
            return each
    return None


def _name(known: Checkouts, own: Known, checkout: Checkout) -> None:
    """Name its space after its path, as iHow Memory does, unless another project took that name along."""
    taken = {k.space for k in known.all if k.machine == own.machine or k.origin not in ("", own.origin)}
    own.space, place = space_of(checkout.main), os.path.realpath(checkout.main)
    while own.space in taken:
        place += "+"
        own.space = space_of(checkout.main, place)
    own.state = sha256(place)[:16]

"""Anchors: a folder's state when work was saved, and the verdict on whether it still holds."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from .. import git
from ..git import Reader
from ..policy.directives import advises_bypass
from ..policy.secrets import redact, redact_for_checkpoint
from ..policy.wording import mentions_risky_action
from ..store.layout import Layout
from ..text import sha256, well_formed
from .drift import UNCHANGED, explain, listed
from .drift import Verdict as Verdict
from .work import RecordedGit, Work

_FINGERPRINTS, _HASHED_BYTES, _FOLDERS, _UNCOMMITTED = 32, 2**20, 64, 1000
_GENERATED = ("node_modules", "__pycache__", "venv")


class Anchors(NamedTuple):
    git: git.State | None
    fingerprints: dict[str, str]
    is_whole: bool = False  # the fingerprints cover the whole folder
    reader: Reader | None = None  # asks git more, within what is left of the deadline


def observe(
    layout: Layout, folder: str, files: Iterable[str], seconds: float = git.DEADLINE_SECONDS
) -> Anchors:
    """Git's state, or without git the fingerprints of these files and then of others."""
    if not folder or not os.path.isdir(folder):
        return Anchors(None, {})
    # A store kept inside the project changes with every save, and is no part of the work.
    stores = (layout.memory / "_mcp", layout.base, layout.state_root)
    if checkout := git.find_checkout(Path(folder)):
        reader = Reader(checkout.root, seconds, stores)
        return Anchors(reader.state(), {}, reader=reader)
    present = list(islice(_files_under(os.path.realpath(folder), stores), _FINGERPRINTS + 1))
    names = (name for name in chain(files, present) if name.strip() and not redact_for_checkpoint(name)[1])
    prints = ((name, _fingerprint(folder, name)) for name in dict.fromkeys(names))
    found = dict(islice(((name, digest) for name, digest in prints if digest), _FINGERPRINTS))
    return Anchors(None, found, found.keys() >= set(present))


def record(layout: Layout, work: Work, seconds: float) -> tuple[RecordedGit | None, dict[str, str]]:
    """The anchors to keep with this work. What git does not tell in time is taken from the work's own."""
    state, fingerprints, _, reader = observe(layout, work.checkout, work.files, seconds)
    if not (state and reader):
        return None, fingerprints
    told = RecordedGit.model_validate(vars(state)).model_dump(exclude_defaults=True, by_alias=False)
    if state.dirty is not None and len(reader.uncommitted) <= _UNCOMMITTED:
        names = {*reader.uncommitted, *(name for name in work.files if not os.path.isabs(name))}
        hashes = {name: reader.fingerprint(name) for name in names if redact(well_formed(name)) == name}
        if hashes.keys() >= reader.uncommitted.keys() and None not in hashes.values():
            told |= {"uncommitted": [*reader.uncommitted], "hashes": hashes}
    return (work.git or RecordedGit()).model_copy(update=told), fingerprints


def _files_under(folder: str, apart_from: tuple[Path, ...]) -> Iterator[str]:
    for count, (parent, folders, names) in enumerate(os.walk(folder)):
        visible = (name for name in folders if name[0] != "." and name not in _GENERATED)
        folders[:] = sorted(name for name in visible if Path(parent, name) not in apart_from)
        if count > _FOLDERS:
            yield ""  # there is more than was looked at
            return
        for name in sorted(name for name in names if name[0] != "." and name.isprintable()):
            yield Path(parent, name).relative_to(folder).as_posix()


def _fingerprint(folder: str, name: str) -> str | None:
    path = Path(folder, name)
    try:
        if not path.resolve().is_relative_to(Path(folder).resolve()) or not path.is_file():
            return None
        status = path.stat()
        is_small = status.st_size <= _HASHED_BYTES
        return sha256(path.read_bytes() if is_small else f"{status.st_size}:{status.st_mtime_ns}")
    except OSError, ValueError, RuntimeError:
        return None


def judge(work: Work, live: Anchors, is_same_checkout: bool) -> Verdict:
    if not work.checkout:
        return Verdict("YELLOW", "its project is unknown")
    if work.git and not live.git:
        return Verdict("RED", "it was saved in a git checkout, and there is none now")
    if not is_same_checkout:
        return Verdict("YELLOW", "it was saved in another checkout")
    found = explain(work, live.git, live.reader) if live.git and live.reader else _compare_files(work, live)
    if found.state != "GREEN":
        return found
    story = "\n".join([work.narrative, *work.parts().values()])
    if mentions_risky_action(story) or advises_bypass(story):
        return Verdict("YELLOW", f"{found.reason}, but it mentions a step that is hard to undo")
    if work.is_stale:
        return Verdict("YELLOW", f"{found.reason}, but it is over a day old")
    return found


def _compare_files(work: Work, live: Anchors) -> Verdict:
    if not (then := work.fingerprints):
        return Verdict("YELLOW", "there is no git, and no file was recorded")
    changed = [name for name, digest in then.items() if live.fingerprints.get(name) != digest]
    if len(then) < _FINGERPRINTS:
        changed += sorted(live.fingerprints.keys() - then.keys())
    if changed:
        return Verdict("RED", f"files have changed: {listed(changed)}")
    if not live.is_whole:
        return Verdict("YELLOW", f"there is no git; only {len(then)} files were compared")
    return UNCHANGED

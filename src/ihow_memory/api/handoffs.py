"""Finding the work to pick up: the handoff that opens a session, and memory.continue."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from .. import git
from ..limits import LABEL_CHARS, require_within
from ..recall.handoff import handoff_text
from ..sessions import anchors, checkpoints, transcripts
from ..sessions.records import Sessions, work_of_every_project
from ..sessions.work import NARRATIVE_CHARS, Work, kept
from ..text import sha256
from .memory import Memory, folder_named

CRASH_TITLE = "Session cut short"  # of the journal entries that our own crash sweep writes
_TURN_SECONDS = 1.5  # the most that a turn waits for git, or for another session's save


@dataclass
class Handoff:
    """Saved work, its folder's state now, and whether the two still agree."""

    work: Work
    live: anchors.Anchors
    verdict: anchors.Verdict

    @property
    def shown_git(self) -> git.State | None:
        """Git's state with its texts redacted and cut short."""
        if not (state := self.live.git):
            return None
        texts: dict[str, Any] = {k: kept(v, 200) for k, v in vars(state).items() if isinstance(v, str)}
        files = [line[:3] + kept(line[3:], 200) for line in state.dirty_files]  # after git's status letters
        return replace(replace(state, **texts), dirty_files=files, status_hash=None)


@dataclass
class Continuation:
    cwd: str | None
    hint: str
    limit: int
    handoffs: list[Handoff]
    checkpoints: checkpoints.Lookup


def sessions_of(memory: Memory) -> Sessions:
    """Our own record of this project's sessions."""
    return Sessions(memory.layout, memory.checkout.main)


def checkpoints_of(memory: Memory) -> checkpoints.Lookup:
    """This project's checkpoints, whichever program wrote them."""
    return checkpoints.look_up(memory.layout, str(memory.workspace), str(memory.checkout.root))


def saved_work(memory: Memory) -> list[Work]:
    """This project's sessions and checkpoints, the one to pick up first."""
    ours = sessions_of(memory).all_work()
    known = {work.session for work in ours}
    theirs = [work for work in checkpoints_of(memory).works if work.session not in known and work.parts()]

    def rank(work: Work) -> tuple[bool, bool, str]:
        is_real = work.is_substantial or bool(work.checkpoint and not work.checkpoint.is_ours)
        return is_real, _is_here(memory, work), work.saved_at

    return sorted(
        (w for w in ours + theirs if w.session != sha256(memory.caller.session)), key=rank, reverse=True
    )


def opening_handoff(memory: Memory) -> str:
    """The handoff for a new session; empty if there is no saved work."""
    sessions_of(memory).await_anchors(_TURN_SECONDS)
    if not (works := saved_work(memory)):
        return ""
    live = anchors.observe(memory.layout, str(memory.checkout.root), works[0].fingerprints, _TURN_SECONDS)
    return handoff_text(works[0], live, anchors.judge(works[0], live, _is_here(memory, works[0])))


def continue_work(
    memory: Memory,
    cwd: str | None = None,
    project_hint: str = "",
    limit: int = 5,
    exclude_session_id: str = "",
) -> Continuation:
    """Earlier work, best first: our sessions, checkpoints, other agents' transcripts, and crash entries."""
    for name, text in (("cwd", cwd or ""), ("projectHint", project_hint)):
        require_within(name, text, 8 * LABEL_CHARS)
    hint = project_hint.strip().casefold()
    caller = memory.at(folder_named(cwd, memory.workspace)) if cwd else memory
    project = (
        memory if memory.caller.session else caller
    )  # under a host, the model does not choose the project
    excluded = {exclude_session_id, sha256(exclude_session_id), sha256(memory.caller.session)} - {""}

    def is_wanted(work: Work) -> bool:
        return work.session not in excluded and hint in f"{work.checkout}\n{work.told()}".casefold()

    observe = cache(anchors.observe)
    handoffs = []
    for work in islice(_works(project, hint, is_wanted, limit), limit):
        live = observe(memory.layout, work.checkout, tuple(work.fingerprints))
        handoffs.append(Handoff(work, live, anchors.judge(work, live, cwd != "" and _is_here(caller, work))))
    return Continuation(cwd, project_hint, limit, handoffs, checkpoints_of(project))


def of_every_project(memory: Memory, limit: int, offset: int) -> list[Handoff]:
    """The saved work of every project that uses this store, each judged against its own checkout."""
    works = {work.session: work for work in work_of_every_project(memory.layout)}
    for folder in {str(memory.workspace), *(work.cwd for work in works.values())}:
        works = {
            w.session: w for w in checkpoints_of(memory.at(Path(folder))).works[::-1] if w.parts()
        } | works
    observe = cache(anchors.observe)
    return [
        Handoff(work, live, anchors.judge(work, live, is_same_checkout=True))
        for work in sorted(works.values(), key=lambda work: work.saved_at, reverse=True)[
            offset : offset + limit
        ]
        for live in [observe(memory.layout, work.checkout, tuple(work.fingerprints))]
    ]


def _works(memory: Memory, hint: str, is_wanted: Callable[[Work], bool], limit: int) -> Iterator[Work]:
    def is_this_project(work: Work) -> bool:
        return bool(work.checkout) and _same(
            memory.at(Path(work.checkout)).checkout.main, memory.checkout.main
        )

    names = (
        [hint]
        if hint
        else [folder.name for folder in (memory.workspace, memory.checkout.root, memory.checkout.main)]
    )
    read = (work for work in transcripts.newest_first(names) if hint or is_this_project(work))
    found = list(islice(filter(is_wanted, read), limit))
    others = dict.fromkeys(work.checkout for work in found if work.checkout and not is_this_project(work))
    for project in (memory, *(memory.at(Path(checkout)) for checkout in others)):
        yield from _recorded(project, is_wanted)
    yield from found
    listed = {work.session for work in found}
    yield from (work for work in _crash_entries(memory) if is_wanted(work) and work.session not in listed)


def _recorded(memory: Memory, is_wanted: Callable[[Work], bool]) -> list[Work]:
    lookup = checkpoints_of(memory)
    lookup = lookup._replace(works=[*filter(is_wanted, lookup.works)])
    newest = [work for complete in (True, False) if (work := lookup.newest(complete=complete))]
    # A session's own record says more than its checkpoint, and a web session may never get one.
    saved = [*filter(is_wanted, saved_work(memory))]
    record = [work for work in saved if not work.checkpoint][:1]
    return newest + record if saved and saved[0].checkpoint else record + newest


def _crash_entries(memory: Memory) -> Iterator[Work]:
    """What other programs journaled of their crashed sessions.

    Our own entries are left out: we have those sessions' full records, and know which project each is from.
    """
    if not (index := memory.stores.existing_index(memory.layout)):
        return
    logged = index.crash_entries()[::-1]
    for note in index.crash_notes(apart_from_title=CRASH_TITLE):
        session = next(
            (entry.session for entry in logged if entry.path == note.path and entry.at >= note.at), ""
        )
        tool, source, story = note.actor.removesuffix("-floor"), f"{note.actor}-journal", note.body
        yield Work(
            tool=tool, source=source, session=session, saved_at=note.at, narrative=story[:NARRATIVE_CHARS]
        )


def _is_here(memory: Memory, work: Work) -> bool:
    return bool(work.checkout) and _same(work.checkout, memory.checkout.root)


def _same(one: str | Path, other: str | Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)

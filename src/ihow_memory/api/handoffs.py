"""Finding the work to pick up: a project's tasks, the handoff of one, and memory.continue."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from .. import git
from ..errors import Refusal
from ..limits import LABEL_CHARS, require_within
from ..policy.requests import resumes, urge_to_resume
from ..recall.handoff import handoff_text, task_lines
from ..search.gist import evidence, gist
from ..sessions import anchors, checkpoints, tasks, transcripts
from ..sessions.records import Sessions
from ..sessions.work import CRASH_TITLE, NARRATIVE_CHARS, Work, kept
from ..store.files import stamp_at
from ..store.history import History
from ..text import sha256
from .memory import Memory, folder_named
from .withheld import withheld

_TURN_SECONDS = 1.5  # the most that a turn waits for git, or for another session's save
_open_gists: dict[Path, tuple[object, set[frozenset[str]]]] = {}  # for each workspace, with their version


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
    more_tasks: list[Work]  # open ones that are past the limit


def sessions_of(memory: Memory) -> Sessions:
    """Our own record of this project's sessions."""
    return Sessions.at(memory.state_folder("sessions"))


def checkpoints_of(memory: Memory) -> checkpoints.Lookup:
    """This project's checkpoints, whichever program wrote them."""
    return checkpoints.look_up(memory.layout, str(memory.workspace), str(memory.checkout.root))


def tasks_of(memory: Memory, apart_from: Collection[str] = ()) -> list[Work]:
    """The last state of each task, leaving out some sessions. This checkout's come first."""
    ours = sessions_of(memory).all_work()
    known = {work.session for work in ours}.union(apart_from)  # a record says more than its checkpoint
    theirs = [work for work in checkpoints_of(memory).works if work.session not in known and work.parts()]
    states = tasks.latest_states([work for work in ours if work.session not in apart_from], theirs)
    return sorted(states, key=lambda work: not _is_here(memory, work))


def open_tasks_of(memory: Memory) -> list[Work]:
    return [task for task in tasks_of(memory) if task.is_open]


def task_asked_for(memory: Memory, prompt: str, own: Work | None, task_id: str = "") -> Work | None:
    """The task with this id, or else the one that a prompt asks for. None if the session is on it already."""
    known = tasks_of(memory)
    task = next((each for each in known if each.task_id == task_id), None)
    task = task or tasks.asked_for(prompt, known, own, memory.now)
    return None if task and own and task.task_id == own.task_id else task


def may_ask_for_task(memory: Memory, sessions: Sessions, prompt: str) -> bool:
    """A quick test that most prompts fail: it says to go on, or an open task holds much of its gist."""
    has_ticket = tasks.TICKET.search(prompt[: tasks.NAMING_CHARS])
    if has_ticket or resumes(prompt) is not None or urge_to_resume(prompt) > tasks.HINT:
        return True
    session, folder = sha256(memory.caller.session), memory.layout.checkpoints
    version = session, sessions.version(session), stamp_at(folder)
    if not (known := _open_gists.get(memory.workspace)) or known[0] != version:
        works = [work for work in sessions.all_work() + checkpoints_of(memory).works if work.is_open]
        known = _open_gists[memory.workspace] = version, {gist("\n".join(w.parts().values())) for w in works}
    # Naming a task takes more than these shares: the first counts the same words, the second synonyms too.
    whole = evidence(wanted := gist(prompt[: tasks.NAMING_CHARS]))
    return any(evidence(wanted & own) > whole / 5 and evidence(wanted, own) > whole / 2 for own in known[1])


def handoff_for(memory: Memory, prompt: str, *, is_first: bool, has: str) -> tuple[str, str]:
    """What a prompt is told of earlier work, and the id of the task that it is handed, if any.

    `has` is the task that the session was last handed, or was branched from.
    """
    sessions = sessions_of(memory)
    if is_first:
        sessions.await_text(_TURN_SECONDS)
    own = sessions.work(sha256(memory.caller.session))
    task = task_asked_for(memory, prompt, own)
    is_guess = task and tasks.asks_to_continue(prompt) and not tasks.named(resumes(prompt) or "", [task])
    if task and has and not own and (task.task_id == has or is_guess):
        task = None
    if not (task or is_first):
        return "", ""
    if task:
        sessions.await_anchors(_TURN_SECONDS)
    known, hidden = tasks_of(memory), withheld(memory)
    if task:  # now with its anchors
        task = next((each for each in known if each.task_id == task.task_id), task)
    others = [each for each in known if each is not task and each.is_open]
    if not task:
        return task_lines((hidden.work(each) for each in others if each.is_recent), memory.caller.host), ""
    live = anchors.observe(memory.layout, str(memory.checkout.root), task.fingerprints, _TURN_SECONDS)
    text = handoff_text(hidden.work(task), live, anchors.judge(task, live, _is_here(memory, task)))
    if is_guess:
        # The user may have meant another, or the last session although it looks finished.
        others[:0] = [last for last in known[:1] if last is not task and last.has_work and not last.is_open]
        text = f"{text}\n{task_lines(map(hidden.work, others), memory.caller.host, is_beside_handoff=True)}"
    return text.rstrip(), task.task_id


def close_task(memory: Memory, words: str) -> Work:
    """Mark the open task that these words name as finished."""
    if not (task := tasks.named(words, open_tasks_of(memory))):
        raise Refusal("task_not_found", "no open task has those words. `continue` lists them.")
    set_closed(memory, task, is_closed=True)
    return task


def set_closed(memory: Memory, task: Work, *, is_closed: bool) -> None:
    changes = {
        "is_closed": is_closed,
        "task": task.task_id,
        "checkpoint": None,
        "sequence": task.sequence + 1,
    }
    sessions_of(memory).set_aside(task.model_copy(update=changes))


def continue_work(
    memory: Memory,
    cwd: str | None = None,
    project_hint: str = "",
    limit: int = 5,
    exclude_session_id: str = "",
) -> Continuation:
    """Earlier work, best first: the project's tasks, other agents' transcripts, and their crash entries."""
    for name, text in (("cwd", cwd or ""), ("projectHint", project_hint)):
        require_within(name, text, 8 * LABEL_CHARS)
    hint = project_hint.strip().casefold()
    caller = memory.at(folder_named(cwd, memory.workspace)) if cwd else memory
    project = memory if memory.caller.session else caller  # under a host, the model does not choose it
    excluded = {exclude_session_id, sha256(exclude_session_id), sha256(memory.caller.session)} - {""}

    hidden, observe = withheld(memory), cache(anchors.observe)

    def is_wanted(work: Work) -> bool:
        if work.session in excluded or not hint:
            return work.session not in excluded
        shown = hidden.work(work)
        return hint in "\n".join([work.checkout, shown.narrative, *shown.parts().values()]).casefold()

    handoffs = []
    for work in islice(_works(project, hint, excluded, is_wanted, limit), limit):
        live = observe(memory.layout, work.checkout, tuple(work.fingerprints))
        verdict = anchors.judge(work, live, cwd != "" and _is_here(caller, work))
        handoffs.append(Handoff(hidden.work(work), live, verdict))
    open_tasks = [work for work in tasks_of(project, excluded) if work.is_open and is_wanted(work)]
    more = [hidden.work(work) for work in open_tasks[limit:]]
    return Continuation(cwd, project_hint, limit, handoffs, checkpoints_of(project), more)


def of_every_project(memory: Memory) -> list[Work]:
    """The saved work of every session of every project that uses this store, newest first."""
    projects = {*Sessions.of_every_project(memory.layout), *([] if memory.chosen else [sessions_of(memory)])}
    works = {work.session: work for sessions in projects for work in reversed(sessions.all_work())}
    for folder in {str(memory.workspace), *(work.cwd for work in works.values())}:
        oldest_first = reversed(checkpoints_of(memory.at(Path(folder))).works)
        works = {work.session: work for work in oldest_first if work.parts()} | works
    return sorted(works.values(), key=lambda work: work.saved_at, reverse=True)


def judged(memory: Memory, works: list[Work]) -> Iterator[Handoff]:
    """Each against the checkout in which it was saved."""
    observe = cache(anchors.observe)
    for work in works:
        live = observe(memory.layout, work.checkout, tuple(work.fingerprints))
        yield Handoff(work, live, anchors.judge(work, live, is_same_checkout=True))


def _works(
    memory: Memory, hint: str, excluded: set[str], is_wanted: Callable[[Work], bool], limit: int
) -> Iterator[Work]:
    def is_this_project(work: Work) -> bool:
        return bool(work.checkout) and memory.is_same_project(work.checkout)

    yield from _recorded(memory, excluded, is_wanted, with_finished=bool(hint))
    folders = [memory.workspace, memory.checkout.root, *(Path(each.path) for each in memory.project.group)]
    names = [hint] if hint else [each.name for each in folders]
    read = (work for work in transcripts.newest_first(names) if hint or is_this_project(work))
    is_private = History(memory.state_folder("history")).is_private
    known = excluded.union(work.session for work in sessions_of(memory).all_work())  # their hooks told us
    unknown = (work for work in read if sha256(work.session) not in known)
    found = list(islice((w for w in unknown if not is_private(sha256(w.session)) and is_wanted(w)), limit))
    elsewhere = (work.checkout for work in found if work.checkout and not is_this_project(work))
    for checkout in dict.fromkeys(elsewhere):
        yield from _recorded(memory.at(Path(checkout)), excluded, is_wanted, with_finished=False)
    yield from found
    listed = {work.session for work in found}
    yield from (work for work in _crash_entries(memory) if is_wanted(work) and work.session not in listed)


def _recorded(
    memory: Memory, excluded: set[str], is_wanted: Callable[[Work], bool], *, with_finished: bool
) -> list[Work]:
    """Each open task once, then the last finished one, then what else other programs' checkpoints hold."""
    known = [*filter(is_wanted, tasks_of(memory, excluded))]
    listed = [work for work in known if work.is_open]
    finished = [work for work in known if work.has_work and not work.is_open]
    listed += finished if with_finished else finished[:1]
    theirs = (work for work in checkpoints_of(memory).works if work.is_foreign and is_wanted(work))
    return (listed or known[:1]) + list(islice((work for work in theirs if not work.parts()), 1))


def _crash_entries(memory: Memory) -> Iterator[Work]:
    """What other programs journaled of their crashed sessions.

    Our own entries are left out: we have those sessions' full records, and know which project each is from.
    """
    if not (index := memory.stores.existing_index(memory.layout)):
        return
    sessions = {(entry.path, entry.entry_at): entry.session for entry in index.crash_entries()}
    for note in index.crash_notes(apart_from_title=CRASH_TITLE):
        tool, source = note.actor.removesuffix("-floor"), f"{note.actor}-journal"
        session, story = sessions.get((note.path, note.at), ""), note.body[:NARRATIVE_CHARS]
        yield Work(tool=tool, source=source, session=session, saved_at=note.at, narrative=story)


def _is_here(memory: Memory, work: Work) -> bool:
    saved, root = work.checkout, str(memory.checkout.root)
    return saved == root or (bool(saved) and os.path.realpath(saved) == os.path.realpath(root))

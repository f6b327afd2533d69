"""Saving a host's sessions as they go, and closing those that a crash left open."""

import logging
import os
import threading
from functools import cache
from pathlib import Path

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from .. import clock, git
from ..continuity import anchors, checkpoints
from ..continuity.work import Work, kept
from ..governance.rulings import JOURNALED
from ..product import RUNTIME
from ..store.lock import locked, process_start
from ..text import sha256
from .journaling import add_entry
from .memory import Memory, Result
from .prompting import forget_view
from .resuming import sessions_of

_SWEPT_SESSIONS, _FILES, _TODOS = 10, 24, 20
_OBJECTIVE_CHARS = 16  # anything shorter, such as "hi" or "go on", gives way to the next prompt
_HURRIED_SECONDS = 0.4  # for git, when the host is shutting down
_swept: set[tuple[Path, Path]] = set()


class Todo(BaseModel, defer_build=True):
    content: str
    status: str


class Turn(BaseModel, defer_build=True, alias_generator=to_camel):
    """What happened in one turn. Neither tool output nor injected text belongs here."""

    prompt: str = ""
    answer: str = ""
    todos: list[Todo] | None = None  # the whole list, if it changed
    files: list[str] = []
    tool_calls: int = 0
    outcome: str = "interrupted"


def session_start(memory: Memory) -> Result:
    """Get ready for the first prompt, while the user is still typing it."""
    memory.indexes  # noqa: B018 - opening a store starts its scan
    start_sweep(memory)
    return {}


def turn_end(memory: Memory, turn: Turn) -> Result:
    _save_turn(memory, turn, git.DEADLINE_SECONDS)
    return {}


def compacted(memory: Memory, event: str = "compaction", event_count: int | None = None) -> Result:
    """The checkpoint holds metadata alone: a summary is the model's text, and may quote anything."""
    sessions, work = sessions_of(memory), _new_work(memory)
    if context := sessions.context(work.session):
        forget_view(context)
        sessions.save_context(work.session, context)
    work.git, work.fingerprints, _ = anchors.observe(work.checkout, (), 1)
    with locked(memory.layout):
        return {"checkpoint": checkpoints.write(memory.layout, work, "pre_compact", event, event_count)}


def session_end(memory: Memory, event: str = "session_end", turn: Turn | None = None) -> Result:
    """`turn` is one that the ending cut short."""
    if turn:
        _save_turn(memory, turn, _HURRIED_SECONDS)
    sessions = sessions_of(memory)
    if not ((work := sessions.work(sha256(memory.session))) and work.owner):
        return {"checkpoint": None}
    with locked(memory.layout):
        checkpoint = checkpoints.write(memory.layout, work, "session_end", event)
        sessions.save_work(work.model_copy(update={"owner": None}))
    return {"checkpoint": checkpoint}


def _new_work(memory: Memory) -> Work:
    return Work(
        tool=RUNTIME,
        source="saved-session",
        session=sha256(memory.session),
        saved_at=clock.instant(),
        cwd=str(memory.workspace),
        checkout=str(memory.folders[0]),
    )


def _save_turn(memory: Memory, turn: Turn, seconds: float) -> None:
    sessions = sessions_of(memory)
    with sessions.saving:
        work = sessions.work(sha256(memory.session)) or _new_work(memory)
        if request := kept(turn.prompt, 400):
            is_objective = len(work.objective.encode()) < min(_OBJECTIVE_CHARS, len(request.encode()))
            work.objective, work.latest_request = (request, "") if is_objective else (work.objective, request)
            work.turns += 1
        if turn.todos is not None:
            todos = [(todo.status == "completed", kept(todo.content, 200)) for todo in turn.todos[:200]]
            work.completed = [text for is_done, text in todos if is_done and text][-_TODOS:]
            work.pending = [text for is_done, text in todos if not is_done and text][:_TODOS]
        touched = [kept(_relative(memory, name), 200) for name in turn.files[-_FILES:]]
        work.files = list(dict.fromkeys([*work.files, *touched]))[-_FILES:]
        work.answer, work.outcome = kept(turn.answer, 900) or work.answer, kept(turn.outcome, 30)
        work.tool_calls += turn.tool_calls
        work.characters += len(turn.prompt.encode()) + len(turn.answer.encode())
        work.saved_at, work.owner = clock.instant(), _this_process()
        if not work.parts():
            return
        # The words first: git may be slow, and a crash must not take the turn with it.
        work.git, work.fingerprints = None, {}
        sessions.save_work(work)
        work.git, work.fingerprints, _ = anchors.observe(work.checkout, work.files, seconds)
        if work.git:
            work.git = {key: value for key, value in work.git.items() if key in _RECORDED}
        sessions.save_work(work)


_RECORDED = ("repo", "branch", "head", "dirty", "statusHash")


def _relative(memory: Memory, name: str) -> str:
    path = Path(os.path.normpath(memory.workspace / name))
    inside = (root for root in (memory.folders[0], memory.workspace) if path.is_relative_to(root))
    return next((path.relative_to(root) for root in inside), path).as_posix()


@cache
def _this_process() -> tuple[int, float]:
    return os.getpid(), process_start(os.getpid()) or 0


def start_sweep(memory: Memory) -> None:
    """Once for each project, in the background."""
    if (project := (memory.layout.memory, memory.folders[1])) not in _swept:
        _swept.add(project)
        threading.Thread(target=_sweep, args=(memory,), daemon=True).start()


def _sweep(memory: Memory) -> None:
    try:
        sessions = sessions_of(memory)
        abandoned = [work for work in sessions.all_work() if _is_abandoned(work)]
        for work in abandoned[:_SWEPT_SESSIONS] if memory.settings.capture_floor else ():
            _capture(memory, work)
        sessions.prune()
    except Exception:
        logging.getLogger(__name__).warning("the crash sweep failed", exc_info=True)


def _is_abandoned(work: Work) -> bool:
    if not work.owner:
        return False
    started = process_start(work.owner[0])
    return started is None or (started > 0 and abs(started - work.owner[1]) > 2)  # the pid was reused


def _capture(memory: Memory, work: Work) -> None:
    sessions, layout = sessions_of(memory), memory.layout
    journaled = "SELECT 1 FROM rulings WHERE kind = ? AND value = ?"
    values = (JOURNALED, f"{RUNTIME}:{work.session}")
    is_journaled = memory.index().query(lambda db: db.sql.execute(journaled, values).fetchone())
    with sessions.saving, locked(layout):
        if sessions.work(work.session) != work:
            return  # resumed, or another process has swept it
        checkpoints.write(layout, work, "crash_floor", "startup_sweep")
        if not is_journaled:
            floor = {"floor": True, "floorRuntime": RUNTIME, "sessionId": work.session}
            add_entry(layout, f"{RUNTIME}-floor", "Session cut short", work.told(), **floor)
        sessions.save_work(work.model_copy(update={"owner": None}))

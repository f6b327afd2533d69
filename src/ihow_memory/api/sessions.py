"""Saving a host's sessions as they go, and closing those that a crash left open."""

import logging
import os
import re
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from .. import clock, git, processes
from ..errors import Refusal
from ..sessions import anchors, checkpoints
from ..sessions.turn import Turn
from ..sessions.work import Work, kept
from ..store.writer import writing
from ..text import sha256
from .handoffs import CRASH_TITLE, saved_work, sessions_of
from .memory import Memory

_SWEPT_SESSIONS, _FILES, _TODOS = 10, 24, 20
_OBJECTIVE_CHARS = 16  # anything shorter, such as "hi" or "go on", gives way to the next prompt
_GOES_ON = re.compile(
    r"(?:please |请)?(?:continue|resume|go on|carry on|keep going|继续|接着做)吧?\W*", re.IGNORECASE
)
_HURRIED_SECONDS = 0.3  # for git or the lock, when the host is shutting down


def session_start(memory: Memory) -> None:
    """Get ready for the first prompt, while the user is still typing it."""
    memory.indexes  # noqa: B018 - opening a store starts its scan
    start_sweep(memory)


def turn_end(memory: Memory, turn: Turn) -> None:
    """Add a finished turn to the session's saved work."""
    _save_turn(memory, turn, git.DEADLINE_SECONDS)


def compacted(memory: Memory, event: str = "compaction", event_count: int | None = None) -> str | None:
    """Write a checkpoint for a compaction, and return its id.

    It holds no text, since the summary is the model's own and may quote anything.
    """
    sessions, work = sessions_of(memory), _new_work(memory)
    if context := sessions.context(memory.caller.session):
        context.forget_view()
        sessions.save_context(memory.caller.session, context)
    work.git, work.fingerprints = anchors.record(memory.layout, work, 1)
    with writing(memory.layout) as writer:
        return checkpoints.write(writer, work, "pre_compact", event, event_count)


def session_end(memory: Memory, event: str = "session_end", turn: Turn | None = None) -> str | None:
    """Close a session with a checkpoint, and return its id. `turn` is one that the ending cut short."""
    sessions, session = sessions_of(memory), sha256(memory.caller.session)
    if turn:
        _save_turn(memory, turn, _HURRIED_SECONDS)
    elif not sessions.await_anchors(_HURRIED_SECONDS) and (work := sessions.work(session)) and not work.git:
        _anchor(memory, work, _HURRIED_SECONDS / 3)  # time enough to learn HEAD
    checkpoint = None
    if (work := sessions.work(session)) and work.owner:
        # An exit does not wait for another program's lock. The next sweep closes the session instead.
        with suppress(Refusal), writing(memory.layout, _HURRIED_SECONDS) as writer, sessions.changing:
            work = sessions.work(session) or work
            checkpoint = checkpoints.write(writer, work, "session_end", event)
            sessions.save_work(work.model_copy(update={"owner": None}))
    return checkpoint


def _new_work(memory: Memory) -> Work:
    return Work(
        tool=memory.caller.host.name,
        source="saved-session",
        session=sha256(memory.caller.session),
        saved_at=clock.instant(),
        cwd=str(memory.workspace),
        checkout=str(memory.checkout.root),
    )


def _save_turn(memory: Memory, turn: Turn, seconds: float) -> None:
    """Save the text before asking git, which may be slow, so that a crash meanwhile does not lose it."""
    sessions = sessions_of(memory)
    with sessions.anchoring():
        with sessions.changing:
            work = sessions.work(sha256(memory.caller.session)) or _new_work(memory)
            _add_turn(memory, work, turn)
            if not work.parts():
                return
            sessions.save_work(work)
        _anchor(memory, work, seconds)


def _add_turn(memory: Memory, work: Work, turn: Turn) -> None:
    if request := kept(turn.prompt, 400):
        if not work.objective and _GOES_ON.fullmatch(request):
            work.objective = next((earlier.objective for earlier in saved_work(memory)), "")
        is_objective = len(work.objective.encode()) < min(_OBJECTIVE_CHARS, len(request.encode()))
        work.objective, work.latest_request = (request, "") if is_objective else (work.objective, request)
        work.turns += 1
    if turn.todos is not None:
        todos = [(todo.status == "completed", kept(todo.content, 200)) for todo in turn.todos[:200]]
        work.completed = [text for is_done, text in todos if is_done and text][-_TODOS:]
        work.pending = [text for is_done, text in todos if not is_done and text][:_TODOS]
    touched = [kept(_relative(memory, name), 200) for name in _last_distinct(turn.files)]
    work.files = _last_distinct([*work.files, *filter(None, touched)])
    work.answer, work.outcome = kept(turn.answer, 900) or work.answer, kept(turn.outcome, 30)
    work.tool_calls += turn.tool_calls
    work.typed_bytes += len(turn.prompt.encode())
    work.saved_at, work.owner = clock.instant(), _this_process()
    work.git, work.fingerprints = None, {}


def _last_distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(reversed(names)))[:_FILES][::-1]


def _anchor(memory: Memory, work: Work, seconds: float) -> None:
    sessions = sessions_of(memory)
    recorded, fingerprints = anchors.record(memory.layout, work, seconds)
    with sessions.changing:
        now = sessions.work(work.session)
        # A later turn asks git for itself, and a hurried try must not replace a whole answer.
        if now and now.saved_at == work.saved_at and not (now.git and now.git.status_hash):
            sessions.save_work(now.model_copy(update={"git": recorded, "fingerprints": fingerprints}))


def _relative(memory: Memory, name: str) -> str:
    path = Path(os.path.normpath(memory.workspace / name))
    inside = (root for root in (memory.checkout.root, memory.workspace) if path.is_relative_to(root))
    return next((path.relative_to(root) for root in inside), path).as_posix()


@cache
def _this_process() -> tuple[int, float]:
    return os.getpid(), processes.start_time(os.getpid()) or 0


def start_sweep(memory: Memory) -> None:
    """In the background, close this project's sessions whose Core has died."""
    threading.Thread(target=_sweep, args=(memory,), daemon=True).start()


def _sweep(memory: Memory) -> None:
    try:
        _this_process()  # a slow import, better paid for now than at shutdown
        sessions = sessions_of(memory)
        abandoned = [work for work in sessions.all_work() if _is_abandoned(work)]
        for work in abandoned[:_SWEPT_SESSIONS] if memory.settings.capture_floor else ():
            _close_crashed(memory, work)
        sessions.prune()
    except Exception:
        logging.getLogger(__name__).warning("the crash sweep failed", exc_info=True)


def _is_abandoned(work: Work) -> bool:
    if not work.owner:
        return False
    started = processes.start_time(work.owner[0])
    return started is None or (started > 0 and abs(started - work.owner[1]) > 2)  # the pid was reused


def _close_crashed(memory: Memory, work: Work) -> None:
    sessions, layout = sessions_of(memory), memory.layout
    is_journaled = any(entry.session == work.session for entry in memory.index().crash_entries())
    with writing(layout) as writer, sessions.changing:
        if sessions.work(work.session) != work:
            return  # resumed, or another process has swept it
        checkpoints.write(writer, work, "crash_floor", "startup_sweep")
        if not is_journaled:
            floor = {"floor": True, "floorRuntime": work.tool, "sessionId": work.session}
            writer.add_journal_entry(f"{work.tool}-floor", CRASH_TITLE, work.told(), **floor)
        sessions.save_work(work.model_copy(update={"owner": None}))

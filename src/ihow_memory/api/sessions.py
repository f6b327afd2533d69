"""Saving a host's sessions as they go, and closing those that a crash left open."""

import logging
import os
import threading
from contextlib import suppress

from .. import clock, git, processes
from ..errors import Refusal
from ..recall.composing import without_injections
from ..sessions import anchors, checkpoints, tasks
from ..sessions.records import Context
from ..sessions.work import CRASH_TITLE, Work
from ..store.files import make_folder
from ..store.turn import Turn
from ..store.writer import writing
from ..text import sha256
from . import history
from .capture import capture
from .handoffs import sessions_of, task_asked_for, tasks_of
from .memory import Memory
from .recap import keep_noted
from .withheld import withheld

_SWEPT_SESSIONS = 10
_HURRIED_SECONDS = 0.3  # for git or the lock, when the host is shutting down
_TEXT_SECONDS = 3  # the most that an ending waits for the last turn's text to be saved


def session_start(memory: Memory) -> None:
    """Get ready for the first prompt, while the user is still typing it."""
    memory.indexes  # noqa: B018 - opening a store starts its scan
    start_sweep(memory)


def turn_end(memory: Memory, turn: Turn, number: int = 0) -> None:
    """Keep a finished turn: in history, in its task, and as notes if the user stated a rule."""
    _save_turn(memory, turn, git.DEADLINE_SECONDS, number)
    memory.record_checkout()


def compacted(memory: Memory, event: str = "compaction", event_count: int | None = None) -> str | None:
    """Write a checkpoint for a compaction, and return its id.

    It holds no text, since the summary is the model's own and may quote anything.
    """
    sessions, work = sessions_of(memory), _new_work(memory)
    if context := sessions.context(memory.caller.session):
        context.forget_view()
        sessions.save_context(memory.caller.session, context)
    if history.history_of(memory).is_private(work.session):
        return None
    work.git, work.fingerprints = anchors.record(memory.layout, work, 1)
    with writing(memory.layout) as writer:
        return checkpoints.write(writer, work, "pre_compact", event, event_count)


def session_end(memory: Memory, event: str = "session_end", turn: Turn | None = None) -> str | None:
    """Close a session with a checkpoint, and return its id. `turn` is one that the ending cut short."""
    sessions, session = sessions_of(memory), sha256(memory.caller.session)
    sessions.await_text(_TEXT_SECONDS)
    if turn:
        _save_turn(memory, turn, _HURRIED_SECONDS)
    elif not sessions.await_anchors(_HURRIED_SECONDS) and (work := sessions.work(session)) and not work.git:
        _anchor(memory, work, _HURRIED_SECONDS / 3)  # time enough to learn HEAD
    checkpoint = None
    if (work := sessions.work(session)) and work.owner:
        hidden = withheld(memory)
        # An exit does not wait for another program's lock. The next sweep closes the session instead.
        with suppress(Refusal), writing(memory.layout, _HURRIED_SECONDS) as writer, sessions.changing:
            if work := sessions.work(session):
                checkpoint = checkpoints.write(writer, hidden.work(work), "session_end", event)
                sessions.save_work(work.model_copy(update={"owner": None}))
    return checkpoint


def _new_work(memory: Memory) -> Work:
    return Work(
        tool=memory.caller.host.name,
        source="saved-session",
        session=sha256(memory.caller.session),
        task=os.urandom(16).hex(),
        saved_at=clock.instant(),
        cwd=str(memory.workspace),
        checkout=str(memory.checkout.root),
    )


def _save_turn(memory: Memory, turn: Turn, seconds: float, number: int = 0) -> None:
    """Save the text before the anchors, for which git may be slow, so that a crash does not lose it."""
    sessions, kept, session = sessions_of(memory), history.history_of(memory), sha256(memory.caller.session)
    root, saved = memory.checkout.root, memory.stores.saved_in_turn.pop(memory.caller.session, [])
    refs, new = [ref for ref, _ in saved], [ref for ref, is_new in saved if is_new]
    with sessions.anchoring():
        with sessions.keeping:
            if kept.is_private(session):
                keep_noted(memory, new, number)
                return
            turn.at = clock.instant()
            turn.commit, turn.branch = git.position(root, _HURRIED_SECONDS)
            record = history.fit_to_keep(turn, memory.caller.host.name, root, memory.workspace)
            record = withheld(memory, purged_only=True).turn(record)  # an open chat may repeat a purged note
            if is_history := history.is_on(memory) and bool(record.prompt or record.answer or record.files):
                kept.add(session, [record])
            with sessions.changing:
                tasks.add_turn(work := _work_for(memory, turn.prompt, record), record)
                work.saved_at, work.owner = turn.at, _this_process(memory)
                if work.parts():
                    sessions.save_work(work, is_newest=True)
            if is_history:
                memory.stores.turn_index(kept).take_in([session])
            heard = capture(memory, without_injections(turn.prompt), refs, is_from_person=turn.is_from_person)
            keep_noted(memory, new + heard, number)
        if not (work.git or work.fingerprints):
            _anchor(memory, work, seconds)


def _work_for(memory: Memory, prompt: str, turn: Turn) -> Work:
    """The record that this turn belongs in: the session's own, or a new one if it has changed its task."""
    sessions = sessions_of(memory)
    own, context = sessions.work(sha256(memory.caller.session)), sessions.context(memory.caller.session)
    # The task that the model was handed for this prompt, even if another chat has saved a newer one since.
    handed = context.task if context and context.task_prompt == sha256(prompt) else ""
    task = task_asked_for(memory, prompt, own, handed)
    if not task and turn.todos:
        task = tasks.planned_in(turn, [w for w in tasks_of(memory) if w.task_id != (own and own.task_id)])
    if own and not task:  # another chat, or the user closing it, may have moved this session's task on
        later = (w for w in tasks_of(memory) if w.task_id == own.task_id and w.sequence > own.sequence)
        task = next(later, None)
    work = tasks.inherit(_new_work(memory), task) if task else own or _new_work(memory)
    if not (task and task.task_id != (own and own.task_id)) and tasks.starts_another(work, turn):
        work = _new_work(memory)
    if own and own.has_work and own.task_id != work.task_id:
        sessions.set_aside(own)
    # Until work is done, the old anchors stay, so that a change under the task is not passed over as its own.
    if turn.files or turn.todos is not None or (turn.tool_calls and not task):
        work.git, work.fingerprints = None, {}
    return work


def _anchor(memory: Memory, work: Work, seconds: float) -> None:
    sessions = sessions_of(memory)
    recorded, fingerprints = anchors.record(memory.layout, work, seconds)
    with sessions.changing:
        now = sessions.work(work.session)
        is_whole = now and now.git and (now.git.status_hash or now.git.hashes is not None)
        # A later turn asks git for itself, and a hurried try must not replace a whole answer.
        if now and now.saved_at == work.saved_at and not is_whole:
            sessions.save_work(now.model_copy(update={"git": recorded, "fingerprints": fingerprints}))


def _this_process(memory: Memory) -> processes.Owner:
    make_folder(memory.layout.state_root)
    return processes.this_process(memory.layout.state_root)


def last_turn(memory: Memory) -> int:
    """The number of the last turn in which this session was given anything, for a host that counts none."""
    context = sessions_of(memory).context(memory.caller.session) or Context()
    return max([0, *context.sent.values(), *(shown.turn for shown in context.shown)])


def start_sweep(memory: Memory) -> None:
    """In the background, close this project's sessions whose Core has died, and drop what is too old."""
    threading.Thread(target=_sweep, args=(memory,), daemon=True).start()


def _sweep(memory: Memory) -> None:
    try:
        sessions = sessions_of(memory)
        works, living = sessions.all_work(), processes.living(memory.layout.state_root)
        abandoned = [work for work in works if work.owner and processes.name_of(work.owner) not in living]
        for work in abandoned[:_SWEPT_SESSIONS] if memory.settings.capture_floor else ():
            _close_crashed(memory, work)
        sessions.prune()
        history.prune(memory)
        memory.removals  # noqa: B018 - a long history takes a while to read
        withheld(memory)  # with thousands of forgotten notes, the first use is slow
    except Exception:
        logging.getLogger(__name__).warning("the crash sweep failed", exc_info=True)


def _close_crashed(memory: Memory, work: Work) -> None:
    sessions = sessions_of(memory)
    is_journaled = any(entry.session == work.session for entry in memory.index().crash_entries())
    shown = withheld(memory).work(work)
    with writing(memory.layout) as writer, sessions.changing:
        if sessions.work(work.session) != work:
            return  # resumed, or another process has swept it
        checkpoints.write(writer, shown, "crash_floor", "startup_sweep")
        if not is_journaled:
            floor = {"floor": True, "floorRuntime": work.tool, "sessionId": work.session}
            writer.add_journal_entry(f"{work.tool}-floor", CRASH_TITLE, shown.told(), **floor)
        sessions.save_work(work.model_copy(update={"owner": None}))

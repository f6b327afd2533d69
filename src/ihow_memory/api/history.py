"""Keeping a project's turns, bringing in earlier ones, and taking them off the record."""

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from .. import clock
from ..errors import Refusal
from ..index.turns import TurnIndex
from ..model import Progress
from ..policy.secrets import redact
from ..recall.composing import without_injections
from ..recall.withholding import WITHHELD
from ..sessions import checkpoints, transcripts
from ..sessions.work import Work, kept
from ..store.files import write_text
from ..store.history import History, KeptTurn
from ..store.turn import Failure, Todo, Turn
from ..text import printable, sha256, well_formed
from .handoffs import sessions_of
from .memory import Memory
from .withheld import remove_crash_entries, withheld

_OFF_MARK = ".history-off"
KEPT_TURNS = 200_000  # for each project: 400 days at 500 turns a day
_TEXT_CHARS, _OUTPUT_CHARS, _FAILURES, _FILES, _TODOS = 4000, 1200, 5, 40, 30


@dataclass
class HistoryImport:
    preview: bool
    sessions: dict[str, int] = field(default_factory=dict)  # with something new, for each tool
    turns: int = 0
    oldest: str | None = None
    unreadable: list[str] = field(default_factory=list)  # each such file, and why


def history_of(memory: Memory) -> History:
    return History(memory.state_folder("history"))


def turn_index(memory: Memory) -> TurnIndex | None:
    """The index of the project's history. None if there is none, or it is off and the caller is no person."""
    history = history_of(memory)
    is_open = os.path.isdir(history.folder) and (memory.caller.is_person or is_on(memory))
    return memory.stores.turn_index(history) if is_open else None


def is_on(memory: Memory) -> bool:
    """Whether turns are kept, and shown to the model."""
    return memory.settings.history and not os.path.exists(memory.settings.home / _OFF_MARK)


def switch(memory: Memory, *, on: bool) -> None:
    """Turn history on or off for every project. What it already holds stays."""
    if on:
        (memory.settings.home / _OFF_MARK).unlink(missing_ok=True)
    else:
        write_text(memory.settings.home / _OFF_MARK, "")


def fit_to_keep(turn: Turn, tool: str, root: Path, cwd: Path) -> KeptTurn:
    """A turn redacted and cut to size, with its files named from the checkout's root."""

    def relative(name: str) -> str:
        path = Path(os.path.normpath(cwd / name))
        inside = (path.relative_to(top) for top in (root, cwd) if path.is_relative_to(top))
        return next(inside, path).as_posix()

    failures = [
        Failure(command=kept(f.command, 300), output=_ends(f.output, 0, _OUTPUT_CHARS))
        for f in turn.failures[-_FAILURES:]
    ]
    listed = turn.todos and turn.todos[:_TODOS]
    todos = listed and [Todo(content=kept(t.content, 200), status=kept(t.status, 20)) for t in listed]
    return KeptTurn(
        key=_key(turn),
        tool=tool,
        prompt=_ends(turn.prompt, _TEXT_CHARS * 3 // 4, _TEXT_CHARS // 4),
        answer=_ends(turn.answer, _TEXT_CHARS * 3 // 4, _TEXT_CHARS // 4),
        todos=todos,
        files=[kept(relative(name), 200) for name in list(dict.fromkeys(turn.files))[-_FILES:]],
        failures=[failure for failure in failures if failure.output],
        tool_calls=turn.tool_calls,
        outcome=kept(turn.outcome, 30),
        at=turn.at,
        branch=kept(turn.branch, 100),
        commit=kept(turn.commit, 40),
    )


def _key(turn: Turn) -> str:
    """The same for a turn and for its copy in a branch of that chat."""
    return sha256(f"{turn.at}{turn.prompt[:200]}")[:16]


def _ends(text: str, head: int, tail: int) -> str:
    """A text's start and end. It is redacted before it is cut, since half a secret is not recognised."""
    margin = 8000
    if len(text := without_injections(text)) > head + tail + 2 * margin:
        text = f"{text[: head + margin]}\n{text[-tail - margin :]}"
    text = redact(printable(well_formed(text))).strip()
    return text if len(text) <= head + tail else f"{text[:head]}\n…\n{text[-tail:]}".lstrip()


def prune(memory: Memory) -> None:
    """Delete the oldest sessions once the project has more turns than are kept."""
    if index := turn_index(memory):
        index.scan_gently()
        old = index.query(lambda turns: turns.sessions_past(KEPT_TURNS))
        for session in old:
            index.history.file(session).unlink(missing_ok=True)
        index.take_in(old)


def take_off_the_record(memory: Memory, sessions: list[str]) -> None:
    """Delete these sessions' turns, saved work and checkpoints, and keep nothing more of them."""
    history, records, layout = history_of(memory), sessions_of(memory), memory.layout
    works = records.all_work()
    # A session that continued one of these has copies of its words. Those that it had itself inherited stay.
    gone = [work for work in works if work.session in sessions]
    tasks, first = {work.task_id for work in gone}, min((work.sequence for work in gone), default=0)
    earlier = [work for work in works if work.task_id in tasks and work.sequence < first]
    inherited = {text for work in earlier for text in work.texts()}
    words = {text for work in gone for text in work.texts()} - inherited

    def without_words(work: Work) -> Work:
        if work.task_id not in tasks:
            return work
        return work.with_texts(lambda text: WITHHELD if text in words else text)

    with records.keeping:
        for session in sessions:
            history.make_private(session)
            records.remove(session)
        records.rewrite(without_words, lambda text: "" if any(each[:40] in text for each in words) else text)
    memory.stores.turn_index(history).take_in(sessions, erases=True)
    sessions = [*sessions, *(work.session for work in works if without_words(work) != work)]
    checkpoints.remove_ours(layout, lambda work: work.session in sessions)
    if index := memory.stores.existing_index(layout):
        written = {entry.entry_at for entry in index.crash_entries() if entry.session in sessions}
        remove_crash_entries(memory, layout, lambda entry: entry.at in written)


def import_history(memory: Memory, *, preview: bool, progress: Progress) -> HistoryImport:
    """Add this project's DSH, Claude Code and Codex sessions, less the turns that are already here."""
    if not is_on(memory):
        raise Refusal("history_is_off", "turn it on first, with `history on`, and leave IHOW_HISTORY unset.")
    history, report, files = history_of(memory), HistoryImport(preview), transcripts.session_files()
    index, purged = turn_index(memory), withheld(memory, purged_only=True)
    known = {place.key for place in index.query(lambda turns: turns.newest(-1))} if index else set()
    is_ours = cache(lambda cwd: os.path.isabs(cwd) and memory.is_same_project(cwd))

    def is_known(file: transcripts.SessionFile) -> bool:
        ids = map(sha256, (file.path.parent.name, file.path.name.partition(".")[0][-36:]))
        return any(history.is_private(each) or history.file(each).exists() for each in ids)

    # A branch of a chat copies its parent's turns, so the sessions that we know come first, then the oldest.
    for done, file in enumerate(sorted(files, key=lambda file: (not is_known(file), file.modified)), 1):
        progress(done, len(files))
        try:
            transcript = transcripts.read(file, is_ours)
        except Refusal as refusal:
            report.unreadable.append(redact(str(refusal)))
            continue
        if not transcript:
            continue
        session, cwd = sha256(transcript.session), Path(transcript.cwd)
        last = max((turn.at for turn, _, _ in history.turns(session)), default="")  # kept live, or imported
        new = [turn for turn in transcript.turns if (turn.at or "9") > last and _key(turn) not in known]
        known.update(map(_key, transcript.turns))
        if new and not history.is_private(session):
            root = memory.at(cwd).checkout.root
            turns = [purged.turn(fit_to_keep(turn, transcript.tool, root, cwd)) for turn in new]
            for turn in turns:
                turn.at = turn.at or clock.instant_of(file.modified)
            report.sessions[transcript.tool] = report.sessions.get(transcript.tool, 0) + 1
            report.turns, report.oldest = report.turns + len(turns), min(report.oldest or "9", turns[0].at)
            if not preview:
                history.add(session, turns, durable=False)  # the transcript is still there to import again
                memory.stores.turn_index(history).take_in([session])
    return report

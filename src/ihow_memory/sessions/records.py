"""Our own record of a project's sessions, in the state root: each one's work, and what it was shown."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from ..index.note import Note
from ..store.files import private, write_text
from ..store.layout import Layout
from ..text import sha256
from .tasks import latest_states
from .work import Work

_KEPT_WORK, _KEPT_OPEN_TASKS, _KEPT_CONTEXTS = 40, 60, 500
_opened: dict[Path, Sessions] = {}


class Shown(BaseModel):
    turn: int
    text_hash: str  # for a past turn, its key
    start: int = -1  # of the passage, if the note was not given whole
    ref: str
    why: str
    is_mid_turn: bool = False
    is_in_view: bool = True  # until a compaction


class Given(BaseModel):
    """A note as a session was last given it."""

    text: str  # the start of its hash
    is_pinned: bool = False

    @classmethod
    def of(cls, note: Note) -> Given:
        return cls(text=note.text_hash[:8], is_pinned=bool(note.pin))


class Context(BaseModel):
    """What the model of one session has been given."""

    owed: list[str] = ["handoff", "brief"]  # the parts of the opening that it has yet to get
    sent: dict[str, int] = {}  # the turn in which each of those went
    handoff: str = ""
    task: str = ""  # the last one that it was handed
    task_prompt: str = ""  # the hash of the prompt that asked for that task
    shown: list[Shown] = []
    brief: list[str] = []  # the `#id` on each line of the last one
    given: dict[str, Given] = {}  # by key, the brief's lines included
    # As it was before the last turn with a correction, in case that turn is lost.
    given_before: tuple[int, dict[str, Given]] = (0, {})

    def forget_view(self) -> None:
        """After a compaction the model no longer sees our messages, so the brief is owed again."""
        self.owed = [*{*self.owed, "brief"}]
        for shown in self.shown:
            shown.is_in_view = False


class ForPerson(BaseModel):
    """What one session's user is shown by the chat command."""

    reviewed: dict[str, str] = {}  # the digest of each review that they were last shown, by `#id`
    noted: list[str] = []  # the notes that were saved, from their words or by the model
    noted_in: dict[str, int] = {}  # the turn that saved each, where the host has said


class Sessions:
    """A process has one for each folder, since its threads must share the locks. Get it with `at`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.keeping = threading.Lock()  # held while a turn's text is saved
        self.showing = threading.Lock()  # held while a session is given something in mid-turn
        self.changing = threading.Condition()  # held to change a record; never across git or a lock wait
        self._anchoring = 0
        self._saves: Counter[str] = Counter()  # how often this process has saved each session

    @classmethod
    def at(cls, folder: Path) -> Sessions:
        return _opened.get(folder) or _opened.setdefault(folder, cls(folder))

    @classmethod
    def of_every_project(cls, layout: Layout) -> Iterator[Sessions]:
        return map(cls.at, layout.state.glob("sessions/*"))

    @contextmanager
    def anchoring(self) -> Iterator[None]:
        with self.changing:
            self._anchoring += 1
        try:
            yield
        finally:
            with self.changing:
                self._anchoring -= 1
                self.changing.notify_all()

    def await_text(self, seconds: float) -> None:
        if self.keeping.acquire(timeout=seconds):
            self.keeping.release()

    def await_anchors(self, seconds: float) -> bool:
        """Whether every save under way has its anchors by then."""
        with self.changing:
            return self.changing.wait_for(lambda: not self._anchoring, seconds)

    def work(self, session: str) -> Work | None:
        """The session's record of the task that it is on now."""
        return _load(self._folder / f"{session}.work.json", Work)

    def _files(self) -> list[tuple[Path, Work]]:
        found = ((path, work) for path in self._folder.glob("*.work.json") if (work := _load(path, Work)))
        return sorted(found, key=lambda file: (file[1].sequence, file[1].saved_at), reverse=True)

    def all_work(self) -> list[Work]:
        """The last to be saved comes first, whatever the clock said."""
        return [work for _, work in self._files()]

    def save_work(self, work: Work, *, is_newest: bool = False) -> None:
        if is_newest:
            work.sequence = 1 + max((other.sequence for other in self.all_work()), default=0)
        _save(self._folder / f"{work.session}.work.json", work, durable=True)
        self._tally(work.session)

    def follow(self, moves: dict[str, str], *, renumbers: bool) -> None:
        """Point records at their checkouts' new folders. Records from several checkouts go by their times."""
        with self.changing:
            for number, (path, work) in enumerate(
                sorted(self._files(), key=lambda file: file[1].saved_at), 1
            ):
                now = work.model_copy(update={"sequence": number} if renumbers else {})
                if (new := moves.get(work.checkout)) and not os.path.exists(work.checkout):
                    now.cwd, now.checkout = work.cwd.replace(work.checkout, new, 1), new
                if now != work:
                    _save(path, now, durable=True)
                    self._tally("")

    def set_aside(self, work: Work) -> None:
        """Keep a session's record of a task that it is leaving for another."""
        path = self._folder / f"{work.session}-{work.task_id[:12]}.work.json"
        _save(path, work.model_copy(update={"owner": None}), durable=True)
        self._tally("")

    def _tally(self, session: str) -> None:
        with open(self._folder / "saves", "ab", opener=private) as file:  # its size counts all saves
            file.write(b".")
        self._saves[session] += 1

    def version(self, apart_from: str) -> int:
        """Changes when any record is saved, except that session's record of its present task."""
        file = self._folder / "saves"
        return os.path.getsize(file) - self._saves[apart_from] if os.path.exists(file) else 0

    def context(self, session_id: str) -> Context | None:
        return _load(self._folder / f"{sha256(session_id)}.context.json", Context)

    def save_context(self, session_id: str, context: Context) -> None:
        _save(self._folder / f"{sha256(session_id)}.context.json", context)

    def for_person(self, session_id: str) -> ForPerson:
        return _load(self._folder / f"{sha256(session_id)}-person.context.json", ForPerson) or ForPerson()

    def save_for_person(self, session_id: str, **changes: object) -> None:
        with self.changing:
            changed = self.for_person(session_id).model_copy(update=changes)
            _save(self._folder / f"{sha256(session_id)}-person.context.json", changed)

    def add_noted(self, session_id: str, refs: list[str], turn: int) -> None:
        own = self.for_person(session_id)
        turns = dict.fromkeys(refs, turn) | own.noted_in
        self.save_for_person(session_id, noted=[*dict.fromkeys(own.noted + refs)], noted_in=turns)

    def remove(self, session: str) -> None:
        for path in self._folder.glob(f"{session}*.work.json"):
            path.unlink(missing_ok=True)

    def rewrite(
        self, change: Callable[[Work], Work], change_text: Callable[[str], str], notes: Collection[str] = ()
    ) -> None:
        """Change every record. Drop each copy of a handoff that would change, and mentions of these notes."""
        with self.changing:
            for path, work in self._files():
                if (changed := change(work)) != work:
                    _save(path, changed, durable=True)
                    self._tally("")
        for path in self._folder.glob("*.context.json"):
            if context := _load(path, Context):
                handoff = context.handoff if change_text(context.handoff) == context.handoff else ""
                shown = [each for each in context.shown if each.text_hash not in notes]
                if (handoff, shown) != (context.handoff, context.shown):
                    _save(path, context.model_copy(update={"handoff": handoff, "shown": shown}))

    def prune(self) -> None:
        """Keep the newest records, and the last state of the open tasks however old."""
        files = self._files()
        states = latest_states([work for _, work in files], []) if len(files) > _KEPT_WORK else []
        wanted = [work for work in states if work.is_open][:_KEPT_OPEN_TASKS]
        wanted += [work for work in states if work.has_work][:1]
        for path, work in files[_KEPT_WORK:]:
            if (work.session, work.sequence) not in {(each.session, each.sequence) for each in wanted}:
                path.unlink(missing_ok=True)
        for path in sorted(self._folder.glob("*.context.json"), key=os.path.getmtime)[:-_KEPT_CONTEXTS]:
            path.unlink(missing_ok=True)


def _save(path: Path, record: BaseModel, *, durable: bool = False) -> None:
    write_text(path, record.model_dump_json(exclude_defaults=True), durable=durable)


def _load[Saved: BaseModel](path: Path, model: type[Saved]) -> Saved | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except OSError, ValueError:
        return None

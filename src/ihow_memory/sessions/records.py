"""Our own record of a project's sessions, in the state root: each one's work, and what it was shown."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ..store.files import write_text
from ..store.layout import Layout
from ..text import sha256
from .work import Work

Saved = TypeVar("Saved", bound=BaseModel)
_KEPT_WORK, _KEPT_CONTEXTS = 40, 500


class _Saves:
    def __init__(self) -> None:
        self.changing = threading.Condition()
        self.anchoring = 0


_saves: defaultdict[Path, _Saves] = defaultdict(_Saves)


class Shown(BaseModel):
    turn: int
    text_hash: str
    ref: str
    why: str
    is_in_view: bool = True  # until a compaction


class Context(BaseModel):
    """What the model of one session has been given."""

    owed: list[str] = ["handoff", "brief"]  # the parts of the opening that it has yet to get
    sent: dict[str, int] = {}  # the turn in which each of those went
    handoff: str = ""
    shown: list[Shown] = []

    def forget_view(self) -> None:
        """After a compaction the model no longer sees our messages, so the brief is owed again."""
        self.owed = [*{*self.owed, "brief"}]
        for shown in self.shown:
            shown.is_in_view = False


class _Reviewed(BaseModel):
    digests: dict[str, str]


class Sessions:
    def __init__(self, layout: Layout, project: Path) -> None:
        self._folder = layout.state / "sessions" / sha256(os.path.realpath(project))[:16]
        self._saves = _saves[self._folder]
        self.changing = self._saves.changing  # held to change a record; never across git or a lock wait

    @contextmanager
    def anchoring(self) -> Iterator[None]:
        with self.changing:
            self._saves.anchoring += 1
        try:
            yield
        finally:
            with self.changing:
                self._saves.anchoring -= 1
                self.changing.notify_all()

    def await_anchors(self, seconds: float) -> bool:
        """Whether every save under way has its anchors by then."""
        with self.changing:
            return self.changing.wait_for(lambda: not self._saves.anchoring, seconds)

    def work(self, session: str) -> Work | None:
        return _load(self._folder / f"{session}.work.json", Work)

    def all_work(self) -> list[Work]:
        """Newest first."""
        works = filter(None, (_load(path, Work) for path in self._folder.glob("*.work.json")))
        return sorted(works, key=lambda work: work.saved_at, reverse=True)

    def save_work(self, work: Work) -> None:
        write_text(self._folder / f"{work.session}.work.json", work.model_dump_json(exclude_defaults=True))

    def context(self, session: str) -> Context | None:
        return _load(self._folder / f"{sha256(session)}.context.json", Context)

    def save_context(self, session: str, context: Context) -> None:
        write_text(self._folder / f"{sha256(session)}.context.json", context.model_dump_json(), durable=False)

    def reviewed(self, session: str) -> dict[str, str]:
        """The digest of each review that a person was last shown in this session, by `#id`."""
        saved = _load(self._folder / f"{sha256(session)}-review.context.json", _Reviewed)
        return saved.digests if saved else {}

    def save_reviewed(self, session: str, digests: dict[str, str]) -> None:
        text = _Reviewed(digests=digests).model_dump_json()
        write_text(self._folder / f"{sha256(session)}-review.context.json", text, durable=False)

    def prune(self) -> None:
        works = self.all_work()
        newest_real = next((work for work in works if work.is_substantial), None)
        for work in works[_KEPT_WORK:]:
            if work is not newest_real:
                (self._folder / f"{work.session}.work.json").unlink(missing_ok=True)
        for path in sorted(self._folder.glob("*.context.json"), key=os.path.getmtime)[:-_KEPT_CONTEXTS]:
            path.unlink(missing_ok=True)


def work_of_every_project(layout: Layout) -> Iterator[Work]:
    return filter(None, (_load(path, Work) for path in layout.state.glob("sessions/*/*.work.json")))


def _load(path: Path, model: type[Saved]) -> Saved | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None

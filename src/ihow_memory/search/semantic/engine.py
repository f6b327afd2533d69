"""The model and each store's vectors, loaded and kept up to date in the background."""

import json
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ...index.database import Database
from ...index.queries import Index
from ...index.vectors import VectorFile, count_after, notes_after
from ...text import clip, one_line
from ..lexical import ByWords
from .windows import Window, windows

if TYPE_CHECKING:
    from .encoder import Chance, Encoder
    from .hybrid import Hybrid

_NOTES, _WINDOWS = 500, 32  # read from the index, and saved, at a time
# A server waits for cached vectors and for a note just written; never for a backlog.
_FIRST_WAIT, _LATER_WAIT, _SMALL_BACKLOG = 1.0, 0.05, 32
_COMMAND_WAIT, _COMMAND_BACKLOG = 60.0, 500


def explain(error: BaseException) -> str:
    if isinstance(error, ImportError) and error.name:
        remedy = os.environ.get("_DSH_IHOW_MEMORY_ADD_SEMANTIC")  # the launcher knows how it was installed
        limit = " (use Python 3.14 if ONNX Runtime has no build for this one)" * (sys.version_info >= (3, 15))
        return f"{error.name} is not installed{limit}" + (f". To mend it: {remedy}" if remedy else "")
    return clip(one_line(str(error)) or type(error).__name__, 300)


class Engine:
    encoder: Encoder
    chance: Chance

    def __init__(self, choice: Path, *, is_serving: bool) -> None:
        self.is_serving, self.model, self.id, self.problem = is_serving, "", "", ""
        self.is_retired = False
        self.shelves: dict[Index, Shelf] = {}
        self.loading = threading.Thread(target=self._load, args=(choice,))
        self.loading.start()

    def _load(self, choice: Path) -> None:
        try:
            chosen = json.loads(choice.read_bytes())
            self.model, self.id = str(chosen["model"]), str(chosen["id"])
            from .encoder import load

            self.encoder, self.chance = load(choice.with_name(self.id))
        except Exception as error:  # whatever it is, words still find notes
            self.problem = explain(error)

    def retire(self) -> None:
        self.is_retired, self.shelves = True, {}

    def follow(self, indexes: Iterable[Index], wait: bool) -> list[Shelf]:
        for closed in [index for index in list(self.shelves) if index.closed.is_set()]:
            self.shelves.pop(closed, None)
        shelves = [self.shelves.get(i) or self.shelves.setdefault(i, Shelf(self, i)) for i in indexes]
        for shelf in () if self.problem else shelves:
            shelf.wake()
        for shelf in shelves if wait else ():
            shelf.is_settled.wait(shelf.deadline - time.monotonic())
        return shelves

    def rankers(self, indexes: Iterable[Index], wait: bool) -> Callable[[Database], ByWords | Hybrid]:
        hybrids = {ranker.db: ranker for shelf in self.follow(indexes, wait) if (ranker := shelf.hybrid)}
        return lambda db: hybrids.get(db) or ByWords(db.postings)


class Shelf:
    """One store's vectors. A thread runs only while there are notes to take in."""

    def __init__(self, engine: Engine, index: Index) -> None:
        self._engine, self._index = engine, index
        self.hybrid: Hybrid | None = None
        self.problem, self.deadline, self.is_settled = "", 0.0, threading.Event()
        self._last_id, self._embedded, self._most_rows = 0, 0, math.inf
        self._is_working, self._waking = False, threading.Lock()

    def waiting(self, patience: float | None = None) -> int:
        """How many notes have no vectors yet."""

        def count(db: Database) -> int:
            return count_after(db, self._last_id if self.hybrid and self.hybrid.db is db else 0)

        return self._index.query(count, patience)

    def wake(self) -> None:
        if self._is_working or (self.hybrid and not self.waiting(patience=0)):
            return
        with self._waking:
            if not self._is_working:
                served = _LATER_WAIT if self.deadline else _FIRST_WAIT
                self.deadline = time.monotonic() + (served if self._engine.is_serving else _COMMAND_WAIT)
                self._is_working, self._embedded = True, 0
                self.is_settled.clear()
                threading.Thread(target=self._work).start()

    def _work(self) -> None:
        try:
            self._engine.loading.join()
            if not self._engine.problem:
                with VectorFile(self._index.layout.state / f"vectors-{self._engine.id}.sqlite") as file:
                    self._catch_up(file)
            self.problem = ""
        except Exception as error:
            self.hybrid, self.problem = None, explain(error)
        with self._waking:
            self._is_working = False
            self.is_settled.set()

    def _catch_up(self, file: VectorFile) -> None:
        from .hybrid import Hybrid

        engine, used = self._engine, None
        while True:
            db, notes = self._index.query(lambda db: (db, notes_after(db, self._last_id, _NOTES)))
            # A rebuilt index numbers its notes afresh, and starting again drops the rows of edited notes.
            if not self.hybrid or self.hybrid.db is not db or self.hybrid.size > self._most_rows:
                self._last_id, self._most_rows, used = 0, math.inf, set[bytes]()
                self.hybrid = Hybrid(db, engine.encoder, engine.chance)
                continue
            if not notes:
                break
            pending = [window for note in notes for window in windows(*note)]
            for batch in (pending[at : at + _WINDOWS] for at in range(0, len(pending), _WINDOWS)):
                if engine.is_retired or not threading.main_thread().is_alive():
                    return
                self.hybrid.add(batch, self._vectors(batch, file))
                if used is not None:
                    used.update(window.key for window in batch)
            self._last_id = notes[-1][0]
        if used is not None:
            self._most_rows = 2 * self.hybrid.size + 1000
            file.keep_only(used)

    def _vectors(self, batch: list[Window], file: VectorFile) -> list[bytes]:
        encoder, known = self._engine.encoder, file.read([window.key for window in batch])
        size = 2 * self._engine.chance.prompts.shape[1]
        missing = {w.key: w.text for w in batch if len(known.get(w.key, b"")) != size}
        self._embedded += len(missing)
        if self._embedded >= (_SMALL_BACKLOG if self._engine.is_serving else _COMMAND_BACKLOG):
            self.is_settled.set()
        if made := {key: encoder.embed(text).astype("<f2").tobytes() for key, text in missing.items()}:
            file.write(made)
        return [made.get(window.key) or known[window.key] for window in batch]

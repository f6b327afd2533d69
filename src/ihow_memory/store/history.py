"""A project's history: its past turns, one JSON line each, in one private file for each session."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from .files import append_lines, make_folder, private, write_text
from .turn import Turn


class KeptTurn(Turn):
    key: str  # its first eight characters are its `#id`
    tool: str


@dataclass(frozen=True)
class History:
    """A session is named here by the hash of its id."""

    folder: Path

    def file(self, session: str) -> Path:
        return self.folder / f"{session}.ndjson"

    def sessions(self) -> dict[str, os.stat_result]:
        found = {}
        with suppress(OSError), os.scandir(self.folder) as files:
            for file in (file for file in files if file.name.endswith(".ndjson")):
                with suppress(FileNotFoundError):
                    found[file.name.removesuffix(".ndjson")] = file.stat()
        return found

    def add(self, session: str, turns: list[KeptTurn], *, durable: bool = True) -> None:
        with self._locked():
            append_lines(self.file(session), "".join(map(_line, turns)), durable=durable)

    def turns(self, session: str, start: int = 0) -> Iterator[tuple[KeptTurn, int, int]]:
        """Each turn from that byte on, with where its line starts and ends. A damaged line is skipped."""
        with suppress(FileNotFoundError), open(self.file(session), "rb", opener=private) as file:
            file.seek(start)
            for line in file:
                start, begin = start + len(line), start
                with suppress(ValueError):
                    yield KeptTurn.model_validate_json(line), begin, start

    def rewrite(self, session: str, change: Callable[[KeptTurn], KeptTurn]) -> bool:
        """Returns whether any turn changed."""
        with self._locked():
            before = [turn for turn, _, _ in self.turns(session)]
            if (after := list(map(change, before))) != before:
                write_text(self.file(session), "".join(map(_line, after)))
        return after != before

    def _locked(self) -> AbstractContextManager[object]:
        """Or a turn that another process adds while its file is being rewritten would be lost."""
        from filelock import FileLock  # slow to import, and only writers need it

        make_folder(self.folder)
        return FileLock(self.folder / ".lock", timeout=30, mode=0o600)

    def is_private(self, session: str) -> bool:
        return self.file(session).with_suffix(".private").exists()

    def make_private(self, session: str) -> None:
        """Delete a session's turns, and leave a mark so that none is kept or imported again."""
        write_text(self.file(session).with_suffix(".private"), "")
        self.file(session).unlink(missing_ok=True)


def _line(turn: KeptTurn) -> str:
    return turn.model_dump_json(by_alias=True, exclude_defaults=True) + "\n"

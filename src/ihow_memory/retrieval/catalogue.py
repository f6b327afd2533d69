"""The index's row for each note, kept equal to what the files and the event log say."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from ..errors import Refusal
from ..governance.rulings import Pin, Ruling, Standing, Verdict, judge, standing
from ..governance.secrets import find_secret, redact
from ..store import notes
from ..store.files import read_text, stamp
from ..store.layout import Kind, Layout, is_skipped, kind_of
from ..text import to_json, well_formed
from .database import Database


class Lane(IntEnum):
    """Who may be shown a note."""

    NONE = -1  # forgotten, or still a candidate
    RECALL = 0
    SEARCH = 1
    JOURNAL = 2
    FLAGGED = 3


@dataclass(slots=True)
class Entry:
    """A note with its standing. Its text is redacted; the hashes are of the text as written."""

    layout: Layout
    id: int
    path: str
    key: str
    text_hash: str
    body_hash: str
    at: str
    actor: str
    line: int
    is_part: bool
    kind: Kind
    visibility: str
    automatic: bool
    flagged: bool
    standing: Standing = "unverified"
    pin: Pin = ""
    forgotten: bool = False
    lane: int = Lane.NONE
    title: str = ""
    keywords: str = ""
    text: str = ""

    @property
    def body(self) -> str:
        return self.text[len(self.title) + 2 :] if self.title else self.text

    @property
    def tag(self) -> str:
        """A short reference that every tool and command accepts."""
        return f"#{self.key[:8]}"

    @property
    def is_vouched(self) -> bool:
        return self.standing in ("reviewed", "stated")


class Reading(NamedTuple):
    """A file as just read. No stamp: it is gone."""

    path: str
    stamp: str | None
    notes: list[notes.Note]
    problem: str | None = None


def select(db: Database, layout: Layout, where: str, *values: object) -> list[Entry]:
    """`where` is always the caller's own SQL; what users type goes in `values`."""
    return [Entry(layout, *row) for row in db.sql.execute(f"SELECT * FROM notes WHERE {where}", values)]


def walk(layout: Layout, folder: str, unusable: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The ref and stamp of each Markdown file under a folder. What cannot be listed goes in `unusable`."""
    try:
        with os.scandir(layout.filename(folder)) as listing:
            for child in listing:
                name, is_folder = child.name, child.is_dir(follow_symlinks=False)
                ref = f"{folder}/{name}"
                if is_skipped(f"{ref}/") if is_folder else name[0] == "." or not name.endswith(".md"):
                    continue
                if not name.isascii() and (legible := well_formed(ref)) != ref:
                    unusable[legible] = "name_not_text: its name is not UTF-8. Rename it."
                elif is_folder:
                    yield from walk(layout, ref, unusable)
                elif child.is_file(follow_symlinks=False):
                    try:  # noqa: SIM105 - `suppress` would cost a tenth of a scan
                        yield ref, stamp(child.stat(follow_symlinks=False))
                    except FileNotFoundError:
                        pass
    except OSError as error:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            unusable[folder] = f"folder_unreadable: {error.strerror}."


def regular_file(layout: Layout, path: str) -> os.stat_result | None:
    try:
        status = os.lstat(layout.filename(path))
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def current_stamp(layout: Layout, path: str) -> str | None:
    status = regular_file(layout, path)
    return stamp(status) if status else None


def read(layout: Layout, path: str) -> Reading:
    if not (status := regular_file(layout, path)):
        return Reading(path, None, [])
    try:
        if find_secret(path.removesuffix(".md")):
            raise Refusal("secret_in_path", "its name holds a secret. Rename it.")
        text = read_text(layout.filename(path))
    except (OSError, Refusal) as error:
        return Reading(path, stamp(status), [], getattr(error, "strerror", None) or str(error))
    kind = find_secret(text)
    problem = kind and f"secret_in_note: it holds a secret ({kind}), which is shown as [redacted]."
    return Reading(path, stamp(status), notes.parse(path, text, status.st_mtime), problem)


def record(db: Database, layout: Layout, readings: Iterable[Reading]) -> None:
    """Bring the rows of these files up to date. Notes that did not change keep their rows."""
    added, keys = [], set()
    for earlier in readings:  # a file may have changed while it waited for its turn
        is_current = earlier.stamp == current_stamp(layout, earlier.path)
        reading = earlier if is_current else read(layout, earlier.path)
        old = select(db, layout, "path = ?", reading.path)
        known: dict[tuple[Any, ...], list[Entry]] = {}
        for entry in old:
            known.setdefault(_facts(entry), []).append(entry)
        for note in reading.notes:
            entry = _entry(layout, note, is_clean=not reading.problem)
            if same := known.get(_facts(entry)):
                same.pop()
            else:
                added.append(entry)
        for entry in (entry for gone in known.values() for entry in gone):
            _unlist(db, entry)
            db.sql.execute("DELETE FROM notes WHERE id = ?", (entry.id,))
            keys.add(entry.key)
        if reading.stamp:
            db.sql.execute(
                "REPLACE INTO files VALUES (?, ?, ?)", (reading.path, reading.stamp, reading.problem)
            )
        else:
            db.sql.execute("DELETE FROM files WHERE path = ?", (reading.path,))
    for entry in added:
        _settle(entry, _verdict(db, entry))
        row = [getattr(entry, name) for name in _COLUMNS]
        entry.id = db.sql.execute(_INSERT, row).lastrowid or 0
    _list(db, added)
    # A ruling follows a key to another file once the file that it named has let go of it.
    ruled = "SELECT DISTINCT key FROM rulings WHERE key IN (SELECT value FROM json_each(?))"
    keys.update(entry.key for entry in added)
    rejudge(db, layout, [], [key for (key,) in db.sql.execute(ruled, (to_json(list(keys)),))])


def rejudge(db: Database, layout: Layout, paths: list[str], keys: list[str]) -> None:
    where = "path IN (SELECT value FROM json_each(?)) OR key IN (SELECT value FROM json_each(?))"
    for entry in select(db, layout, where, to_json(paths), to_json(keys)) if paths or keys else ():
        before = replace(entry)
        _settle(entry, _verdict(db, entry))
        if entry.lane != before.lane:
            _unlist(db, before)
        db.sql.execute(
            "UPDATE notes SET standing = ?, pin = ?, forgotten = ?, lane = ? WHERE id = ?",
            (entry.standing, entry.pin, entry.forgotten, entry.lane, entry.id),
        )
        if entry.lane != before.lane:
            _list(db, [entry])


_COLUMNS = [field.name for field in fields(Entry)][2:]
_INSERT = f"INSERT INTO notes VALUES (NULL{', ?' * len(_COLUMNS)})"
_facts = attrgetter(
    *("key", "text_hash", "text", "at", "actor", "line", "is_part"),
    *("visibility", "automatic", "flagged", "keywords"),
)


def _entry(layout: Layout, note: notes.Note, is_clean: bool) -> Entry:
    _, title, body, keywords, _, actor, *_ = note.section
    body_hash = notes.fingerprint(body)
    text_hash = notes.fingerprint(notes.whole_text(title, body)) if title else body_hash
    if not is_clean:
        title, body, keywords, actor = map(redact, (title, body, keywords, actor))
    return Entry(
        *(layout, 0, note.path, note.key, text_hash, body_hash, note.at, actor, note.line, note.is_part),
        *(kind_of(note.path), note.visibility, note.automatic, note.flagged),
        title=title,
        keywords=keywords,
        text=notes.whole_text(title, body),
    )


def _verdict(db: Database, entry: Entry) -> Verdict:
    rows = db.sql.execute(
        "SELECT at, kind, path, key, whole_file, value FROM rulings WHERE path = ? OR key = ?"
        " ORDER BY at, log, position",
        (entry.path, entry.key),
    )
    holds = partial(_holds, db, entry.key)
    return judge(entry.path, entry.key, entry.at, entry.text_hash, map(Ruling._make, rows), holds)


def _holds(db: Database, key: str, path: str) -> bool:
    return bool(db.sql.execute("SELECT 1 FROM notes WHERE path = ? AND key = ?", (path, key)).fetchone())


def _settle(entry: Entry, verdict: Verdict) -> None:
    is_candidate = entry.kind == "candidate"
    entry.standing = standing(entry.automatic or is_candidate, entry.flagged, verdict)
    entry.pin, entry.forgotten = verdict.pin, verdict.forgotten
    if entry.forgotten or is_candidate:
        entry.lane = Lane.NONE
    elif entry.flagged:
        entry.lane = Lane.FLAGGED
    elif entry.kind == "journal":
        entry.lane = Lane.JOURNAL
    else:
        may_recall = entry.kind == "curated" and entry.visibility == "project" and entry.pin != "changed"
        entry.lane = Lane.RECALL if may_recall else Lane.SEARCH


def _list(db: Database, entries: list[Entry]) -> None:
    if listed := [(e.id, int(e.lane), e.text, e.keywords) for e in entries if e.lane != Lane.NONE]:
        db.text.add(listed)


def _unlist(db: Database, entry: Entry) -> None:
    if entry.lane != Lane.NONE:
        db.text.remove(entry.id, entry.lane, entry.text, entry.keywords)

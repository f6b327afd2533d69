"""Keeping the index's row for each note equal to what the files and the event log say."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from .. import clock
from ..errors import Refusal, cause_of
from ..policy.admission import danger_in
from ..policy.secrets import find_secret, redact
from ..policy.standing import Ruling, record_of
from ..store import notes
from ..store.conflicts import conflict_in
from ..store.files import read_text, stamp
from ..store.front_matter import FrontMatter
from ..store.layout import Layout, kind_of
from ..text import to_json
from .database import LISTED, Database
from .note import Lane, Note

SCHEMA = """
CREATE TABLE files(
    path TEXT PRIMARY KEY, stamp TEXT, problem TEXT, length INTEGER, crc INTEGER) WITHOUT ROWID;
CREATE INDEX files_with_problem ON files(problem) WHERE problem IS NOT NULL;
CREATE TABLE notes(
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, key TEXT, text_hash TEXT, body_hash TEXT, at TEXT,
    day TEXT, actor TEXT, line INTEGER, is_part INTEGER, kind TEXT, visibility TEXT, automatic INTEGER,
    flag TEXT, danger TEXT, conflict TEXT, title TEXT, keywords TEXT, metadata TEXT, text TEXT,
    standing TEXT, pin TEXT, forgotten INTEGER, lane INTEGER);
CREATE INDEX notes_by_path ON notes(path);
CREATE INDEX notes_by_key ON notes(key);
CREATE INDEX notes_by_body ON notes(body_hash);
CREATE INDEX notes_by_lane ON notes(lane, standing, at);
CREATE INDEX notes_pinned ON notes(pin) WHERE pin != '';
CREATE INDEX notes_in_conflict ON notes(conflict) WHERE conflict != '';
CREATE TABLE logs(log TEXT PRIMARY KEY, mark TEXT, stamp TEXT, read_to INTEGER) WITHOUT ROWID;
CREATE TABLE rulings(
    log TEXT, position INTEGER, at TEXT, kind TEXT, path TEXT, key TEXT, whole_file INTEGER, is_ours INTEGER,
    value TEXT, PRIMARY KEY(log, position, kind, key));
CREATE INDEX rulings_by_path ON rulings(path);
CREATE INDEX rulings_by_key ON rulings(key)
"""
_COLUMNS = [field.name for field in fields(Note)][2:]
_INSERT = f"INSERT INTO notes VALUES (NULL{', ?' * len(_COLUMNS)})"
_row, _file_facts = attrgetter(*_COLUMNS), attrgetter(*_COLUMNS[: _COLUMNS.index("standing")])


class Contents(NamedTuple):
    """A file as just read. `stamp` is None if the file no longer exists."""

    path: str
    stamp: str | None
    notes: list[Note]
    problem: str | None = None
    extent: tuple[int, int] = (0, 0)  # a journal's length and checksum, which show that it has only grown
    is_tail: bool = False  # these notes follow the ones that the index has


def select(db: Database, layout: Layout, where: str, *values: object) -> list[Note]:
    """`where` is always this folder's own SQL; what users type goes in `values`."""
    return [Note(layout, *row) for row in db.sql.execute(f"SELECT * FROM notes WHERE {where}", values)]


def read(layout: Layout, path: str, db: Database | None = None) -> Contents:
    """Given the database, in the transaction that records it, only a journal's new entries are parsed."""
    if not (status := layout.regular_file(path)):
        return Contents(path, None, [])
    try:
        if find_secret(path.rpartition(".")[0]):
            raise Refusal("secret_in_path", "its name holds a secret. Rename it.")
        text = read_text(layout.filename(path))
    except (OSError, Refusal) as error:
        return Contents(path, stamp(status), [], cause_of(error))
    extent, is_tail = (0, 0), False
    if kind_of(path) == "journal":
        extent = len(text), zlib.crc32(text.encode())
        recorded = "SELECT length, crc FROM files WHERE path = ? AND problem IS NULL"
        length, crc = (db and db.sql.execute(recorded, (path,)).fetchone()) or (0, 0)
        has_grown = length > 0 and text.startswith("\n## ", length)
        if is_tail := has_grown and zlib.crc32(text[:length].encode()) == crc:
            opening = FrontMatter(text).end  # blank lines keep the entries' line numbers
            text = text[:opening] + "\n" * text.count("\n", opening, length) + text[length:]
    kind, (conflict, told) = find_secret(text), conflict_in(path, text)
    problem = kind and f"secret_in_note: it holds a secret ({kind}), which is shown as [redacted]."
    found = notes_in(layout, path, text, status.st_mtime, conflict, has_secret=bool(kind))
    return Contents(path, stamp(status), list(found), problem or told or None, extent, is_tail)


def notes_in(
    layout: Layout, path: str, text: str, modified: float = 0, conflict: str = "", *, has_secret: bool = False
) -> Iterator[Note]:
    file = (notes.parse_team if layout.checkout else notes.parse)(path, text)
    kind, line, counted = kind_of(path), 1, 0
    is_part = kind == "journal" or len(file.sections) > 1
    for section in file.sections:
        line, counted = line + text.count("\n", counted, section.start), section.start
        body_hash = notes.fingerprint(section.body)
        text_hash = notes.fingerprint(section.text) if section.title else body_hash
        danger = "" if section.is_by_hand and kind != "candidate" else danger_in(section)
        words = [section.actor, file.flag, section.title, section.keywords, section.metadata, section.body]
        actor, flag, title, keywords, metadata, body = map(redact, words) if has_secret else words
        at, whole = section.at or clock.instant_of(modified), f"{title}\n\n{body}" if title else body
        yield Note(
            layout, 0, path, section.key, text_hash, body_hash, at, section.day, actor, line, is_part, kind,
            file.visibility, file.automatic, flag, danger, conflict, title, keywords, metadata, whole,
        )  # fmt: skip


def record(db: Database, layout: Layout, files: Iterable[Contents]) -> None:
    """Bring the rows of these files up to date. Notes that did not change keep their rows."""
    added, keys = [], set()
    for earlier in {file.path: file for file in files}.values():  # given twice, it would be added twice
        # A file may have changed while it waited for its turn.
        file = earlier if earlier.stamp == layout.stamp(earlier.path) else read(layout, earlier.path)
        known: dict[tuple[Any, ...], list[Note]] = {}
        for note in () if file.is_tail else select(db, layout, "path = ?", file.path):
            known.setdefault(_file_facts(note), []).append(note)
        for note in file.notes:
            if same := known.get(_file_facts(note)):
                same.pop()
            else:
                added.append(note)
        for note in (note for gone in known.values() for note in gone):
            _unlist(db, note)
            db.sql.execute("DELETE FROM notes WHERE id = ?", (note.id,))
            keys.add(note.key)
        if file.stamp:
            row = file.path, file.stamp, file.problem, *file.extent
            db.sql.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)
        else:
            db.sql.execute("DELETE FROM files WHERE path = ?", (file.path,))
    for note in added:
        _apply_rulings(db, note)
        note.id = db.sql.execute(_INSERT, _row(note)).lastrowid or 0
    _list(db, added)
    # A ruling follows a key to another file once the file that it named no longer holds that key.
    keys.update(note.key for note in added)
    ruled = db.sql.execute(f"SELECT DISTINCT key FROM rulings WHERE key IN {LISTED}", (to_json(list(keys)),))
    reapply_rulings(db, layout, [], [key for (key,) in ruled])


def reapply_rulings(db: Database, layout: Layout, paths: list[str], keys: list[str]) -> None:
    where = f"path IN {LISTED} OR key IN {LISTED} OR id IN (SELECT id FROM notes WHERE conflict != '')"
    for note in select(db, layout, where, to_json(paths), to_json(keys)) if paths or keys else ():
        before = replace(note)
        _apply_rulings(db, note)
        update = "UPDATE notes SET standing = ?, pin = ?, forgotten = ?, lane = ? WHERE id = ?"
        db.sql.execute(update, (note.standing, note.pin, note.forgotten, note.lane, note.id))
        if note.lane != before.lane:
            _unlist(db, before)
            _list(db, [note])


def _apply_rulings(db: Database, note: Note) -> None:
    rows = db.sql.execute(
        "SELECT at, kind, path, key, whole_file, is_ours, value FROM rulings WHERE path IN (?, ?) OR key = ?"
        " ORDER BY at, log, position",
        (note.path, note.conflict, note.key),
    )
    rulings = (ruling.for_copy(note.path, note.conflict) for ruling in map(Ruling._make, rows))
    held_in = partial(_held_in, db, note.key)
    note.apply(record_of(note.path, note.key, note.at, note.text_hash, rulings, held_in))


def _held_in(db: Database, key: str, path: str) -> str:
    rows = db.sql.execute("SELECT text_hash FROM notes WHERE path = ? AND key = ?", (path, key)).fetchall()
    return str(rows[0][0]) if rows else ""


def _list(db: Database, added: list[Note]) -> None:
    if listed := [(n.id, int(n.lane), n.text, n.keywords) for n in added if n.lane != Lane.NONE]:
        db.postings.add(listed)


def _unlist(db: Database, note: Note) -> None:
    if note.lane != Lane.NONE:
        db.postings.remove(note.id)

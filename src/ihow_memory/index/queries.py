"""Every question that the rest of the Core asks of a store's notes and rulings."""

from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple, Protocol, get_args

from ..model import Standing
from ..store import events
from ..text import to_json
from . import catalogue
from .database import LISTED, Database
from .freshness import FreshCache
from .note import LIVE, Lane, Note
from .postings import expression

View = Literal["live", "pinned", "review", "forgotten", "journal"]
# `pin != ''` is repeated where it adds nothing, since SQLite needs those words to use the index of pins.
_VIEWS: dict[View, str] = {
    "live": f"lane IN ({Lane.RECALL}, {Lane.SEARCH})",
    "pinned": "pin != '' AND NOT forgotten",
    "review": f"id IN (SELECT id FROM notes WHERE lane = {Lane.FLAGGED} OR lane = {Lane.NONE}"
    " UNION ALL SELECT id FROM notes WHERE pin != '' AND pin != 'pinned') AND NOT forgotten",
    "forgotten": f"lane = {Lane.NONE} AND forgotten",
    "journal": f"lane = {Lane.JOURNAL}",
}
_FORGETS = "r.kind LIKE '%forgotten' AND (r.key = n.key OR r.path = n.path AND r.whole_file)"
_HIDDEN = f"lane = {Lane.FLAGGED} OR lane = {Lane.NONE} AND forgotten"
FIRST_SCAN_SECONDS = 1.5  # what a turn waits for a small store on a busy machine; none waits for a large one
_NEWEST = "id IN (SELECT id FROM notes WHERE {} ORDER BY at DESC, id DESC LIMIT ?) ORDER BY at DESC, id DESC"


class _Ranked(Protocol):
    @property
    def note_id(self) -> int: ...


class Selection(NamedTuple):
    """Which notes of a view to list, and in what order. A forgotten note's age counts from its forgetting."""

    query: str = ""  # each of its words, in any case and even inside a longer word
    author: str = ""
    standing: str = ""
    since: str = ""
    until: str = ""
    order: Literal["newest", "oldest", "author", "standing"] = "newest"

    @property
    def words(self) -> list[str]:
        return [word.lstrip("#＃") for word in self.query.casefold().split()[:20]]


class Place(NamedTuple):
    """Where a note comes in a listing."""

    group: str
    at: str
    id: int


class CrashEntry(NamedTuple):
    """A journal entry that some program wrote for a session that was cut short."""

    at: str
    path: str
    entry_at: str
    tool: str
    session: str


def _holds(word: str) -> str:
    """SQLite's own lower() is the quicker, but knows only ASCII's letters."""
    fold = "lower" if all(letter.isascii() or letter == letter.upper() for letter in word) else "casefold"
    return f"instr({fold}(text || ' ' || keywords || ' ' || substr(key, 1, 8)), ?)"


class Index(FreshCache):
    """One store's index. A `limit` of -1 means all; `patience` is as in `query`."""

    def _notes(self, where: str, *values: object, patience: float | None = None) -> list[Note]:
        return self.query(lambda db: catalogue.select(db, self.layout, where, *values), patience)

    def _rows(self, select: str, *values: object, patience: float | None = None) -> list[Any]:
        return self.query(lambda db: db.sql.execute(select, values).fetchall(), patience)

    def ranked[Ranked: _Ranked](
        self, rank: Callable[[Database], list[Ranked]], patience: float | None
    ) -> list[tuple[Ranked, Note]]:
        """Run a ranking and fetch its notes, both on the same state of the index."""

        def ask(db: Database) -> list[tuple[Ranked, Note]]:
            hits = {hit.note_id: hit for hit in rank(db)}
            found = catalogue.select(db, self.layout, f"id IN {LISTED}", to_json(list(hits))) if hits else ()
            return [(hits[note.id], note) for note in found]

        return self.query(ask, patience)

    def in_file(self, path: str, limit: int = -1) -> list[Note]:
        return self._notes("path = ? ORDER BY line LIMIT ?", path, limit)

    def with_key(self, start: str) -> list[Note]:
        return self._notes("key >= ? AND key < ?", start, f"{start}~")

    def with_body(self, body_hash: str) -> list[Note]:
        return self._notes("body_hash = ?", body_hash)

    def copies_of(self, note: Note) -> list[Note]:
        """The same note in other files, as a sync tool leaves it."""
        where = "(key = ? AND body_hash = ? OR conflict = ? AND conflict != '') AND path != ?"
        return self._notes(where, note.key, note.body_hash, "" if note.is_part else note.path, note.path)

    def imported(self) -> list[Note]:
        return self._notes("actor = 'import'")

    def newest(self, view: View, limit: int = -1) -> list[Note]:
        return self._notes(_NEWEST.format(_VIEWS[view]), limit)

    def listed(self, view: View, wanted: Selection, limit: int) -> tuple[list[Place], int]:
        """The first of the notes that are wanted, and how many there are."""
        at = (
            f"coalesce((SELECT max(r.at) FROM rulings r WHERE {_FORGETS}), at)"
            if view == "forgotten"
            else "at"
        )
        filters = {"actor = ?": wanted.author, "standing = ?": wanted.standing}
        filters |= {f"{at} >= ?": wanted.since, f"{at} < ?": wanted.until}
        tests = [(test, value) for test, value in filters.items() if value]
        tests += [(_holds(word), word) for word in wanted.words]
        where = " AND ".join([f"({_VIEWS[view]})", *(test for test, _ in tests)])
        group = {"author": "actor", "standing": "standing"}.get(wanted.order, "''")
        way, values = "ASC" if wanted.order == "oldest" else "DESC", [value for _, value in tests]
        select = f"SELECT {group}, {at}, id FROM notes n WHERE {where} ORDER BY 1, 2 {way}, 3 {way} LIMIT ?"
        rows = self._rows(
            select, *values, -1 if wanted.words else limit
        )  # counting would read each text again
        counting = f"SELECT count(*) FROM notes n WHERE {where}"
        total = self._rows(counting, *values)[0][0] if len(rows) == limit else len(rows)
        return list(map(Place._make, rows[:limit])), total

    def with_ids(self, ids: list[int]) -> list[Note]:
        return self._notes(f"id IN {LISTED}", to_json(ids))

    def keys_holding(self, word: str) -> set[str]:
        return {key for (key,) in self._rows(f"SELECT key FROM notes WHERE {_holds(word)}", word)}

    def authors(self) -> list[str]:
        return [actor for (actor,) in self._rows("SELECT DISTINCT actor FROM notes WHERE actor != ''")]

    def forgetting_of(self, note: Note) -> events.Event | None:
        select = (
            f"SELECT log, position FROM notes n, rulings r WHERE n.id = ? AND {_FORGETS} ORDER BY r.at DESC"
        )
        places = self._rows(select, note.id)
        return events.event_at(self.layout, *places[0]) if places else None

    def count(self, view: View) -> int:
        return int(self._rows(f"SELECT count(*) FROM notes WHERE {_VIEWS[view]}")[0][0])

    def count_searchable(self) -> int:
        return int(self._rows(f"SELECT count(*) FROM notes WHERE lane > {Lane.NONE}")[0][0])

    def pinned(self, patience: float) -> list[Note]:
        """The pins in force, oldest first."""
        return self._notes(f"pin != '' AND +lane = {Lane.RECALL} ORDER BY at", patience=patience)

    def given_or_pinned(self, keys: list[str]) -> list[Note]:
        where = f"key IN {LISTED} OR id IN (SELECT id FROM notes WHERE pin != '') ORDER BY at"
        return self._notes(where, to_json(keys), patience=0)

    def for_brief(self, limit: int, keys: list[str]) -> list[Note]:
        """The newest injectable notes of each standing, and those whose keys begin so. None is imported."""
        newest = f"SELECT id FROM notes WHERE lane = {Lane.RECALL} AND standing = ? AND actor != 'import'"
        parts = [f"SELECT * FROM ({newest} ORDER BY at DESC LIMIT {limit})"] * len(get_args(Standing))
        parts += ["SELECT n.id FROM json_each(?) CROSS JOIN notes n ON n.key BETWEEN value AND value || '~'"]
        where = f"id IN ({' UNION ALL '.join(parts)}) AND +lane = {Lane.RECALL} AND actor != 'import'"
        return self._notes(where, *get_args(Standing), to_json(keys), patience=0)

    def heard(self, keys: list[str]) -> list[tuple[str, str]]:
        """Those of these notes that are a model's version of words just typed, each with the words' trace."""
        select = f"SELECT key, value FROM rulings WHERE key IN {LISTED} AND kind = ?"
        return self._rows(select, to_json(keys), events.HEARD, patience=0)

    def commonplace(self, terms: Collection[str]) -> list[str]:
        """Those of these terms that too many notes hold for them to mark out a subject."""

        def ask(db: Database) -> list[str]:
            most = max(6, db.postings.totals()[0] // 100)
            return [
                term for term in terms if db.postings.known_count(expression(term), LIVE, most + 1) > most
            ]

        return self.query(ask, patience=0)

    def under(self, folder: str, visibilities: Collection[str], limit: int) -> tuple[list[Note], int]:
        """The newest live notes and journal entries there, and the number of files that fall outside."""
        live = f"lane IN ({', '.join(map(str, (*LIVE, Lane.JOURNAL)))})"
        within, values = f"visibility IN {LISTED} AND instr(path, ?) = 1", (to_json(visibilities), folder)
        counting = f"SELECT count(DISTINCT path) FROM notes WHERE {live} AND NOT ({within})"
        outside = self._rows(counting, *values)
        return self._notes(_NEWEST.format(f"{live} AND {within}"), *values, limit), outside[0][0]

    def last_ruling_at(self, path: str, keys: list[str]) -> str | None:
        select = f"SELECT max(at) FROM rulings WHERE path = ? OR key IN {LISTED}"
        at: str | None = self._rows(select, path, to_json(keys))[0][0]
        return at

    def is_path_forgotten(self, path: str) -> bool:
        select = "SELECT kind FROM rulings WHERE path = ? AND kind IN (?, ?) ORDER BY at DESC LIMIT 1"
        return self._rows(select, path, events.FORGOTTEN, events.REMEMBERED) == [(events.FORGOTTEN,)]

    def links(self, key: str, kind: str) -> list[str]:
        """The other notes that events of this kind link a note to."""
        select = "SELECT DISTINCT value FROM rulings WHERE key = ? AND kind = ?"
        return [link for (link,) in self._rows(select, key, kind)]

    def crash_entries(self) -> list[CrashEntry]:
        """As the log records them, newest first."""
        select = "SELECT at, path, value FROM rulings WHERE kind = ? ORDER BY at DESC"
        rows = self._rows(select, events.JOURNALED)
        return [CrashEntry(at, path, *value.split(" ", 2)) for at, path, value in rows]

    def crash_notes(self, apart_from_title: str) -> list[Note]:
        where = f"lane = {Lane.JOURNAL} AND actor LIKE '%-floor' AND title != ? ORDER BY at DESC LIMIT 20"
        return self._notes(where, apart_from_title)

    def journal_titled(self, title: str) -> list[Note]:
        return self._notes("kind = 'journal' AND title = ?", title)

    def version(self) -> object:
        """Changes with every write to the index, by this process or another."""
        wait = FIRST_SCAN_SECONDS if self.is_watched else None
        return self.query(lambda db: (db, db.sql.total_changes, *db.sql.execute("PRAGMA data_version")), wait)

    def withheld(self, beside: list[Index]) -> tuple[frozenset[str], frozenset[str]]:
        """The bodies of the forgotten and flagged notes, and the traces of the user's words behind them.

        A text that is also live, here or in a store `beside` this one, is left out: it may have been moved.
        """
        if not self._scanned.is_set():  # a turn cannot wait for a large store's scan, so these files go first
            forgets = "SELECT DISTINCT path FROM rulings WHERE kind LIKE '%forgotten'"
            self.refresh(path for (path,) in self._rows(forgets, patience=0))
        is_live_too = f"SELECT 1 FROM notes twin WHERE twin.body_hash = notes.body_hash AND +{_VIEWS['live']}"
        notes = self._notes(f"({_HIDDEN}) AND NOT EXISTS ({is_live_too})", patience=0)
        hashes = to_json([note.body_hash for note in notes])
        select = f"SELECT body_hash FROM notes WHERE body_hash IN {LISTED} AND +{_VIEWS['live']}"
        live = {row[0] for other in beside if notes for row in other._rows(select, hashes, patience=0)}
        notes = [note for note in notes if note.body_hash not in live]
        traces = self.heard([note.key for note in notes])
        return frozenset(note.body for note in notes), frozenset(trace for _, trace in traces)

    def problems(self) -> list[tuple[str, str]]:
        """Each file or folder that could not be read or holds a secret, and what is wrong with it."""
        files = self._rows("SELECT path, problem FROM files WHERE problem IS NOT NULL LIMIT 1000")
        return [*files, *self.unusable.items()]

    def is_intact(self) -> bool:
        return self.query(Database.is_sound)

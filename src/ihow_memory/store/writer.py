"""The one writer: every change to a store's notes, log and checkpoints goes through this file."""

import json
import os
import posixpath
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from .. import clock
from ..errors import Refusal
from ..limits import FILE_BYTES, require_within
from ..model import Standing
from ..text import present, to_json
from . import events, journal, lock, merging, notes
from .events import Event
from .files import append_lines, make_folder, private, read_text, write_text
from .layout import EVENT_FOLDERS, Layout, slug

_PROBE_MARKER = "memory/_mcp/context-probe-marker.json"
# A caller's last chance to stop, by raising. Once one change is made, the rest of that call goes through.
before_first_change = ContextVar[Callable[[], None] | None]("before_first_change", default=None)


def _begin() -> None:
    if check := before_first_change.get():
        check()
        before_first_change.set(None)


def log(layout: Layout, *logged: Event, durable: bool = True) -> None:
    """Append to today's log. A single append needs no lock."""
    lines = "".join(event.line() for event in logged)
    append_lines(layout.path(f"{layout.events}/{clock.day(layout.zone)}.ndjson"), lines, durable=durable)


def log_ruling(layout: Layout, event: Event) -> None:
    """Log a forget, a pin or the like so that it is read last: in the newest log, even one dated ahead."""
    _begin()
    folders = [layout.events]
    if not layout.shared and os.path.isdir(layout.filename(EVENT_FOLDERS[1])):
        folders.append(EVENT_FOLDERS[1])  # a reader in the shared layout looks only there
    for folder in folders:
        days = filter(clock.normalised, (Path(name).stem for name in events.logs_in(layout, folder)))
        append_lines(layout.path(f"{folder}/{max([clock.day(layout.zone), *days])}.ndjson"), event.line())


def log_probe(layout: Layout, event: Event, facts: Mapping[str, str]) -> None:
    """Log a call of `memory.context_probe`, and record its time for `last_probe`."""
    log(layout, event, durable=False)
    write_text(layout.path(_PROBE_MARKER), to_json({"updatedAt": event.at, **facts}), durable=False)


def last_probe(layout: Layout) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError, Refusal):
        return clock.normalised(json.loads(layout.path(_PROBE_MARKER).read_bytes())["updatedAt"])
    return None


def remove_leftovers(layout: Layout, texts: list[str]) -> None:
    """Delete the temporary files of writes that were cut short. A young one must hold one of the texts."""
    for file in (file for top in {layout.memory, layout.base, layout.state} for file in top.rglob(".*.tmp")):
        with suppress(OSError):
            is_old = time.time() - file.stat().st_mtime > 60
            if len(file.name) == 17 and (is_old or any(text.encode() in file.read_bytes() for text in texts)):
                file.unlink()


@dataclass
class Promotion:
    """A candidate on its way into memory."""

    key: str
    text: str  # of the candidate's file
    staged: str  # where the candidate is, or would have been
    path: str
    standing: Standing
    flag_reason: str = ""
    target: dict[str, str] = field(default_factory=dict)  # what the caller asked for

    @property
    def content(self) -> str:
        return notes.promoted_text(self.text, self.standing, self.flag_reason)

    def event(self, actor: str, kind: str, **facts: object) -> Event:
        facts = {"candidateId": self.key, "target": self.target, **facts}
        if self.standing != "reviewed":
            provenance = "anchor" if self.standing == "verified" else None
            facts |= present(auto=True, autoTier=self.standing, provenanceKind=provenance)
            facts |= present(flagReason=self.flag_reason or None, reviewed=False)
        return Event(kind, actor, facts, self.path, self.staged)


def unused_path(layout: Layout, folder: str, title: str, key: str) -> str:
    stem = f"{folder}/{clock.file_stamp(clock.instant())}-{slug(title) or key}"
    return f"{stem}-{key[:8]}.md" if os.path.lexists(layout.filename(f"{stem}.md")) else f"{stem}.md"


def archive_path(layout: Layout, promotion: Promotion) -> Path:
    """Where the candidate's file will be kept. Two candidates may have had the same name."""
    file = layout.archive / "promoted-candidates" / posixpath.basename(promotion.staged)
    return file.with_stem(f"{file.stem}-{promotion.key[:8]}") if file.exists() else file


def archive_ref(layout: Layout, promotion: Promotion) -> str:
    file = archive_path(layout, promotion)
    return layout.ref_of(file) or file.relative_to(layout.base).as_posix()


@contextmanager
def writing(layout: Layout, seconds: float = lock.TIMEOUT_SECONDS) -> Iterator[Writer]:
    """Take the store's lock. Check whatever a change depends on inside the block, and never run git there."""
    with lock.locked(layout, seconds):
        _begin()
        yield Writer(layout)


@dataclass
class Writer:
    """The changes that need the lock. Only `writing` makes one."""

    layout: Layout

    def create(
        self, key: str, text: str, staged: str, author: str, promotion: Promotion | None, by: str
    ) -> Event:
        """Write a new note as a candidate, or with a promotion straight into memory."""
        layout = self.layout
        facts = present(candidateId=key, status="candidate", sandbox="memory/_mcp" if layout.shared else None)
        logged = [Event(events.CREATED, author, facts, staged)]
        file = layout.path(promotion.path if promotion else staged)
        write_text(file, promotion.content if promotion else text)
        try:
            if promotion:
                logged.append(self._promotion_event(promotion, by))
                if not layout.shared:
                    copy = layout.archive / "promoted-candidates" / file.name
                    write_text(copy, text, durable=False)
            log(layout, *logged)
        except BaseException:
            file.unlink()  # the caller is told that it failed, so it must not appear later
            raise
        return logged[-1]

    def promote(self, promotion: Promotion, actor: str, *, is_durable: bool = False) -> Event:
        """Move a candidate into memory, after whatever its target file already holds."""
        layout, target = self.layout, self.layout.path(promotion.path)
        text = (read_text(target).rstrip() + "\n\n" if target.exists() else "") + promotion.content
        require_within("the target file", text, FILE_BYTES // 4)
        if is_durable:
            facts = {"source": "candidate/inbox", "archiveCandidateTo": archive_ref(layout, promotion)}
            event = promotion.event(actor, "memory.promoted.durable", dryRun=False, **facts)
        else:
            event = self._promotion_event(promotion, actor)
        write_text(target, text)
        if is_durable or not layout.shared:
            write_text(archive_path(layout, promotion), promotion.text, durable=False)
        layout.path(promotion.staged).unlink()
        log(layout, event)
        return event

    def _promotion_event(self, promotion: Promotion, actor: str) -> Event:
        path = promotion.path.removeprefix("memory/")
        return promotion.event(actor, events.PROMOTED, stagingOnly=self.layout.shared, targetMemoryPath=path)

    def mark_reviewed(self, path: str, text: str) -> None:
        """Rewrite a file, whose text a person has approved, without its automatic and flagged marks."""
        write_text(self.layout.path(path), notes.promoted_text(text, "reviewed"))

    def add_journal_entry(self, actor: str, title: str, text: str, **crash_facts: object) -> Event:
        """Append to today's journal. `crash_facts` mark an entry for a session that was cut short."""
        layout, body = self.layout, journal.escaped(text)
        day, at = clock.day(layout.zone), clock.instant()
        file = layout.path(path := layout.journal(day))
        content = journal.with_entry(read_text(file) if file.exists() else "", day, at, actor, title, body)
        if len(content.encode()) > FILE_BYTES:
            advice = f"today's journal is full at {FILE_BYTES >> 20} MiB. Save a note."
            raise Refusal("input_too_large", advice)
        facts = present(day=day, weight="low", auto=True, entryAt=at, entryHash=journal.entry_hash(body))
        event = Event(events.JOURNALED, actor, crash_facts | facts, path)
        if crash_facts:  # logged first, so that a second crash here cannot journal the session twice
            log(layout, event)
        write_text(file, content)
        if not crash_facts:
            log(layout, event)
        return event

    def roll_back(self, path: str, key: str, event_id: str, actor: str) -> Event:
        """Take a note out of its file, and keep a copy of the file in the archive."""
        write_text(self.layout.archive / "rolled-back" / f"{key}.md", read_text(self.layout.path(path)))
        _cut(self.layout.path(path), path, [key])
        event = Event(
            "memory.rolledback", actor, {"rolledBackEventId": event_id, "removed": True, "keys": [key]}, path
        )
        log(self.layout, event)
        return event

    def erase(self, path: str, keys: Collection[str], actor: str, *, is_part: bool) -> None:
        """Take notes out of the archive, out of the reasons for forgetting them, and out of their file."""
        layout = self.layout
        for name in (name for name in events.logs(layout) if b'"reason"' in events.tail(layout, name)):
            self.rewrite_log(name, lambda lines: merging.without_reasons(lines, path, keys))
        for copy in layout.archive.glob("*/*.md"):
            with suppress(Refusal):  # not text, so not a copy
                # A journal entry's key is not written in its file, so every copy must be parsed for it.
                if is_part or any(key in copy.name + read_text(copy) for key in keys):
                    _cut(copy, path, keys)
        log(layout, Event(events.PURGED, actor, {"keys": sorted(keys)}, path))
        if layout.regular_file(path):
            _cut(layout.path(path), path, keys)

    def put(self, path: str, data: bytes, modified: float | None = None) -> None:
        """Take another machine's version of a file. With no data, delete the file."""
        if not data:
            return self.layout.path(path).unlink(missing_ok=True)
        write_text(self.layout.path(path), data)
        if modified:
            os.utime(self.layout.path(path), (modified, modified))

    def rewrite_log(self, path: str, change: Callable[[bytes], bytes]) -> None:
        make_folder((file := self.layout.path(path)).parent)
        with open(file, "a+b", buffering=0, opener=private) as old:
            old.seek(0)
            if not (after := change(before := old.readall())).startswith(before):
                write_text(file, after)
                before, after = b"", old.readall()  # others append without the lock
            if added := after[len(before) :]:
                append_lines(file, added.decode(errors="replace"))

    def add_checkpoint(self, name: str, text: str) -> None:
        write_text(self.layout.checkpoints / f"{name}.json", text)

    def remove_checkpoint(self, name: str) -> None:
        (self.layout.checkpoints / f"{name}.json").unlink(missing_ok=True)


def _cut(file: Path, path: str, keys: Collection[str]) -> None:
    if not (after := notes.without(path, before := read_text(file), keys)):
        file.unlink()
    elif after != before:
        write_text(file, after)

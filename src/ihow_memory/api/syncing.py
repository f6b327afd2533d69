"""Exchanging the home with the user's other machines: take in what the remote gained, then commit on top."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from .. import COMMAND
from ..errors import Refusal, cause_of
from ..policy.secrets import find_secret, redact
from ..store import checkouts, events, merging, remote
from ..store.files import decoded, make_folder, read_bytes, stamp_at, write_text
from ..store.layout import EVENT_FOLDERS, TEAM_RULINGS, Layout, confined, is_markdown, is_skipped
from ..store.notes import parse, without
from ..store.remote import FETCHED, Remote, Tree, blob_id
from ..store.writer import writing
from .exporting import as_file
from .forgetting import retire
from .memory import Memory
from .purging import erase
from .rulings import all_versions_of, link
from .status import Problem

_TRIES, _ANY_SIZE = 4, 2**30
_MARK = ".ihow-memory"  # says that a repository is a home's remote
_TIME = ".time"  # beside a hand-written note in the remote, since git keeps no file's date
_RECORD = re.compile(rf"\{checkouts.FOLDER}/[\w.-]+\.json")
_IN_STORE = re.compile(rf"(\{TEAM_RULINGS}/\w+|[\w-][\w.-]*)/((?:memory|projects)/[^\x00-\x1f\\]+)")
_OVERTAKEN = re.compile("fetch first|fast-forward|lock ref|update ref")  # another machine has just pushed
_COMES_WITH_REPOSITORY = re.compile(r"(?i)(?:readme|licen[cs]e)[^/]*|\.git(?:ignore|attributes)")


@dataclass
class Synced:
    remote: str
    received: int = 0  # files
    sent: int = 0
    to_review: list[str] = field(default_factory=list)  # the second versions of notes edited twice
    held: list[Problem] = field(default_factory=list)  # the files that stay on this machine
    hint: str | None = None


def sync(memory: Memory, url: str = "") -> Synced:
    """Exchange notes and rulings with the remote. A `url` becomes the remote once it has been reached."""
    from filelock import FileLock, Timeout

    folder = memory.settings.home / remote.FOLDER
    if not (url or remote.is_set_up(memory.settings.home)):
        raise Refusal("sync_not_set_up", f"make a private repository, then: {COMMAND} sync --remote URL")
    if re.match(r"\w+://[^/]*:[^/]*@", url) or find_secret(url):
        raise Refusal("invalid_argument", "the URL holds a credential. Use git's credential helper.")
    url = os.path.abspath(url) if os.path.exists(url) else url or (folder / "url").read_text("utf-8")
    make_folder(folder)
    memory.project  # noqa: B018 - the other machines find this checkout's notes by its record
    try:
        with FileLock(folder / "lock", timeout=0, mode=0o600):
            report = _Exchange(memory, Remote(memory.settings.home, url), Synced(url)).run()
    except Timeout:
        raise Refusal("sync_running", "another sync is under way. Wait for it.") from None
    except KeyboardInterrupt:
        raise Refusal("sync_interrupted", "nothing is lost. Sync again to finish.") from None
    if memory.layout.shared:
        report.hint = f"Only the home is synced, and not the shared root {memory.layout.memory}."
    return report


@dataclass
class _Exchange:
    memory: Memory
    remote: Remote
    report: Synced
    purges: dict[Layout, list[events.Event]] = field(default_factory=dict)
    blob_ids: dict[tuple[str, str], str] = field(default_factory=dict)  # by a file's name and stamp

    @property
    def _home(self) -> Path:
        return self.memory.settings.home

    def run(self) -> Synced:
        for tries_left in reversed(range(_TRIES)):
            branches = self.remote.fetch()
            # A project's own URL, given by mistake, would hand all of the user's notes to their team.
            names = [name for tree in branches.values() for name in tree]
            strays = [name for name in names if not _COMES_WITH_REPOSITORY.fullmatch(name)]
            if strays and _MARK not in names:
                raise Refusal("remote_not_empty", f"it holds {strays[0]}. Give an empty repository.")
            write_text(self._home / remote.FOLDER / "url", self.report.remote)
            theirs = branches.get(FETCHED, {})
            if commit := self.remote.commit_at(FETCHED):
                self._take_in(self.remote.tree(self.remote.base()), theirs)
                self.remote.mark_taken_in(commit)
            try:
                if changes := dict(self._changes_from(theirs)):
                    self.remote.push(commit, changes | {_MARK: b""})
                self.report.sent = sum(bool(self._place(name)) for name in changes)
                break
            except Refusal as refusal:
                if not (tries_left and _OVERTAKEN.search(str(refusal))):
                    raise
        return self.report

    def _is_ours(self, name: str) -> bool:
        return bool(_RECORD.fullmatch(name) or self._place(name.removesuffix(_TIME)))

    def _place(self, name: str) -> tuple[Layout, str] | None:
        """The store and the ref of a note or a log. None for any other name, which is never written to."""
        if not (parts := _IN_STORE.fullmatch(name)):
            return None
        folder, _, file = parts[2].rpartition("/")
        is_log = folder in EVENT_FOLDERS and file.endswith(".ndjson")
        is_ours = is_log or (is_markdown(file) and not is_skipped(parts[2]))
        return (self.memory.stores.space(parts[1]), parts[2]) if is_ours else None

    def _read_unless(self, blob: str | None, name: str) -> bytes | None:
        """A file in the home; None if it is that blob. It is not read again to learn that."""
        version = name, stamp_at(file := f"{self._home}/{name}")
        if blob and self.blob_ids.get(version) == blob:
            return None
        self.blob_ids[version] = blob_id(data := read_bytes(file, _ANY_SIZE))
        return None if self.blob_ids[version] == blob else data

    def _set_back(self, base: Tree) -> set[str]:
        """The spaces that lack an event which they once synced: lost, or put back from a backup."""
        ours = {
            name: self._read_unless(base[name], name) if place[0].regular_file(place[1]) else b""
            for name in base
            if name.endswith(".ndjson") and (place := self._place(name))
        }
        changed = {name: log for name, log in ours.items() if log is not None}
        blobs = self.remote.read({base[name] for name in changed})
        behind = (name for name, log in changed.items() if merging.lacks_events(log, blobs[base[name]]))
        spaces = {self._home / name.partition("/memory/")[0] for name in behind}
        mounted = (space for space in spaces if space.is_dir() or not space.is_symlink())
        return {space.relative_to(self._home).as_posix() for space in mounted}

    def _take_in(self, base: Tree, theirs: Tree) -> None:
        # What such a space lacks was not deleted by anyone, so it is synced as if for the first time.
        set_back = self._set_back(base)
        base = {name: blob for name, blob in base.items() if name.partition("/memory/")[0] not in set_back}
        changed = [name for name in {*base, *theirs} if base.get(name) != theirs.get(name)]
        wanted = [*changed, *(name + _TIME for name in changed)]
        blobs = self.remote.read({tree[name] for name in wanted for tree in (base, theirs) if name in tree})
        # Logs come first, so that a note which arrives forgotten is never live here.
        for name in sorted(changed, key=lambda name: (not name.endswith(".ndjson"), name)):
            sides = (base, name), (theirs, name), (theirs, name + _TIME)
            was, new, time = (blobs[tree[key]] if key in tree else b"" for tree, key in sides)
            if new and _RECORD.fullmatch(name):
                write_text(confined(self._home, name), new)
            elif place := self._place(name):
                self.report.received += 1
                try:
                    if name.endswith(".ndjson"):
                        with writing(place[0]) as writer:
                            writer.rewrite_log(place[1], partial(merging.merged_log, theirs=new))
                    else:
                        self._take_note(replace(self.memory, chosen=place[0]), place[1], was, new, time)
                except Refusal as refusal:
                    raise Refusal("sync_failed", f"{name} cannot be changed: {refusal}") from None
        self._hold_rival_edits({name for name in changed if name not in base})
        for space in set_back:  # the backup may hold notes that were purged since
            memory = replace(self.memory, chosen=self.memory.stores.space(space))
            for ref in {event.path for event in self._purges(memory.layout) if event.path}:
                self._erase_purged(memory, ref, blobs.get(theirs.get(f"{space}/{ref}", ""), b""))

    def _hold_rival_edits(self, arrived: set[str]) -> None:
        """`edit` on two machines makes two new files of one note. Ours then waits for review."""
        for layout in {place[0] for name in arrived if (place := self._place(name))}:
            memory = replace(self.memory, chosen=layout)
            versions = {event.path for event in events.newest_first(layout, events.VERSIONED)}
            refs = (ref for ref in versions if f"{layout.space}/{ref}" in arrived)
            for theirs in (note for ref in refs for note in memory.lookup(ref) if not note.forgotten):
                for ours in (each for each in all_versions_of(memory, theirs) if not each.forgotten):
                    if ours.text != theirs.text:
                        self._hold(memory, theirs.path, as_file(ours, {**ours.fields}).encode())
                    retire(memory, [ours], {"reason": "edited on two machines"}, is_confirmed=True)

    def _hold(self, memory: Memory, ref: str, ours: bytes) -> None:
        other, text = merging.as_other_version(ref, ours)
        with writing(memory.layout) as writer:
            writer.put(other, text.encode())
        self._offer(memory, other, ref)

    def _offer(self, memory: Memory, other: str, ref: str) -> None:
        self.report.to_review.append(f"{memory.layout.space}/{other}")
        for version, current in zip(memory.lookup(other), memory.lookup(ref), strict=False):
            link(memory, events.REPLACING, version, current)

    def _purges(self, layout: Layout) -> list[events.Event]:
        if layout not in self.purges:
            self.purges[layout] = list(events.newest_first(layout, events.PURGED))
        return self.purges[layout]

    def _erase_purged(self, memory: Memory, ref: str, theirs: bytes) -> set[str]:
        """Finish here what was purged from a file on either machine, history included. Gives those keys."""
        purged = {key for event in self._purges(memory.layout) if event.path == ref for key in event.keys}
        if purged:
            gone = purged - {note.key for note in parse(ref, decoded(theirs)).sections}
            if notes := [note for note in memory.lookup(ref) if note.key in gone]:
                erase(memory, notes)
        return purged

    def _take_note(self, memory: Memory, ref: str, was: bytes, theirs: bytes, time: bytes) -> None:
        layout, other = memory.layout, ""
        purged = self._erase_purged(memory, ref, theirs) if was else set()
        with writing(layout) as writer:
            ours = read_bytes(layout.path(ref), _ANY_SIZE) if layout.regular_file(ref) else b""
            if ours and ours not in (was, theirs) and theirs:
                if not (merged := merging.merged_entries(ref, was, ours, theirs)):
                    other, text = merging.as_other_version(ref, ours)
                    writer.put(other, text.encode())
                writer.put(ref, merged or theirs)
            elif purged and not ours:
                writer.put(ref, without(ref, decoded(theirs), purged).encode())
            elif ours in (was, b""):  # an edit on one machine outlasts a deletion on the other
                writer.put(ref, theirs, float(time) if time.strip().isdigit() else None)
        if other:
            self._offer(memory, other, ref)

    def _changes_from(self, theirs: Tree) -> Iterator[tuple[str, bytes | None]]:
        """What must change in the remote for it to equal the home."""
        folders = [*self._home.glob("*/memory"), *self._home.glob(f"{TEAM_RULINGS}/*/memory")]
        spaces = [folder.parent.relative_to(self._home).as_posix() for folder in folders if folder.is_dir()]
        files = {f"{checkouts.FOLDER}/{file.name}" for file in self._home.glob(f"{checkouts.FOLDER}/*.json")}
        held: dict[str, str] = {}
        for space in spaces:
            layout, faults = self.memory.stores.space(space), dict[str, str]()
            notes = [ref for tree in layout.trees for ref, _ in layout.walk(tree, faults)]
            files.update(f"{space}/{ref}" for ref in events.logs(layout) + notes)
            held |= {f"{space}/{ref}": why for ref, why in faults.items()}
        for name in files:
            try:
                if (data := self._read_unless(theirs.get(name), name)) is not None:
                    yield from self._fit_to_send(name, data)
            except (OSError, Refusal) as error:
                held[name] = cause_of(error)
        self.report.held = [Problem(redact(name), why) for name, why in sorted(held.items())]
        # A space that is missing here, or a folder that cannot be read, is not deleted on the other machines.
        present, unread = tuple(f"{space}/" for space in spaces), tuple(held)
        for name in (name for name in theirs if name.startswith(present) and not name.startswith(unread)):
            if name.removesuffix(_TIME) not in files and self._is_ours(name):
                yield name, None

    def _fit_to_send(self, name: str, data: bytes) -> Iterator[tuple[str, bytes]]:
        if not self._is_ours(name):
            raise Refusal("name_not_synced", "its path has a character that cannot be synced. Rename it.")
        if kind := find_secret(f"{name.rpartition('.')[0]}\n{(text := decoded(data))}"):
            raise Refusal("secret_in_note", f"it holds a secret ({kind}). Take that out.")
        yield name, data
        if is_markdown(name) and not all(note.at for note in parse(name.partition("/")[2], text).sections):
            yield name + _TIME, b"%d\n" % (self._home / name).stat().st_mtime

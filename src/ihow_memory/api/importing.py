"""Bringing notes in from other tools."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from ..errors import Refusal
from ..index.note import Note
from ..index.passages import spans
from ..index.terms import terms
from ..limits import LABEL_CHARS, NOTE_CHARS
from ..model import Caller, Progress
from ..policy.admission import Draft, Evidence, admit, draft_of
from ..policy.directives import flag_reason
from ..policy.secrets import redact
from ..store import events
from ..store.notes import fingerprint
from ..store.sources import Item, items_in
from ..text import clip, one_line, sha256
from .forgetting import retire
from .memory import Memory
from .saving import write_once

_HEADING_OR_CODE = re.compile(r"(?ms)^(```|~~~).*?^\1|^#{1,6} ")
_FIELD_CHARS, _SECTION_CHARS = 2000, 2000
_OUTDATED = "source edited"  # marks a forgetting as ours, not the user's


@dataclass
class ImportedItem:
    origin: str
    title: str
    status: str = "new"  # or redacted, flagged, duplicate, refused, retired or kept
    path: str | None = None
    reason: str | None = None


@dataclass
class Imported:
    preview: bool
    counts: dict[str, int]  # of each status
    items: list[ImportedItem]


def import_notes(memory: Memory, source: Path, *, preview: bool, progress: Progress) -> Imported:
    """Bring in a file or folder as unverified notes, and retire what earlier versions of its files gave.

    A note that is already here, even forgotten, is skipped.
    """
    memory = replace(memory, caller=Caller("import", memory.caller.host))
    source = source.expanduser().resolve()
    if not source.exists():
        raise Refusal("import_source_not_found", f"{source} does not exist.")
    if source.is_relative_to(memory.layout.memory):
        raise Refusal("import_source_is_memory", "that is this project's memory already.")
    run, files = _Import(memory, preview), list(items_in(source, memory.layout.memory))
    for note in (note for index in memory.indexes for note in index.imported() if not note.forgotten):
        run.earlier[note.fields.get("import_source") or note.fields.get("imported_from", "")].append(note)
    for done, (file, items) in enumerate(files, 1):
        run.take_file(sha256(str(file))[:16], items)
        progress(done, len(files))
    return Imported(preview, dict(Counter(row.status for row in run.report)), run.report)


@dataclass
class _Import:
    memory: Memory
    is_preview: bool
    # Live notes by the hash of their file's full path; those from before format 3, by its short path.
    earlier: dict[str, list[Note]] = field(default_factory=lambda: defaultdict(list))
    report: list[ImportedItem] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)

    def take_file(self, source: str, items: list[Item]) -> None:
        parts = [part for item in items for part in self._sections(item)]
        rows = [ImportedItem(redact(p.origin), clip(one_line(redact(p.title)), 200)) for p in parts]
        drafts = [_draft(part, row, source) for part, row in zip(parts, rows, strict=True)]
        self.report += rows
        current = {(fingerprint(draft.note.body), draft.note.title): draft.note for draft in drafts if draft}
        outdated = []
        for old in self._versions_of(source, items) if all(drafts) else ():
            new = current.get((old.body_hash, old.title))
            # New tags alone are not worth a person's approval.
            if not new or (new.keywords != old.keywords and not old.is_vouched):
                outdated.append(old)
                self._retire(old)
        for draft, row in zip(drafts, rows, strict=True):
            if draft:
                self._take(draft, row, outdated)

    def _sections(self, item: Item) -> list[Item]:
        """The item redacted, and cut at its headings if it is too long or a part of it must be held."""
        text = redact(item.text)
        whole = item._replace(text=text, is_redacted=text != item.text)
        is_long = len(text) > NOTE_CHARS
        if not (is_long or flag_reason(text)) or any(note.forgotten for note in self._with_body(text)):
            return [whole]
        cuts = [found.start() for found in _HEADING_OR_CODE.finditer(text) if not found[1]]
        parts = []
        for section in (text[start:end].strip() for start, end in pairwise([0, *cuts, None])):
            heading, _, body = section.partition("\n") if section.startswith("#") else ("", "", section)
            title = ": ".join(filter(None, (item.title, heading.strip("# "))))
            is_cut = len(body) > _SECTION_CHARS and (len(body) > NOTE_CHARS or flag_reason(body))
            for piece in (body[start:end] for start, end in spans(body)) if is_cut else [body or heading]:
                is_redacted = whole.is_redacted and "[redacted]" in piece
                if piece.strip():
                    parts.append(item._replace(title=title, text=piece, is_redacted=is_redacted))
        # A cut must not be what hides the danger.
        return parts if is_long or any(flag_reason(f"{p.title}\n{p.text}") for p in parts) else [whole]

    def _versions_of(self, source: str, items: list[Item]) -> list[Note]:
        if not items or not (namesakes := self.earlier.get(items[0].origin)):
            return self.earlier[source]
        words = set(terms(" ".join(item.text for item in items)))
        alike = (n for n in namesakes if len(words & (own := set(terms(n.body)))) >= 0.7 * len(own))
        return [*self.earlier[source], *alike]

    def _retire(self, old: Note) -> None:
        origin = old.fields.get("imported_from", "")
        row = ImportedItem(origin, old.title, "retired", self.memory.note_ref(old), "its source has changed")
        if old.pin:
            row.status, row.reason = "kept", "its source has changed, but you pinned it"
        elif not self.is_preview:
            retire(self.memory, [old], {"reason": row.reason, "note": _OUTDATED}, is_confirmed=True)
        self.report.append(row)

    def _take(self, draft: Draft, row: ImportedItem, outdated: list[Note]) -> None:
        memory, text_hash = self.memory, fingerprint(draft.note.text)
        same = [note for note in self._with_body(draft.note.body) if note.title in (draft.note.title, "")]
        # One that an import retired does not count, since its source may have changed back.
        same = [note for note in same if note not in outdated and not self._was_outdated(note)]
        if same or text_hash in self.seen:
            row.status = "duplicate"
        else:
            admission = admit(draft, memory.caller, Evidence())
            if not admission.is_live:
                row.status, row.reason = "flagged", admission.reason
            row.path = None if self.is_preview else write_once(memory, draft, admission).path
        self.seen.add(text_hash)

    def _with_body(self, text: str) -> list[Note]:
        return [note for index in self.memory.indexes for note in index.with_body(fingerprint(text))]

    def _was_outdated(self, note: Note) -> bool:
        marks = note.forgotten and self.memory.index(note.layout).links(note.key, events.FORGOTTEN)
        return marks == [_OUTDATED]


def _draft(item: Item, row: ImportedItem, source: str) -> Draft | None:
    """None if the item is refused, and then the row says why."""
    lines = {key: redact(f"{key}: {value}") for key, value in item.fields.items()}  # a key can mark a secret
    fields = {key: line.partition(": ")[2][:_FIELD_CHARS] for key, line in lines.items()}
    fields |= {"imported_from": row.origin, "import_source": source}
    row.status, row.reason = "redacted" if item.is_redacted else "new", item.fault or None
    try:
        if not item.fault:
            keywords = redact(item.keywords)[:LABEL_CHARS]
            return draft_of(item.text, row.title, "import", fields, keywords, at=item.at)
    except Refusal as refusal:
        row.reason = str(refusal)
    row.status = "refused"
    return None

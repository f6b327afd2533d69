"""A Markdown file as the notes that it holds: one, or several in a journal or an appended file."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from .. import clock
from ..text import one_line, sha256
from . import journal
from .front_matter import FrontMatter, Section, field_lines
from .layout import kind_of

_APPENDED = re.compile(r"^(?=---\n(?:(?!---).*\n){0,200}?candidate_id:)", re.MULTILINE)
_HEADING = re.compile(r"# +(.*)\n*")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PRIVATE_FOLDER = re.compile(r"/scopes/private/|/flagged/")
_AUDIT_FOLDER = re.compile(r"/audit[-_]only/")


class Note(NamedTuple):
    path: str
    section: Section
    at: str
    line: int  # where the body starts
    is_part: bool  # one of several that its file may hold
    automatic: bool
    flagged: bool
    visibility: str  # project, private or audit-only

    @property
    def key(self) -> str:
        return self.section.key


def whole_text(title: str, body: str) -> str:
    return f"{title}\n\n{body}" if title else body


def fingerprint(text: str) -> str:
    """The same for texts that differ only in white space."""
    return sha256(one_line(text))[:32]


def parse(path: str, text: str, modified: float) -> list[Note]:
    first = FrontMatter(text)
    is_journal = kind_of(path) == "journal"
    # Only the first block counts, so nothing appended can raise a file's standing.
    automatic = is_journal or first.says("reviewed", "false") or first.says("tier", "auto-promoted")
    standing = (automatic, first.says("flagged", "true"), _visibility(path, first))
    sections = list(journal.sections(text, first.end) if is_journal else _sections(path, text, first))
    notes, line, counted = [], 1, 0
    for section in sections:
        line, counted = line + text.count("\n", counted, section.start), section.start
        at = section.at or clock.instant_of(modified)
        notes.append(Note(path, section, at, line, is_journal or len(sections) > 1, *standing))
    return notes


def _sections(path: str, text: str, first: FrontMatter) -> Iterator[Section]:
    starts = [0, *(match.start() for match in _APPENDED.finditer(text, max(first.end, 1))), len(text)]
    for start, end in pairwise(starts):
        fields = FrontMatter(text, start) if start else first
        content = text[fields.end : end].lstrip()
        heading = _HEADING.match(content)
        title, body = (heading[1].strip(), content[heading.end() :]) if heading else ("", content)
        body_start = end - len(body)
        key, keywords = fields.get("candidate_id"), fields.words("keywords")
        if title == f"Candidate {key}":
            title = ""
        if not (body := body.rstrip()):
            title, body, body_start = "", title, end - len(content)
        if not _UUID.fullmatch(key):  # written by hand, so its name says something too
            key, keywords = fingerprint(content), f"{keywords} {path.rpartition('/')[2][:-3]}"
        if body:
            at, actor = clock.normalised(fields.get("created_at")), fields.get("source_agent")
            yield Section(key, title, body, keywords, at, actor, body_start, (start, end))


def without(path: str, text: str, keys: Collection[str]) -> str:
    """The file's text less these notes; empty if no other is left."""
    sections = [note.section for note in parse(path, text, 0)]
    cut = [section.span for section in sections if section.key in keys]
    for start, end in reversed(cut):
        text = text[:start] + text[end:]
    return "" if cut and len(cut) == len(sections) else text


def escaped(body: str) -> str:
    """A pasted memory file must not read as a second entry."""
    return _APPENDED.sub(r"\\", body)


def render(fields: dict[str, object], title: str, body: str) -> str:
    return f"---\n{field_lines(fields)}---\n\n# {title}\n\n{body}\n"


def _visibility(path: str, fields: FrontMatter) -> str:
    def marked(*values: str) -> bool:
        return fields.says("visibility", *values) or fields.says("scope", *values)

    if marked("audit-only", "audit_only") or _AUDIT_FOLDER.search(path):
        return "audit-only"
    return "private" if marked("private") or _PRIVATE_FOLDER.search(path) else "project"

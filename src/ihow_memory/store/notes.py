"""A Markdown file as the notes that it holds: one, or several in a journal or a file that was appended to."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from .. import clock
from ..model import Standing
from ..text import one_line, present, sha256
from . import journal
from .front_matter import FrontMatter, Section, field_lines
from .layout import kind_of

FOUND_BY = ("keywords", "title", "name", "description", "tags", "aliases")  # the fields that search looks in
DATED_BY = ("created_at", "created", "date created", "date")
_APPENDED = re.compile(r"^(?=---\n(?:(?!---).*\n){0,200}?candidate_id:)", re.MULTILINE)
# What to escape in a new note's body. Wider, since escaping one `---` would let an earlier one match.
_COULD_OPEN_NOTE = re.compile(r"^(?=---\n(?:.*\n){0,200}?candidate_id:)", re.MULTILINE)
_HEADING = re.compile(r"# +(.*)\n*")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PRIVATE_FOLDER = re.compile(r"/scopes/private/|/flagged/")
_AUDIT_FOLDER = re.compile(r"/audit[-_]only/")
# iHow Memory deletes a flagged file 14 days after its promoted_at. Ours wait for a person.
_NEVER_EXPIRES = "9999-12-31T00:00:00.000Z"
_TIER_KEYS = "promoted_at tier reviewed auto_tier promoted_by provenance_kind flagged flag_reason".split()  # noqa: SIM905


class NoteFile(NamedTuple):
    """A file's notes, and what its first block of front matter says about all of them."""

    sections: list[Section]
    automatic: bool  # no person has approved it
    flag: str  # why it is marked as flagged; empty if it is not
    visibility: str  # project, private or audit-only


def fingerprint(text: str) -> str:
    """A hash that is the same for texts that differ only in white space."""
    return sha256(one_line(text))[:32]


def parse(path: str, text: str) -> NoteFile:
    # Only the first block counts, so nothing appended can raise a file's standing.
    first, is_journal = FrontMatter(text), kind_of(path) == "journal"
    automatic = is_journal or first.says("reviewed", "false") or first.says("tier", "auto-promoted")
    flag = (first.words("flag_reason") or "is marked as flagged") if first.says("flagged", "true") else ""
    sections = journal.sections(text, first.end) if is_journal else _sections(path, text, first)
    return NoteFile(list(sections), automatic, flag, _visibility(path, first))


def parse_team(path: str, text: str) -> NoteFile:
    """A teammate's file is one note, and can claim no standing, id or author. Any edit changes its key."""
    fields = FrontMatter(text, is_trusted=False)
    title, body = _titled(text[fields.end :].strip() or fields.lines.strip())
    title, body, name = title * bool(body), body or title, _stem(path)
    (at, day), keywords = _dated(fields, name), f"{fields.words(*FOUND_BY)} {name}"
    start, span, metadata = text.rfind(body), (0, len(text)), text[: fields.end].strip("-\n")
    note = Section(fingerprint(text), title, body, at, "team", start, span, keywords, metadata, False, day)
    return NoteFile([note] * bool(body), True, "", _visibility(path, fields))


def _sections(path: str, text: str, first: FrontMatter) -> Iterator[Section]:
    starts = [0, *(match.start() for match in _APPENDED.finditer(text, max(first.end, 1))), len(text)]
    keys = set()
    for start, end in pairwise(starts):
        fields = FrontMatter(text, start) if start else first
        content = text[fields.end : end].lstrip()
        title, body = _titled(content)
        body_at = end - len(body)
        key, keywords = fields.get("candidate_id"), fields.words(*FOUND_BY)
        is_by_hand, name = fields.is_by_hand and not start, _stem(path)
        if title == f"Candidate {key}":
            title = ""
        if not (body := body.rstrip()):
            title, body, body_at = "", title, end - len(content)
        if not body and is_by_hand:  # it has only properties
            content, body_at = (body := fields.lines.strip()), 0
        if not _UUID.fullmatch(key):  # a person chose the file's name, so search it too
            key, keywords = fingerprint(content), f"{keywords} {name}"
        elif key in keys:  # a copy of an earlier note's id must not share that note's approval
            key = fingerprint(content)
        keys.add(key)
        if body:
            (at, day), actor, own = _dated(fields, name), fields.get("source_agent"), fields.own()
            yield Section(key, title, body, at, actor, body_at, (start, end), keywords, own, is_by_hand, day)


def _titled(content: str) -> tuple[str, str]:
    heading = _HEADING.match(content)
    return (heading[1].strip(), content[heading.end() :]) if heading else ("", content)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _dated(fields: FrontMatter, name: str) -> tuple[str | None, str]:
    """When a note was written, if it says so, and the day as its author gave it."""
    if not fields.is_by_hand:
        written = clock.as_written(fields.words("date")) if fields.get("imported_from") else None
        return clock.normalised(fields.get("created_at")), written[1] if written else ""
    texts = [*map(fields.words, DATED_BY), *re.findall(r"^\d{4}-\d\d-\d\d(?!\d)", name)]
    dates = [date for text in texts if text and (date := clock.as_written(text))]
    return dates[0][0] if dates else None, next((day for _, day in dates if day), "")


def _visibility(path: str, fields: FrontMatter) -> str:
    def marked(*values: str) -> bool:
        return fields.says("visibility", *values) or fields.says("scope", *values)

    if marked("audit-only", "audit_only") or _AUDIT_FOLDER.search(path):
        return "audit-only"
    return "private" if marked("private") or _PRIVATE_FOLDER.search(path) else "project"


def without(path: str, text: str, keys: Collection[str]) -> str:
    """The file's text less these notes; empty if no other is left."""
    sections = parse(path, text).sections
    cut = [section.span for section in sections if section.key in keys]
    for start, end in reversed(cut):
        text = text[:start] + text[end:]
    return "" if cut and len(cut) == len(sections) else text


def candidate_text(key: str, author: str, title: str, body: str, at: str, metadata: dict[str, object]) -> str:
    """A new note's file, as it is until it is promoted."""
    fields = {"type": "memory_candidate", "candidate_id": key, "status": "candidate", "source_agent": author}
    body = _COULD_OPEN_NOTE.sub(r"\\", body)  # a pasted memory file must not read as a second note
    lines = field_lines({**fields, "created_at": at, **metadata})
    return f"---\n{lines}---\n\n# {title or f'Candidate {key}'}\n\n{body}\n"


def promoted_text(text: str, standing: Standing, flag_reason: str = "") -> str:
    """A candidate's or a note's file, with its front matter set to this standing and all else unchanged."""
    tier = present(promoted_at=_NEVER_EXPIRES if standing == "flagged" else clock.instant())
    if standing != "reviewed":
        tier |= present(tier="auto-promoted", reviewed=False, auto_tier=standing, promoted_by="agent-auto")
    if standing == "verified":
        tier["provenance_kind"] = "anchor"
    elif standing == "flagged":
        tier |= {"flagged": True, "flag_reason": flag_reason}
    fields = FrontMatter(text)
    rest = re.sub(r'(?m)^type: "memory_candidate"$', 'type: "memory"', fields.without(*_TIER_KEYS))
    rest = re.sub(r'(?m)^status: "candidate"$', 'status: "promoted"', rest)
    return f"---\n{field_lines(tier)}{rest}---\n{text[fields.end :]}"

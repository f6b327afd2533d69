"""The journal's format: one file a day, an entry under each `## ` heading."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .. import clock
from ..text import sha256
from .front_matter import Section, field_lines

_SEPARATOR = " · "
_ENTRY_START = re.compile(r"^(?=## )", re.MULTILINE)
_PREAMBLE = re.compile(r"\s*(?:# Journal .*\s*(?:>.*\s*)?)?")


def sections(text: str, start: int) -> Iterator[Section]:
    bounds = [start, *(match.start() for match in _ENTRY_START.finditer(text, start)), len(text)]
    for begin, end in pairwise(bounds):
        section = text[begin:end]
        if section.startswith("## "):
            heading, _, body = section[3:].partition("\n")
            when, actor, title = [*heading.split(_SEPARATOR, 2), "", ""][:3]
            if not (at := clock.normalised(when)):
                actor, title = "", heading
        else:  # written by hand above the first entry
            at, actor, title, body = None, "", "", _PREAMBLE.sub("", section, count=1)
        if entry := body.strip():
            key, body_start = sha256(f"{at}{title}{entry}")[:32], end - len(body.lstrip())
            yield Section(key, title.strip(), entry, at, actor.strip(), body_start, (begin, end))


def escaped(body: str) -> str:
    return _ENTRY_START.sub(r"\\", body)


def entry_hash(body: str) -> str:
    return sha256(body)[:16]


def with_entry(text: str, day: str, at: str, actor: str, title: str, body: str) -> str:
    if not text.strip():
        fields = field_lines({"type": "memory_journal", "weight": "low", "date": day})
        text = f"---\n{fields}---\n\n# Journal {day}\n\n> Working notes: searchable, never recalled.\n"
    heading = _SEPARATOR.join(filter(None, (at, actor, title)))
    return f"{text.rstrip()}\n\n## {heading}\n\n{body}\n"

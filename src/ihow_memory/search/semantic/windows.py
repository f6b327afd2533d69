"""Cutting a note into the pieces that are embedded."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

WINDOW_CHARS = 280
_REACH = WINDOW_CHARS - 2
# One vector for a list of unrelated rules is near none of them, so a window ends with its item or paragraph.
_ITEM_END = r"(?:(?<=[.!?。！？])\n|\n(?=[ \t]*(?:[-*#|\n]|\d+\.)))"
_WINDOW = re.compile(  # the best break in reach: an item's end, the note's, a sentence's, a word's
    rf"(?=\S)(?:.{{30,{_REACH}}}?{_ITEM_END}|.{{1,{_REACH}}}\Z"
    rf"|.{{100,{_REACH}}}(?:[.!?]\s|[。！？])|.{{100,{_REACH}}}[\s，]|.{{1,{_REACH}}})",
    re.DOTALL,
)


class Window(NamedTuple):
    note_id: int
    start: int
    end: int
    text: str
    key: bytes


def windows(note_id: int, text: str, keywords: str = "") -> Iterator[Window]:
    spans = [(0, len(text))] if len(text) <= WINDOW_CHARS else (m.span() for m in _WINDOW.finditer(text))
    for start, end in spans:
        if words := " ".join(f"{text[start:end]} {'' if start else keywords[:WINDOW_CHARS]}".split()):
            key = hashlib.sha256(words.encode(errors="replace")).digest()[:16]
            yield Window(note_id, start, end, words, key)

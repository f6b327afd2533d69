"""Front matter as iHow Memory writes it: lines of `key: <JSON>`, matched line by line, not parsed as YAML."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ..text import strings_in, well_formed

_BLOCK = re.compile(r"\s*---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"^[ \t]*([^\s:]+)[ \t]*:[ \t]*(.*)", re.MULTILINE)
_RESERVED = re.compile(
    r"type|status|candidate_id|source_agent|created_at|promoted_(?:at|by)|tier|reviewed(?:_at)?|auto_tier"
    r"|provenance_kind|flagged|flag_reason|durable_write_.*|pinned|stated|keywords",
    re.IGNORECASE,
)
_LINE_ENDS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}  # to JavaScript, these end a line


class Section(NamedTuple):
    """One note's share of a file."""

    key: str  # survives a rename: its candidate id, else a hash of its text
    title: str
    body: str
    at: str | None
    actor: str
    start: int  # where its body starts in the file
    span: tuple[int, int]  # with its heading and front matter
    keywords: str = ""
    metadata: str = ""  # its author's own fields, as `key: value` lines
    is_by_hand: bool = True  # it has none of the fields that a memory tool writes

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}" if self.title else self.body


class FrontMatter:
    """A leading block, which may repeat keys and hold values that are not JSON."""

    def __init__(self, text: str, start: int = 0) -> None:
        block = _BLOCK.match(text, start)
        self.lines = block[1] if block else ""
        self._fields: dict[str, list[str]] = {}
        for key, value in _FIELD.findall(self.lines):
            self._fields.setdefault(key.lower(), []).append(value)
        # With no fields in it, the block is ordinary text between two horizontal rules.
        self.end = block.end() if block and self._fields else start

    def get(self, key: str) -> str:
        return self._fields[key][0].strip(" \t\"'") if key in self._fields else ""

    def words(self, key: str) -> str:
        """A field's value as plain text, without JSON's quotes, escapes and brackets."""
        return _plain(self._fields[key][0]) if key in self._fields else ""

    def own(self) -> str:
        """The fields that are not the format's own, as `key: value` lines."""
        fields = (field for field in self._fields.items() if not _RESERVED.fullmatch(field[0]))
        return "\n".join(f"{key}: {_plain(value)}" for key, values in fields for value in values)

    def says(self, key: str, *values: str) -> bool:
        return any(value.strip(" \t\"'").lower() in values for value in self._fields.get(key, ()))

    def without(self, *keys: str) -> str:
        kept = (line for line in self.lines.split("\n") if line.partition(":")[0].strip().lower() not in keys)
        return "".join(f"{line}\n" for line in kept if line)


def _plain(value: str) -> str:
    with suppress(ValueError, RecursionError):
        value = "; ".join(strings_in(json.loads(value))) or value
    return well_formed(value)


def field_lines(fields: Mapping[str, object]) -> str:
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return "".join(lines).translate(_LINE_ENDS)


def unreserved(metadata: Mapping[str, object]) -> dict[str, object]:
    """A caller's metadata, with any key renamed that could pass for a reserved one such as `reviewed`."""
    plain = {re.sub(r"\W", "_", key) or "_": value for key, value in metadata.items()}
    return {f"meta_{key}" if _RESERVED.fullmatch(key) else key: value for key, value in plain.items()}

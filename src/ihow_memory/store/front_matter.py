"""Front matter: lines of `key: <JSON>` where a memory tool wrote it, and YAML where a person did."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ..text import one_line, strings_in, well_formed

_BLOCK = re.compile(r"\s*---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"^[ \t]*([^\s:]+)[ \t]*:[ \t]*(.*)", re.MULTILINE)
# A line of YAML's top level that is no field, comment or list item; or paragraphs such as "Note: …".
_PROSE = re.compile(r"(?m)^(?![\s#\]}-]|[^:\n]{1,60}:(?:\s|$)).|\A\s*[^\sa-z].*\n\n+[^\sa-z]")
_YAML_CHARS = 32_000
# Most of what a tool writes. These are compared as they stand, and reading them as text is slow.
_MARKS = {"type", "status", "candidate_id", "source_agent"}  # of every note
_MARKS |= {"promoted_at", "promoted_by", "tier", "reviewed", "auto_tier"}  # of a promoted one
_RESERVED = re.compile(
    f"(?i){'|'.join(_MARKS)}|created_at|reviewed_at|provenance_kind|flagged|flag_reason|durable_write_.*"
    "|pinned|stated|keywords"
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
    day: str = ""  # as its author wrote it, which may differ from the day of `at` here

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}" if self.title else self.body


class FrontMatter:
    """A leading block, which may repeat keys and hold values that are not JSON."""

    def __init__(self, text: str, start: int = 0, *, is_trusted: bool = True) -> None:
        block = _BLOCK.match(text, start)
        self.lines = block[1] if block else ""
        self._fields: dict[str, list[str]] = {}
        for key, value in _FIELD.findall(self.lines):
            self._fields.setdefault(key.lower(), []).append(value)
        self.is_by_hand = not (is_trusted and self._fields.keys() & {"candidate_id", "promoted_at"})
        # Otherwise the block is ordinary text between two horizontal rules.
        has_fields = self._fields and not (self.is_by_hand and _PROSE.search(self.lines))
        self.end = block.end() if block and has_fields else start
        self._is_text = self.end == start

    @cached_property
    def values(self) -> dict[str, str]:
        """Each field as plain text. People also write what is not YAML, such as `title: Kafka: retention`."""
        if self._is_text:
            return {}
        parsed = self.is_by_hand and _yaml_fields(self.lines[:_YAML_CHARS])
        fields = parsed or {
            key: [*map(_plain, values)] for key, values in self._fields.items() if key not in _MARKS
        }
        return {key: well_formed(one_line("; ".join(values))) for key, values in fields.items()}

    def get(self, key: str) -> str:
        return self._fields[key][0].strip(" \t\"'") if key in self._fields else ""

    def words(self, *keys: str) -> str:
        return " ".join(filter(None, map(self.values.get, keys)))

    def own(self) -> str:
        """The fields that are not the format's own, as `key: value` lines."""
        return "\n".join(f"{key}: {text}" for key, text in self.values.items() if not is_reserved(key))

    def says(self, key: str, *values: str) -> bool:
        return any(value.strip(" \t\"'").lower() in values for value in self._fields.get(key, ()))

    def without(self, *keys: str) -> str:
        kept = (line for line in self.lines.split("\n") if line.partition(":")[0].strip().lower() not in keys)
        return "".join(f"{line}\n" for line in kept if line)


def _plain(value: str) -> str:
    with suppress(ValueError, RecursionError):
        value = "; ".join(strings_in(json.loads(value))) or value
    return value


def _yaml_fields(block: str) -> dict[str, list[str]] | None:
    """The strings under each top-level key. Read as events, so no tag is run and no alias is expanded."""
    import yaml  # slow to import, and a store that only tools wrote has no need of it

    fields: dict[str, list[str]] = {}
    depth, values = 0, None
    try:
        for event in yaml.parse(block, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.ScalarEvent) and values is None:
                values = fields.setdefault(event.value.lower(), [])
            elif values is not None:
                values += [event.value] if isinstance(event, yaml.ScalarEvent) else []
                values = values if depth > 1 else None
    except yaml.YAMLError:
        return None
    return fields


def is_reserved(key: str) -> bool:
    return bool(_RESERVED.fullmatch(key))


def field_lines(fields: Mapping[str, object]) -> str:
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    return "".join(lines).translate(_LINE_ENDS)


def unreserved(metadata: Mapping[str, object]) -> dict[str, object]:
    """A caller's metadata, with any key renamed that could pass for a reserved one such as `reviewed`."""
    plain = {re.sub(r"\W", "_", key) or "_": value for key, value in metadata.items()}
    return {f"meta_{key}" if is_reserved(key) else key: value for key, value in plain.items()}

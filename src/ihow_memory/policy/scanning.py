"""Linear-time matching on text as a reader sees it, whatever full-width or invisible characters it holds."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import re2

Span = tuple[int, int]
REDACTED = "[redacted]"

# Lone surrogates count as invisible because RE2 needs valid UTF-8.
_INVISIBLE = (
    "\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ud800-\udfff\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e01ef"
)
# Full-width commas, semicolons and brackets stay: they end a value, while ASCII ones may be part of it.
_LOOKALIKE = (
    "\xa0\u2000-\u200a\u2019\u202f\u3000\uff01-\uff07\uff0a\uff0b\uff0d-\uff1a\uff1c-\uff5e"
    "\U0001d400-\U0001d7ff"
)
_DISGUISED = re.compile(f"[{_INVISIBLE}{_LOOKALIKE}]")
_JSON_ESCAPE = r'\\(?:u[0-9a-fA-F]{4}|[nrt"/\\])'


def _plain(match: re.Match[str]) -> str:
    if match[0][0] == "\\":
        return fold(json.loads(f'"{match[0]}"'))
    is_invisible = re.match(f"[{_INVISIBLE}]", match[0])
    return "" if is_invisible else unicodedata.normalize("NFKC", match[0]).replace("\u2019", "'")


def fold(text: str) -> str:
    """The text without invisible characters, and with ASCII in place of its full-width and styled forms."""
    return text if text.isascii() else _DISGUISED.sub(_plain, text)


def fold_words(text: str) -> str:
    """Folded and in lower case, with one space between words and no Markdown emphasis."""
    plain = fold(text).lower().replace("**", "").replace("\r\n", "\n").replace("\t", " ")
    return re.sub("  +", " ", plain) if "  " in plain else plain


class Folded:
    """Text after `fold`, which can map a span back to its place in the original."""

    def __init__(self, source: str, *, unescape: bool = False) -> None:
        self._source = source
        self._disguised = f"{_DISGUISED.pattern}|{_JSON_ESCAPE}" if unescape else _DISGUISED.pattern
        self.text = fold(re.sub(_JSON_ESCAPE, _plain, source) if unescape else source)

    @cached_property
    def _origins(self) -> list[int]:
        origins: list[int] = []
        done = 0
        for match in re.finditer(self._disguised, self._source):
            origins += range(done, match.start() + len(_plain(match)))
            done = match.end()
        return [*origins, *range(done, len(self._source) + 1)]

    def in_source(self, span: Span) -> Span:
        if len(self.text) == len(self._source):
            return span
        return self._origins[span[0]], self._origins[span[1]]


def _options() -> Any:
    options = re2.Options()
    options.max_mem = 32 << 20  # a cap on its cache of states, which grows only with varied text
    options.log_errors = False
    return options


class Pattern:
    """An RE2 pattern, compiled on first use. Its `\\b` and `\\w` are ASCII. Give it folded text.

    The `cue` is a simpler pattern that every useful match contains; a `PatternSet` looks for it instead.
    Give one if a match can start at any word, or the set runs out of memory and is ten times slower.
    """

    def __init__(self, source: str, cue: str | None = None) -> None:
        self.source = source
        self.cue = cue or source

    @cached_property
    def _compiled(self) -> Any:
        return re2.compile(self.source, _options())

    def occurs_in(self, text: str) -> bool:
        return self._compiled.search(text.encode()) is not None

    def spans(self, text: str) -> Iterator[Span]:
        """Where each match lies, or its group if the pattern has one."""
        data, byte, character = text.encode(), 0, 0
        for match in self._compiled.finditer(data):  # given a `str`, RE2 is slow to count characters
            start, end = match.span(match.lastindex or 0)
            first = character + len(data[byte:start].decode())
            byte, character = end, first + len(data[start:end].decode())
            yield first, character


class PatternSet:
    """Tells in one pass which of many patterns occur, so that only those are compiled and run."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._patterns = list(patterns)

    @cached_property
    def _compiled(self) -> Any:
        compiled = re2.Set.SearchSet(_options())
        for pattern in self._patterns:
            compiled.Add(pattern.cue)
        compiled.Compile()
        return compiled

    def indexes_in(self, text: str) -> list[int]:
        return sorted(self._compiled.Match(text.encode()) or ())


def blank_out(text: str, spans: Iterable[Span]) -> tuple[str, int]:
    """Put one `[redacted]` for each run of overlapping spans, keep its line breaks, and count the runs."""
    runs: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not runs:
            runs.append(text[done:start] + REDACTED)
        runs[-1] += re.sub(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+", "", text[max(start, done) : end])
        done = max(end, done)
    return "".join(runs) + text[done:], len(runs)

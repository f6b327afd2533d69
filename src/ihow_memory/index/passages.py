"""Cutting a note into the passages that are indexed, scored and cited."""

import re
import zlib
from collections.abc import Iterator

from ..policy.paths import paths_in
from ..policy.wording import is_correction
from .terms import is_character, tokens

PASSAGE_CHARS = 900
# Tokens of the title and keywords are indexed a second time with this prefix, so that they can score more.
HEADING_MARK = "#"
REVISES = "_revises"  # a token of each note that says that some fact has changed
_LONGEST_TITLE, _LONGEST_CORRECTION = 120, 400
_TWO_RELEASES = re.compile(r"(?s)(?<![\d.])(\d+\.\d+\.)(\d+)(?!\.?\d).*(?<![\d.])\1(?!\2(?!\d))\d")
_BREAKS = ("\n#", "\n\n", "\n", "。", ". ", "，", " ")


def needle(term: str) -> str:
    """The substring to look for in a passage's tokens, to tell whether it holds the term."""
    return f" {term}" if is_character(term) else f" {term} "


def corrects(text: str) -> bool:
    """Whether a note's point is that some fact has changed. A long one only mentions a change in passing."""
    is_short = len(text.encode()) <= _LONGEST_CORRECTION
    return is_short and (is_correction(text) or bool(_TWO_RELEASES.search(text)))


def file_token(path: str) -> str:
    """The token of each passage that names a file with this last part."""
    return f"_{zlib.crc32(path.rpartition('/')[2].encode(errors='replace')):x}"


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Offsets that cover the text, cut at the strongest break in reach."""
    start = 0
    while len(text) - start > PASSAGE_CHARS:
        stop = start + PASSAGE_CHARS
        cuts = (text.rfind(mark, start + PASSAGE_CHARS // 2, stop) + 1 for mark in _BREAKS)
        end = next(filter(None, cuts), stop)
        yield start, end
        start = end
    yield start, len(text)


def passages(text: str, keywords: str) -> Iterator[tuple[int, int, str]]:
    """Each passage's offsets and tokens, with a space on both sides of every token."""
    title = text[: max(0, text.find("\n", 0, _LONGEST_TITLE))]
    for start, end in spans(text):
        files = "".join(f"{file_token(path)} " for path in paths_in(text[start:end]))
        if start:
            yield start, end, f" {tokens(title)} {tokens(text[start:end])} {files}"
        else:
            marked = "".join(f"{HEADING_MARK}{token} " for token in tokens(f"{title} {keywords}").split())
            files += f"{REVISES} " * corrects(text)
            yield start, end, f" {tokens(f'{text[:end]} {keywords}')} {files}{marked}"

"""What is known of a term before any note is read: how rare it is, and which terms mean much the same."""

from bisect import bisect_left
from functools import cache, lru_cache
from pathlib import Path

from ..index.terms import terms

WORDS = Path(__file__).with_name("words")
# The Zipf scale is log10 of uses in a billion words: "file" is near 5, "webhook" below 2.
RAREST_ZIPF = 2.7
_BLOCK = 512


@cache
def _frequencies() -> tuple[bytes, list[bytes]]:
    """The sorted table, and the row at the start of each block: far lighter than a dictionary."""
    table = (WORDS / "frequencies.tsv").read_bytes()
    starts = range(_BLOCK, len(table), _BLOCK)
    return table, [table[table.rfind(b"\n", 0, at) + 1 : table.find(b"\n", at)] for at in starts]


@lru_cache(maxsize=4096)
def zipf(term: str) -> float:
    """The term's frequency in the language at large; RAREST_ZIPF when it is not listed."""
    table, first_rows = _frequencies()
    key = term.encode() + b"\t"
    start = bisect_left(first_rows, key) * _BLOCK
    at = table.find(b"\n" + key, start, start + 2 * _BLOCK)
    return RAREST_ZIPF if at < 0 else int(table[at + len(key) + 1 : at + len(key) + 3]) / 10


def _lines(name: str) -> list[list[str]]:
    lines = (WORDS / name).read_text(encoding="utf-8").splitlines()
    return [terms(line) for line in lines if not line.startswith("#")]


@cache
def generic_terms() -> frozenset[str]:
    """Terms that any programming request may hold, whatever the project."""
    return frozenset(term for line in _lines("generic.txt") for term in line)


@cache
def synonyms() -> dict[str, set[str]]:
    table: dict[str, set[str]] = {}
    for group in _lines("synonyms.txt"):
        for term in group:
            table.setdefault(term, set()).update(other for other in group if other != term)
    return table

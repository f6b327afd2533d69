"""Text as terms: the one tokeniser behind the index, queries and excerpts."""

import re
import unicodedata
from functools import lru_cache
from itertools import zip_longest
from operator import add
from pathlib import Path

import Stemmer

_WORDS = Path(__file__).with_name("words")
STOP_WORDS = frozenset((_WORDS / "stop.txt").read_text("utf-8").split())
# Forms that the stemmer cannot reach, each after its base: break/broke/broken.
_IRREGULAR = (_WORDS / "irregular.txt").read_text("utf-8").split()
_BASE_FORM = {form: family.split("/")[0] for family in _IRREGULAR for form in family.split("/")}
# Follows the last character of an unspaced run, so that every character begins some token.
RUN_END = "_"

# Thai, kana, Han and Hangul: scripts in which spaces do not delimit words.
_RUN = re.compile(
    "([\u0e01-\u0e4e\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af]+)"
)
# The ranges are the Indic scripts, whose vowel signs are not letters to `re`.
_WORD = re.compile(r"[a-zA-Z](?:\+\+|#)|(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_ACCENT = re.compile("[\u0300-\u036f]")
_NEGATION = re.compile(r"(?i)\b[a-z]{2,6}n['’]t\b")
_CLITIC = re.compile(r"(?i)(?<=\w)['’](?:s|d|m|re|ve|ll)\b")
_NAME_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LONGEST_WORD = 64


def is_unspaced(term: str) -> bool:
    """Whether the term is a character or a pair from a script written without spaces."""
    return _RUN.match(term) is not None


def is_character(term: str) -> bool:
    """Whether the term is a lone character, which stands for every pair that it begins."""
    return len(term) == 1 and is_unspaced(term)


@lru_cache(8192)
def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD].casefold()
    if word in STOP_WORDS:
        return word
    # A stemmer must not be shared between threads, and costs next to nothing to make.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(_BASE_FORM.get(word, word))
    return word if stem in STOP_WORDS else stem


def _chunk_tokens(chunk: str) -> list[str]:
    if not chunk.isascii():
        chunk = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", chunk)))
    if "'" in chunk or "’" in chunk:
        chunk = _CLITIC.sub("", _NEGATION.sub("not", chunk))
    found: list[str] = []
    pieces = _RUN.split(chunk)
    for spaced, run in zip_longest(pieces[::2], pieces[1::2], fillvalue=""):
        for word in _WORD.findall(spaced):
            found.append(_stem(word))
            parts = _NAME_PART.findall(word) if word.isascii() else []
            if 1 < len(parts) <= 6:  # more parts than that make a hash, not a name
                found += (_stem(part) for part in parts if len(part) > 1)
        found += map(add, run, run[1:] + RUN_END, strict=False) if len(run) > 1 else run
    return found


class _Chunks(dict[str, str]):
    """A cache of the tokens of each space-delimited chunk seen lately, which is what makes indexing quick."""

    def __missing__(self, chunk: str) -> str:
        found = " ".join(_chunk_tokens(chunk))
        if len(chunk) <= 24:
            if len(self) >= 50_000:
                self.clear()
            self[chunk] = found
        return found


_chunks = _Chunks()


def tokens(text: str) -> str:
    """Everything that the index holds for a text, stop words included, joined by spaces."""
    return " ".join(filter(None, map(_chunks.__getitem__, text.split())))


def terms(text: str) -> list[str]:
    """Normalised, stemmed content terms in order; Chinese, Japanese and Korean come as pairs."""
    return [token for token in tokens(text).split() if token not in STOP_WORDS and token[-1] != RUN_END]


def words_for(wanted: frozenset[str], text: str) -> list[str]:
    """The words that give these terms, once each and as the text spells them. Pairs are joined up again."""
    wanted, words = wanted.intersection(terms(text)), list[str]()
    pieces = _RUN.split(unicodedata.normalize("NFC", text))
    for spaced, run in zip_longest(pieces[::2], pieces[1::2], fillvalue=""):
        words += (word[:_LONGEST_WORD] for word in _WORD.findall(spaced) if wanted.intersection(terms(word)))
        kept = (c if wanted & {run[at - 1 : at + 1], run[at : at + 2]} else " " for at, c in enumerate(run))
        words += "".join(kept).split()
    return list({word.casefold(): word for word in words}.values())


def excerpt(text: str, query: str, width: int) -> str:
    """At most `width` characters of the text on one line, round the best match, with … at cuts."""
    line = " ".join(text.split())
    if len(line) <= width:
        return line
    if width < 3:
        return "…"[: max(0, width)]
    first, last = _densest(_places(line, _spellings(query[:1000])), width - 2)
    start = max(0, min(first - (width - 2 - (last - first)) // 3, len(line) - width + 1))
    if start:  # open and close between words, where that costs none of the match
        start = line.find(" ", start - 1, min(first, start + 12)) + 1 or start
    end = start + width - bool(start)
    if end >= len(line):
        return f"…{line[start:]}"
    space = line.rfind(" ", max(last, end - 12, start + 1), end)
    return f"{'…' * bool(start)}{line[start : space if space > 0 else end - 1]}…"


class _Letters(dict[int, str]):
    """Folds case, accents and width one character at a time, so that offsets stay as they are."""

    def __missing__(self, code: int) -> str:
        base = unicodedata.normalize("NFKD", chr(code))[0].casefold()[0]
        self[code] = base if base < "\u0e00" else chr(code)
        return self[code]


_letters = _Letters()


@lru_cache(maxsize=8)
def _spellings(query: str) -> tuple[str, ...]:
    """How the query's terms begin in a text: the stem "queri" stands for "query" too."""
    wanted = set(terms(query))
    irregular = {form for form, base in _BASE_FORM.items() if base in wanted}
    return (*(term.removesuffix("i") if len(term) > 4 else term for term in wanted | irregular),)


def _places(line: str, spellings: tuple[str, ...]) -> list[tuple[int, int, str]]:
    """The first few places of each spelling in the line, in order."""
    folded = line.lower() if line.isascii() else line.translate(_letters)
    places = []
    for spelling in spellings:
        at = -1
        for _ in range(16):
            if (at := folded.find(spelling, at + 1)) < 0:
                break
            if not (at and spelling[0].islower() and folded[at - 1].islower() and line[at].islower()):
                places.append((at, at + len(spelling), spelling))
    return sorted(places)


def _densest(places: list[tuple[int, int, str]], width: int) -> tuple[int, int]:
    """The first stretch within `width` that holds the most different spellings."""
    latest: dict[str, int] = {}
    most, stretch = 0, (0, 0)
    for start, end, spelling in places:
        latest[spelling] = start
        within = [at for at in latest.values() if at >= end - width] or [start]
        if len(within) > most:
            most, stretch = len(within), (min(within), min(end, start + width))
    return stretch

"""Text as terms: the one tokeniser behind the index, queries and excerpts."""

import re
import unicodedata
from operator import add

import Stemmer

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being below between
    both but by can cannot could did do does doing during each either else for from had has have having he her
    here hers herself him himself his how i if in into is it its itself just me might more most must my myself
    no nor not of off on once only onto or other our ours out over own please same shall she should so some
    such than that the their theirs them themselves then there these they this those through to too under
    until up us very was we were what when where whether which while who whom whose why will with would you
    your yours 的 了 是 在 和 吗 呢 吧 啊 把 我 你 请 什么 怎么 为什 如何 哪些 哪个 哪里 多少 这个 那个 一个 一下
    我们 你们 他们 可以 是否 是什 帮我 请问""".split()
)
# Follows the last character of an unspaced run, so that every character begins some token.
RUN_END = "_"

# Thai, kana, Han and Hangul: scripts in which spaces do not delimit words.
_UNSPACED = "\u0e01-\u0e4e\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_PIECE = re.compile(
    rf"([{_UNSPACED}]+)|((?<![a-zA-Z0-9])[a-zA-Z](?:\+\+|#)|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)"
)
_ACCENT = re.compile("[\u0300-\u036f]")
_CLITIC = re.compile(r"(?i)\b[a-z]{2,6}n['’]t\b|(?<=\w)['’](?:s|d|m|re|ve|ll)\b")
_NAME_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LONGEST_WORD = 64


def is_unspaced(term: str) -> bool:
    """Whether the term is a character or a pair from a script written without spaces."""
    piece = _PIECE.match(term)
    return bool(piece and piece[1])


def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD].casefold()
    if word in STOP_WORDS:
        return word
    # A stemmer must not be shared between threads, and costs next to nothing to make.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(word)
    return word if stem in STOP_WORDS else stem


def _chunk_tokens(chunk: str) -> list[str]:
    if not chunk.isascii():
        chunk = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", chunk)))
    found: list[str] = []
    for run, word in _PIECE.findall(_CLITIC.sub("", chunk)):
        if len(run) > 1:
            found += map(add, run, run[1:] + RUN_END)
        elif run:
            found.append(run)
        else:
            found.append(_stem(word))
            parts = _NAME_PART.findall(word) if word.isascii() else []
            if 1 < len(parts) <= 6:  # more parts than that make a hash, not a name
                found += (_stem(part) for part in parts if len(part) > 1)
    return found


class _Chunks(dict[str, str]):
    """The tokens of recent space-delimited chunks; a plain lookup is what makes indexing quick."""

    def __missing__(self, chunk: str) -> str:
        found = " ".join(_chunk_tokens(chunk))
        if len(chunk) <= 24:
            if len(self) >= 20_000:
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


def excerpt(text: str, query: str, width: int) -> str:
    """At most `width` characters of the text on one line, round the best match, with … at cuts."""
    line = " ".join(text.split())
    if len(line) <= width:
        return line
    lowered = line.lower()
    found = [at for term in terms(query) if (at := lowered.find(term)) >= 0]
    start = max(0, min(min(found, default=0) - width // 4, len(line) - width + 1))
    shown = "…" + line[start:] if start else line
    return shown if len(shown) <= width else shown[: width - 1] + "…"

"""Decides whether a quote is what the user said, as opposed to what they pasted, cited or half said."""

import re
from collections.abc import Iterator

from .scanning import fold

_FENCE = re.compile(r"`{3,}|~{3,}")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,300})?>")
_INLINE_CODE = re.compile(r"``[^`]{1,500}``|`[^`]*`")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+|\d{1,3}、")
_LEAD_IN = re.compile(
    r"(?:(?:please |also )?(?:remember(?: this)?|note|keep in mind|important|rule|fyi) ?[:,，]"
    r"|(?:please )?(?:remember|note|keep in mind) that |请?(?:记住|记一下|记下|注意) ?[:,，]|请?记住) ?",
    re.IGNORECASE,
)
_MARK = re.compile(
    r"""``[^`]{1,500}``|`[^`]*`|["“”「」『』«»‘]|(?<![A-Za-z\d])'|'(?![A-Za-z\d])|。|[.!?](?![!-~])"""
)
_CLOSERS = {'"': '"”', "“": '”"', "「": "」", "『": "』", "«": "»", "‘": "'", "'": "'"}
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|etc|vs|cf|mr|mrs|ms|dr|approx)|\.)\.$", re.IGNORECASE)
_BREAK = "\0"  # stands for text that is not the user's own; no quote reaches across it


def _without_tag_blocks(text: str) -> str:
    tags = list(_TAG.finditer(text))
    last_close = {tag[2]: tag.end() for tag in tags if tag[1]}
    pieces, done = [], 0
    for tag in tags:
        if tag.start() >= done and not tag[1] and last_close.get(tag[2], 0) > tag.end():
            pieces += [text[done : tag.start()], _BREAK]
            done = last_close[tag[2]]
    return "".join(pieces) + text[done:]


def _own_lines(text: str) -> Iterator[str]:
    fence, in_quotation = "", False
    for line in text.splitlines():
        content = line.strip()
        if bullet := _BULLET.match(content):
            content = content[bullet.end() :]
        in_quotation = content.startswith(">") or (in_quotation and bool(content))
        if fence:
            fence = "" if content.startswith(fence) and not content.strip(fence[0]) else fence
        elif opening := _FENCE.search(content):
            fence = opening[0] if content.count(opening[0]) % 2 else ""
        elif not in_quotation and not (content and line.startswith(("    ", "\t"))):
            yield f"\n{content}" if bullet or not content else content
            continue
        yield f"\n{_BREAK}\n"


def _paragraphs(text: str) -> str:
    """One line for each paragraph or list item. A wrapped line stays in its sentence."""
    pieces = [""]
    for line in _own_lines(text):
        starts_anew = (line[:1].isupper() or not line[:1].isascii()) and not pieces[-1].endswith(
            (",", "，", ":")
        )
        pieces.append(f"\n{line}" if starts_anew else f" {line}")
    return "".join(pieces)


def _sentences(text: str) -> Iterator[str]:
    """Each sentence, with whatever it quotes inside it."""
    closers = ""
    for paragraph in text.split("\n"):
        start, began_quoted = 0, bool(closers)
        for mark in _MARK.finditer(paragraph):
            if closers:
                closers = "" if mark[0] in closers else closers
            elif mark[0] in _CLOSERS:
                is_apostrophe = mark[0] == "'" and paragraph[mark.start() - 1 : mark.start()].isalnum()
                closers = "" if is_apostrophe else _CLOSERS[mark[0]]
            elif mark[0] in ".!?。" and not _ABBREVIATION.search(
                paragraph[max(0, mark.end() - 8) : mark.end()]
            ):
                yield _BREAK if began_quoted else paragraph[start : mark.end()]
                start, began_quoted = mark.end(), False
        yield _BREAK if began_quoted or closers else paragraph[start:]


def _comparable(sentence: str) -> str:
    words = " ".join(sentence.split())
    if lead_in := _LEAD_IN.match(words):
        words = words[lead_in.end() :]
    words = re.sub(r" (?![!-~])|(?<![!-~]) ", "", words).rstrip(".。! ")
    return words[:1].lower() + words[1:]


def _said(text: str) -> str:
    sentences = map(_comparable, _sentences(_paragraphs(_without_tag_blocks(fold(text)))))
    return "".join(f"{sentence}\n" for sentence in sentences if sentence)


def typed_by_user(quote: str, typed: str) -> bool:
    """The quote is one or more whole, consecutive sentences that the user wrote in their own voice."""
    wanted = _said(quote.strip())
    if not wanted or _BREAK in wanted:
        return False
    for sentence in wanted.splitlines():
        if sentence[0] in _CLOSERS or not any(map(str.isalnum, _INLINE_CODE.sub("", sentence))):
            return False
    return f"\n{wanted}" in f"\n{_said(typed)}"

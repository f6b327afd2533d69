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
_INTRODUCES = re.compile(
    r"\b(?:not|never|avoid|stop|forbidden|if|when|unless|only|says?|said|wrote|reads)\b|n't|[不别勿禁说]"
    r"|避免|如果|时:|写[道着]",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(
    r"(?:[,，、]|\b(?:not|never|to|the|an?|and|or|if|use|with)|n't|不要|不能|别|禁止)$", re.IGNORECASE
)
_BREAK = "\0"  # stands for text that is not the user's own; no quote reaches across it
_DEPENDENT = "\1"  # marks a sentence that holds only together with its introduction, such as "Never:"


def _without_tag_blocks(text: str) -> str:
    tags = list(_TAG.finditer(text))
    last_close = {tag[2]: tag.end() for tag in tags if tag[1]}
    pieces, done = [], 0
    for tag in tags:
        opens_line = text[tag.start() - 1 : tag.start()] in ("", "\n") and text.startswith(
            ("\n", "\r"), tag.end()
        )
        end = last_close.get(tag[2], len(text) if opens_line else 0)
        if tag.start() >= done and not tag[1] and end > tag.end():
            pieces += [text[done : tag.start()], _BREAK]
            done = end
    return "".join(pieces) + text[done:]


def _own_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, or `_BREAK` for code and quotation blocks, and whether it is a list item."""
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
        elif not in_quotation and not (content and line.expandtabs(4).startswith("    ")):
            yield content, bool(bullet)
            continue
        yield _BREAK, False


def _paragraphs(text: str) -> Iterator[tuple[str, bool]]:
    """Each paragraph or list item, and whether it depends on an introduction. Wrapped lines are joined."""
    lines: list[str] = []
    is_dependent, previous = False, ""
    for line, is_item in _own_lines(text):
        last = lines[-1] if lines else _BREAK
        runs_on = (line[:1].isascii() and not line[:1].isupper()) or _UNFINISHED.search(last[-8:])
        if is_item or not line or not runs_on or _BREAK in (line, last[-1]) or last.endswith(":"):
            yield " ".join(lines), is_dependent
            if previous.endswith(":"):
                is_dependent = is_dependent or bool(_INTRODUCES.search(previous))
            elif line and not lines and not is_item:
                is_dependent = False
            lines = []
        if line:
            lines.append(line)
            previous = line
    yield " ".join(lines), is_dependent


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, with whatever it quotes inside it, and whether it depends on an introduction."""
    closers = ""
    for paragraph, is_dependent in _paragraphs(text):
        start, began_quoted = 0, bool(closers)
        for mark in _MARK.finditer(paragraph):
            before = paragraph[max(0, mark.start() - 8) : mark.start()]
            if closers:
                closers = "" if mark[0] in closers else closers
                is_end = not closers and before.endswith((".", "。"))
            else:
                is_apostrophe = mark[0] == "'" and before[-1:].isascii() and before[-1:].isalnum()
                closers = "" if is_apostrophe else _CLOSERS.get(mark[0], "")
                is_end = mark[0] in ".!?。" and not _ABBREVIATION.search(before + mark[0])
            if is_end:
                yield _BREAK if began_quoted else paragraph[start : mark.end()], is_dependent
                start, began_quoted = mark.end(), False
        yield _BREAK if began_quoted or closers else paragraph[start:], is_dependent


def _comparable(sentence: str) -> str:
    words = " ".join(sentence.split())
    if lead_in := _LEAD_IN.match(words):
        words = words[lead_in.end() :]
    words = re.sub(r" (?![!-~])|(?<![!-~]) ", "", words).rstrip(".。! ")
    return words[:1].lower() + words[1:]


def _said(text: str) -> str:
    return "".join(
        f"{_DEPENDENT * is_dependent}{words}\n"
        for sentence, is_dependent in _sentences(_without_tag_blocks(fold(text)))
        if (words := _comparable(sentence))
    )


def typed_by_user(quote: str, typed: str) -> bool:
    """The quote is one or more whole, consecutive sentences that the user wrote in their own voice."""
    adds_invisible = any(not fold(character) for character in set(quote) - set(typed))
    wanted = _said(quote.strip())
    if adds_invisible or not wanted or _BREAK in wanted or _DEPENDENT in quote:
        return False
    for sentence in wanted.splitlines():
        if sentence[0] in _CLOSERS or not any(map(str.isalnum, _INLINE_CODE.sub("", sentence))):
            return False
    return f"\n{wanted}" in f"\n{_said(typed)}"

"""Decides whether a quote is what the user said, as opposed to what they pasted, cited or half said."""

import re
from collections.abc import Iterator
from functools import lru_cache

from .scanning import Pattern, fold

_FENCE = re.compile(r"`{3,}|~{3,}")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,300})?>")
_INLINE_CODE = re.compile(r"``[^`]{1,500}``|`[^`]*`")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+|\d{1,3}、")
# Courtesies and introductions, which a quote may leave out since they do not change what was said.
_LEAD_IN = re.compile(
    r"(?:(?:(?:please |also )?(?:remember(?: this)?|note|keep in mind|important|rule|fyi)|ok|okay|yes|no"
    r"|great|good|thanks|thank you|sure|actually|also|oh|btw|by the way|好的?|嗯|行|对了?|不对|谢谢|另外|还有"
    r"|请?(?:记住|记一下|记下|注意)) ?[:,，] ?|(?:please )?(?:remember|note|keep in mind) that "
    r"|(?:please|btw|and) |请?记住 ?)+",
    re.IGNORECASE,
)
COURTESIES = (
    r"(?:(?:ok(?:ay)?|yes|yeah|nope|great|good|nice|perfect|cool|thanks?(?: you)?|thx|actually|also|oh|ugh"
    r"|hey|btw|by the way|and|please|pls|one (?:more )?thing|looks good|sorry|alright)\b|(?:no|wrong)[,.!:]"
    r"|好的|[好嗯行对不]，|对了|不对|不错|谢谢|另外|还有|顺便说一[下句]|请|[\s,.!:，。—])*"
)
QUESTION = Pattern(
    r"(?i)\?\W*$|^(?:why|how|what|which|should|do (?:we|you)|is|are|does|did)\b|[吗呢]\W*$"
    r"|为什么|是不是|怎么|能不能|要不要|有没有"
)
_SIGN_OFF = re.compile(r"[,，] ?(?:please|thanks|thank you|谢谢你?|多谢)$", re.IGNORECASE)
_FILLER = (
    r"(?:please|never|ever|always|do not|don't|stop|just|from now on|going forward|in (?:the )?future|again"
    r"|any ?more|you|should|must|以后|今后|从现在起|不要|不许|别|再也?|都|一律|总是|就|请|你|了|吧|[,，])"
)
# A pronoun this early has nothing in its own sentence to stand for, as in "Never do that again".
_POINTS_BACK = re.compile(
    rf"(?:{_FILLER} ?)*(?:[a-z]+ (?:like )?|[\u4e00-\u9fff]{{0,2}}?)(?:(?:it|them|(?:that|this|these|those"
    r"|so)(?: way| one| files?)?(?= again| any| with| in| on| by|$))\b|[这那](?:样|么|个)[做干写改]?|它们?)",
    re.IGNORECASE,
)
_WIDENED_SENTENCES = 3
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
_QUOTED = re.compile(r"""`[^`]*`|["“][^"”]*["”]|「[^」]*」|(?<![A-Za-z\d])['‘][^']*'(?![A-Za-z\d])""")
_TYPED_CHARACTERS = 800  # people seldom type more than this, code blocks aside
_TEMPLATE = re.compile(
    r"^(?:#{1,4} \w|<!--|(?:from|subject): |\W{0,4}(?:description|describe the|(?:steps|how) to reproduce"
    r"|to reproduce|(?:expected|actual)(?: \w+)?\W*(?::|$)|问题描述|[复重]现步骤|[预期][期望](?:结果|行为)))",
    re.IGNORECASE | re.MULTILINE,
)
_BREAK = "\0"  # stands for text that is not the user's own; no quote reaches across it
_DEPENDENT = "\1"  # marks a sentence that holds only together with its introduction, such as "Never:"


def _without_tag_blocks(text: str) -> str:
    tags = list(_TAG.finditer(text))
    last_close = {tag[2]: tag.end() for tag in tags if tag[1]}
    pieces, done = [], 0
    for tag in tags:
        is_first = text[tag.start() - 1 : tag.start()] in ("", "\n")
        opens_line = is_first and text.startswith(("\n", "\r"), tag.end())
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
    words = _SIGN_OFF.sub("", re.sub(r" (?![!-~])|(?<![!-~]) ", "", words).rstrip(".。! "))
    return words[:1].lower() + words[1:]


def _said(text: str) -> list[tuple[str, str]]:
    """Each sentence in the form in which it is compared, and as it was written."""
    return [
        (f"{_DEPENDENT * is_dependent}{words}", sentence.strip())
        for sentence, is_dependent in _sentences(_without_tag_blocks(fold(text)))
        if (words := _comparable(sentence))
    ]


def users_words(quote: str, typed: str) -> str | None:
    """The quote, if it is whole, consecutive sentences that the user typed in their own voice.

    One that points back, such as "Never do that again", gains the sentences before it. If there are none
    and it says nothing by itself, it does not count.
    """
    adds_invisible = any(not fold(character) for character in set(quote) - set(typed))
    wanted = [words for words, _ in _said(quote.strip())]
    if adds_invisible or not wanted or _DEPENDENT in quote or not all(map(_is_own_voice, wanted)):
        return None
    said = _said(typed)
    compared = [words for words, _ in said]
    first = next((at for at in range(len(said)) if compared[at : at + len(wanted)] == wanted), None)
    if first is None:
        return None
    earlier = [written * (_is_own_voice(words) and words[0] != _DEPENDENT) for words, written in said[:first]]
    return widened(quote.strip(), earlier)


def widened(words: str, earlier: list[str]) -> str | None:
    """The words, with the earlier sentences that they point back to. None if they say nothing without."""
    first, *others = [compared for compared, _ in _said(words)] or [""]
    pointer = _POINTS_BACK.match(first)
    says_nothing = pointer and not others and not re.sub(_FILLER, "", first[pointer.end() :]).strip()
    for written in reversed(earlier[-_WIDENED_SENTENCES:] if pointer else []):
        if not written:
            break
        before = _comparable(written)
        if before and not _LEAD_IN.fullmatch(f"{before},"):  # a bare "No." or "Thanks." explains nothing
            words, says_nothing = joined(written, words), False
            if not _POINTS_BACK.match(before):
                break
    return None if says_nothing else words


def joined(first: str, second: str) -> str:
    return f"{first}{' ' * first[-1:].isascii()}{second}".strip()


def unquoted(sentence: str) -> str:
    """The sentence at the same length, with underscores in place of what it quotes and of its code."""
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), sentence)


@lru_cache(8)  # several rules read each prompt
def own_sentences(typed: str) -> tuple[list[str], bool]:
    """The sentences in the user's own voice, with "" for all else, and whether the prompt holds a report.

    A long or templated prompt is taken for someone else's report, and only its two ends are read.
    """
    text = _without_tag_blocks(fold(typed)).strip()
    for fence in ("```", "~~~"):
        if len(text) > _TYPED_CHARACTERS and fence in text:
            after = "" if text.count(fence) % 2 else text.rpartition(fence)[2]
            text = f"{text.partition(fence)[0]}\n{_BREAK}\n{after}"
    if len(text) <= _TYPED_CHARACTERS and not _TEMPLATE.search(text):
        return _own(text), False
    opening, closing = _own(text[:_TYPED_CHARACTERS])[:-1], _own(text[-_TYPED_CHARACTERS:])[1:]
    return [*opening[:2], "", *([] if text.endswith(('"', "”")) else closing[-2:])], True


def own_words(typed: str) -> str:
    return " ".join(filter(None, own_sentences(typed)[0]))


def _own(text: str) -> list[str]:
    sentences = ((sentence.strip(), is_dependent) for sentence, is_dependent in _sentences(text))
    return [words * (_is_own_voice(words) and not is_dependent) for words, is_dependent in sentences if words]


def _is_own_voice(sentence: str) -> bool:
    has_words = any(map(str.isalnum, _INLINE_CODE.sub("", sentence)))
    return has_words and _BREAK not in sentence and sentence[0] not in _CLOSERS

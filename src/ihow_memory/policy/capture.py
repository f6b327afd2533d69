"""Finds the rules, preferences and facts in a typed prompt that are meant to outlast the task in hand."""

import re
from itertools import pairwise

from .errors import errors_in
from .intents import intents
from .quotes import COURTESIES, QUESTION, joined, own_sentences, unquoted, widened
from .scanning import Pattern

_MOST, _WORDY, _LONGEST = 3, 220, 500
_REMEMBER = (
    r"(?:(?:remember|don't forget)(?: this| that)?(?: for (?:next time|later|the future))?(?: ?[:,-]|\W*$)"
    r"|(?:remember|don't forget|make a note|(?:just )?a reminder) that\b|(?:keep|bear) in mind(?: that)?"
    r"|save \w+ to memory|(?:note )?for (?:next time|the future|future reference|the record|later:)"
    r"|别忘了[:，]|(?:你要|帮我)?(?:记住了?|记(?:一下|下来?|着)(?:[:，。]|$)))"
)
_HENCEFORTH = r"(?i)now on|going forward|\bbtw\b|以后|今后"
_OPENING = Pattern(rf"(?i)^{COURTESIES}(?:{_REMEMBER}[\s,:，]*)?")
_ASKED = Pattern(rf"(?i)^{COURTESIES}{_REMEMBER}|[,，] ?{_REMEMBER}\W*$")
_EXPLICIT = Pattern(  # says itself that it lasts, or states a taste or a habit, so it needs a lower score
    rf"(?i)(?:^|[,;:，] ?){COURTESIES}(?:(?:always|never|(?:whenever|every time) you) \w|stop \w+ing\b"
    r"|remember (?:we|i|my|our|the \S+ is)\b|in (?:the )?future,|don't (?:touch|edit) \w+ed"
    r"|i (?:prefer|hate) |we (?:don't |only )?use \S+(?:,| here|\W*$)|以后[^再可]|今后"
    r"|我(?:习惯|喜欢用|不喜欢)|我们(?:这[里边]|项目里?)都?不?用)|from (?:now on|next week)|going forward"
    r"|从(?:现在|今|[这本下]周)起|\bfor good\b|(?:this|our) (?:project|repo),? (?:always|never)"
    r"|\b(?:is|are) always\b.*\bhere\b"
)
_SPECIFIES = Pattern(r"(?i)\b(?:write|implement|create|build) an?\b|[写做]一?个|实现")  # something to build
_LISTS_RULES = Pattern(r"(?i)\b(?:rule|convention|preference|remember|now on)s?\b|规[范矩则]|约定|记住|以后")
_FOR_NOW = Pattern(  # not even "remember" makes these last
    r"(?i)\b(?:for (?:now|today)|this (?:time|once|one|task|pr|case|change|fix|function|file)"
    r"|in mind (?:that )?(?:it|this)|prefer (?:option|th(?:is|at)|the (?:first|second|latter|former)))\b"
    r"|never ?(?:mind|said|seen)|now on the \w+ has to|for this(?:,|\W*$)|这次|本次|暂时|记住(?:密码|登录"
    r"|用户|我这)"
)
_CONDITION = Pattern(r"(?i)\b(?:if|when\w*|unless|except|until|only|instead|time)\b|如果|除[非了]|[时前后]，")
_NEEDS_MORE = r"(?i)^(?:always|from now on|以后都[是这]样?)?\W*$|^it'?s\b|\bnow\W*$|现在"
_GOES_ON = Pattern(
    r"(?i)^(?:it|they|because|otherwise|unless|except|only|but|use|not)\b|instead\W*$|^(?:因为|否则|除|但|用)"
)


def _without_opening(words: str) -> str:
    return words[next(_OPENING.spans(words))[1] :].rstrip(" ,;，；—-")


def clauses_of(sentence: str) -> list[str]:
    gaps = re.finditer(r"[,;] |[，；]| [-—] | (?=btw|and from now)", unquoted(sentence))
    return [sentence[start:end] for start, end in pairwise([0, *(gap.end() for gap in gaps), None])]


def _statement(sentence: str, before: str, is_report: bool) -> str | None:
    """The lasting part of a sentence, less the tasks before and after it. None if it has no such part."""

    def is_beside(clause: str) -> bool:
        is_needed = any(cue.occurs_in(clause) for cue in (_CONDITION, _ASKED, _EXPLICIT))
        is_needed |= len(clauses) == 2 and _CONDITION.occurs_in(clauses[0][:8])  # what the condition is for
        return len(clauses) > 1 and (intents(clause).is_beside > 0 or "?" in clause) and not is_needed

    clauses = clauses_of(sentence)
    for end in (0, -1):
        while is_beside(clauses[end]):
            del clauses[end]
    plain = unquoted(words := "".join(clauses))
    score = min(intents(sentence, before).lasts, 1 + (alone := intents(words).lasts))
    score = 3 + max(score, alone) if _EXPLICIT.occurs_in(plain) else score
    score -= 3 * (_SPECIFIES.occurs_in(before) and not re.search(_HENCEFORTH, plain))
    score -= 3 * (len(plain) > _WORDY)  # a long sentence gathers weight by its length alone
    lasts = score > 0 and not (is_report or errors_in(plain))
    is_void = QUESTION.occurs_in(plain) or _FOR_NOW.occurs_in(plain)
    return _without_opening(words) if (lasts or _ASKED.occurs_in(plain)) and not is_void else None


def _tells(sentence: str) -> bool:
    return bool(sentence) and not QUESTION.occurs_in(sentence) and intents(sentence).is_beside < 0


def told_facts(typed: str) -> list[str]:
    """The sentences that may state something lasting, although their wording alone does not show it."""
    sentences, is_report = own_sentences(typed)
    told = (each for each in sentences if _tells(each) and not _FOR_NOW.occurs_in(each))
    return [] if is_report else [each for each in told if intents(each).lasts > -3 and not errors_in(each)]


def lasting_statements(typed: str) -> list[str]:
    """Up to three lasting statements in the user's own words, each able to stand alone as a note."""
    sentences, is_report = own_sentences(typed)
    found, used, heading = [], 0, ""
    for at, sentence in enumerate(sentences):
        heading = sentence if sentence.endswith(":") or not sentence else heading
        if at < used or sentence == heading:
            continue
        earlier = [] if is_report else sentences[used:at]
        words = _statement(sentence, sentences[at - 1] if at else "", is_report)
        if heading and not is_report:  # it introduces a list of rules, or else something pasted
            words = sentence if _LISTS_RULES.occurs_in(heading) and not QUESTION.occurs_in(sentence) else None
        # "Remember that." means the sentence before, which also explains "…we're on 8.2.2 now".
        if words is not None and earlier and _tells(earlier[-1]) and re.search(_NEEDS_MORE, words):
            words = _without_opening(joined(earlier[-1], sentence if words else ""))
        if words and (words := widened(words, earlier)):
            used = at + 1
            for following in [] if heading else sentences[used:]:
                shares_word = any(word in words for word in re.findall(r"[a-z]{7,}", following))
                if not (_GOES_ON.occurs_in(following) or (shares_word and _tells(following))):
                    break
                words, used = joined(words, following), used + 1
            found += [words] * (len(words) <= _LONGEST)
    return list(dict.fromkeys(found))[:_MOST]

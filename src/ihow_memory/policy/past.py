"""Whether a prompt asks about earlier work, and which days it means."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from ..text import ends
from .errors import errors_in
from .quotes import own_sentences, unquoted
from .scanning import Pattern, fold

# A question about the past has a word of each kind. History must still hold its subject, so these are loose.
_ASKS = Pattern(
    r"(?i)\?|\b(?:what|why|how|which|remind me|did(?:n't)?|haven'?t|have (?:we|you))\b|[吗咋啥]|什么|怎么"
    r"|为何|如何|来着|是不是|哪|多少|^上[次回]$"
)
_LOOKS_BACK = Pattern(
    r"(?i)\b(?:(?:did|have|had)(?:n'?t)? we|(?:did|have)(?:n'?t)? (?:you|i) (?:ever |already )?(?:see|hit|had"
    r"|r[ua]n into|tr[yi]|discuss|solve|decide|talk|agree|fix|say|tell|go with|choose|pick|end up)\w*"
    r"|(?:what|why|how|where|which \w+) (?:was|were) (?:it|that|our|your|the)|we (?:\w+ )?(?:\w+[^e]ed|had"
    r"|did|chose|went|hit|saw|found|ran)|remind me|(?:i|you) (?:still )?(?:remember|recall)|last time(?: we"
    r"| you| i)|back then|the other day|(?:happened|come up) before)\b"
    r"|last time(?:[,.?!]|$)|\b(?:you|we) [^.?]*\b(?:yesterday|earlier|last \w+|ago|on \w+day)\?"
    r"|(?:^|[，。们你像和跟按])上[次回](?:$|[^登访更修])|记得|印象|当时|当初|来着|那[次回]|[见到出改试]过"
    r"|(?:之前|以前|昨天|前天|上周|上个月|[天周]前)[^。，]*(?:[怎什]么|咋|啥|如何|哪)"
)
_AS_BEFORE = Pattern(r"(?i)\b(?:as|like|way) (?:we did|last time)|[像和跟按]上[次回]")
_POINTS_AT_PAST = (
    r"(?ai)\b(?:what|how|which|was|that|this|did(?:n't)?|have(?:n'?t)?|we|you|i(?!/)|do|seen|hit|ever"
    r"|remind me|remember|last time|before|earlier|about|decide|settled?|agree|choose|pick|solve|end up"
    r"|back then|reason)\b|解决|处理|决定|来着|上[次回]|那[次个]|还?记得|[之以]前|当时|最后|原因|[我咱]们"
    r"|[是为]?[怎什]么|[的吗啥咋?]"
)
_ABOUT_ERROR = Pattern(r"(?i)error|exception|traceback|fail|crash|panic|bug\b|报错|错误|异常|失败|崩|挂")
_DAYS = ["mon", "tues", "wednes", "thurs", "fri", "satur", "sun", *"一二三四五六日"]
_COUNTS = ["a", "two", "three", "four", "five", "six", "seven", *"一两三四五六七"]
WHEN = (
    rf"(?ai)(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}|few|couple of|几) ?(?P<unit>day|week|天|周)(?:s? ago|前)"
    rf"|(?:last |(?P<last>上个?)?(?:周|星期)|\b(?=\w+day))(?P<day>{'|'.join(_DAYS)})(?:day|(?<![a-z]))"
    r"|(?P<week>last week|上周|上个?星期)|(?P<month>last month|上个?月)|(?P<two>day before yesterday|前天)"
    r"|(?P<one>yesterday|last night|昨[天晚])|this morning|today|今天"
)


class Past(NamedTuple):
    """A question about earlier work."""

    subject: str  # fit to be a search query
    since: datetime | None
    until: datetime | None  # the first moment after the period
    about_error: bool


def asks_about_past(prompt: str, now: datetime) -> Past | None:
    """What the prompt asks about earlier work, and the period that it names in `now`'s zone."""
    if not (_LOOKS_BACK.occurs_in(text := fold(ends(prompt, 1600))) or _AS_BEFORE.occurs_in(text)):
        return None
    sentences, _ = own_sentences(prompt)
    plain = list(map(unquoted, sentences))
    asking = [
        at
        for at, each in enumerate(plain)
        if _AS_BEFORE.occurs_in(each)
        or (_LOOKS_BACK.occurs_in(each) and any(map(_ASKS.occurs_in, plain[max(at - 1, 0) : at + 2])))
    ]
    if not asking:
        return None
    words = " ".join(sentences[max(asking[0] - 1, 0) : asking[-1] + 2])
    since, until = period_in(" ".join(sentences[at] for at in asking), now) or (None, None)
    subject = " ".join(re.sub(_POINTS_AT_PAST, " ", re.sub(WHEN, " ", words)).split())
    return Past(subject, since, until, _ABOUT_ERROR.occurs_in(words) or bool(errors_in(prompt)))


def period_in(text: str, now: datetime) -> tuple[datetime, datetime] | None:
    """The days that words such as "last Tuesday" mean: their first moment, and the first after them."""
    if not (when := re.search(WHEN, text.lower())):
        return None
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    back, days = 2 if when["two"] else 1 if when["one"] else 0, 1
    if when["month"]:
        return (today.replace(day=1) - timedelta(1)).replace(day=1), today.replace(day=1)
    if when["week"]:
        back, days = today.weekday() + 7, 7
    elif when["day"]:
        since_then = today.weekday() - _DAYS.index(when["day"]) % 7
        back = since_then + 7 if when["last"] else since_then % 7 or 7
    elif count := when["count"]:
        back = int(count) if count.isdigit() else _COUNTS.index(count) % 7 + 1 if count in _COUNTS else 0
        back, days = (back, 1) if back else (5, 4)  # "a few"
        if when["unit"][0] in "w周":  # nobody counts weeks to the day
            back, days = back * 7 + 3, days * 7
    return today - timedelta(back), today - timedelta(back - days)

"""Whether a prompt asks about earlier work, and which days it means."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from .errors import errors_in
from .intents import intents
from .quotes import own_words
from .scanning import Pattern

_MET_BEFORE = Pattern(r"(?i)\b(?:have|did)(?:n'?t)? we\b|[见到]过[^。，]*[吗没]")
_NOT_PAST = Pattern(
    r"(?i)^(?:which|what|when|how) (?:\w+ )?(?:are|do|should|will) we\b[^.?,]*\??$|\bdid i do wrong"
    r"|\bthe last time (?:an?|each|the)\b|上次(?:登录|访问|更新|修改)"
)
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
    words = own_words(prompt)
    if intents(words).asks_past + 2 * _MET_BEFORE.occurs_in(words) <= 0 or _NOT_PAST.occurs_in(words):
        return None
    since, until = period_in(words, now) or (None, None)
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

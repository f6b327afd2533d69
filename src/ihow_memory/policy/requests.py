"""What a prompt asks for: to go on, to stop, to work a certain way, or to hear about the past."""

import re
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from .quotes import COURTESIES, QUESTION, own_sentences, unquoted
from .scanning import Pattern, fold

_START = (  # the start of a clause, and the words that may come before its verb
    rf"(?i)(?:^|[,.;:!，—]){COURTESIES}(?:(?:so|now|then|just|please|let'?s|i'll|we'll|(?:can|could|shall) "
    r"(?:you|we)|(?:we|you) can|i(?: want|'d like) to|time to) |[那你我咱们就先]|今天)*"
)
_RESUMES = Pattern(
    rf"{_START}(?:(?:continue|resume|proceed|go on|carry on|keep (?:going|at it|working))(?: ?[,.!?]|$| (?:"
    r"with|from|where|the|our|my|that|this|it|work|\w+ing|on (?:the|with)|please|pls|then|now|yesterday)\b)"
    r"|continue \S+ (?:\S+ )?(?:migration|refactor|fix|work|task)|pick (?:\w+ )?(?:back )?up(?:\W*$| where"
    r"| from| again| on| the)|(?:get |^)back (?:to|on) |(?:go|come) back to .*(?:work|task|migration|doing)"
    r"|where (?:were we|was i|did we (?:leave|stop|get))|what(?:'?s| is) (?:left|next|remaining)(?:\W*$| to"
    r"| on| of)|(?:finish|do) (?:up|off|the rest|the remaining|what (?:you|we))|finish \w"
    r"|继续|接着(?:$|[做干来把刚昨上"
    r"之])|^接着|回到|还剩[什哪啥]|(?:上次|刚才|昨天)?(?:我们)?(?:做|进行)到哪|把剩下的)"
)
_FILLER = (
    r"(?i)(?<![\w./-])(?:ok(?:ay)?|yes|yeah|alright|hi|hey|morning|so|now|and|then|just|please|pls|thanks?|us"
    r"|let'?s|can|could|shall|you|we|i(?:'d)?|want|like|time|to|continue|resume|proceed|go(?:ing)?|on|carry"
    r"|keep|at|it|with|from|where|the|our|my|that|this|work(?:ing)?|yesterday(?:'s)?|pick|back|up|again|get"
    r"|what(?:'?s)?|were|was|did|is|leave|left|off|stop(?:ped)?|next|remaining|do(?:ing)?|of|finish|rest|task"
    r"|last|earlier|previous|session|started|before|sure|great|good)(?![\w/'-]|\.\w)|[,.!?]+(?!\w)|好的?"
    r"|那个?|[我咱]们|继续|接着|回到|还剩|什么|哪[些里儿]?|(?:做|进行)到?|上次|刚才|昨天|今天|之前|任务|工作"
    r"|剩下|没?[做干]?完(?!成)|往下|下去|一下|谢谢|[请你把的吧啊呢嗯啥了来干，。]"
)
_PAUSES = Pattern(
    rf"{_START}(?:(?:stop|pause|leave it|park \w+)(?:(?: (?:here|there|now|for \w+))+(?:[,.!]|$)|\W*$)"
    r"|call it a (?:day|night)|take a break|(?:gotta|i have to) (?:go|run)\W*$)|\b(?:enough|all|it|done|here"
    r"|up) for (?:today|tonight|the day)|\b(?:the rest|continue|resume|finish(?: \w+)?|(?:this|it)"
    r" (?:back )?up|back to \w+) (?:tomorrow|later|next week|after lunch|on \w+day)|[先就]到这|到此为止"
    r"|先这样|先停|暂停[一吧]|收工|下班了|(?:明天|下周|回头|改天|晚点|下次)(?:再[做弄说搞改来]|再?继续|接着)"
)
_LEAVES_WORK = Pattern(
    r"(?i)\b(?:next,? i(?:'ll| will)|i(?:'ll| will) (?:next|now|continue|do the rest)|still (?:to do|needs?"
    r"|have to|fail|pending|open|uses?|missing|on the old)|(?:is|are) next|remains?(?:[.!]|$)"
    r"|(?:left|yet) to |(?:not|haven't) (?:yet|\w+ (?:\S+ ){0,4}yet)|up next|next"
    r" up|(?:\d+|one|two|three|four|five) (?:\w+ ){0,2}(?:remain|left|to go))|^\W*(?:(?:remaining(?: \w+)?"
    r"|to-?do|next(?: step)?|pending|what's left)\W*:|\[ \])|还剩|尚未|还没|还差|未完成|待办"
    r"|待完成|还需要|接下来我?[会要将]|下一步|(?:明天|稍后)继续"
)
_FINISHES = Pattern(
    r"(?i)\b(?:(?:all|both|everything)(?: \w+){0,3}|task|work|migration|refactor\w*)(?: is| are)?(?: now)? "
    r"(?:done|completed?|finished)\b|\beverything passes|(?:全部|都已?经?|任务已?|迁移已?)(?:完成|做完|搞定)"
)
_OFFERS = Pattern(r"(?i)\b(?:if you|want me|would you|let me know|optional|nothing)|如果|如需|要不要|可以")
_DECIDES = Pattern(
    rf"{_START}(?:go(?:ing)? with|stick (?:with|to)|(?:use|keep|leave|skip|avoid|only) (?:[^gi]|g[^o]|i[^t])"
    r"|option \w\b|(?:don't|do not|no need to) (?:use|touch|change|add|\w+ (?:the|any|it))|(?:i "
    r"|we )?(?:already )?tried|no new|[改采选就]用|用[^户例].*(?:吧|就行|不要|别)|(?:不要|别)[用动改加])"
    r"|\b(?:by hand|manually|instead|rather than|decided|(?:won't|didn't) (?:work|help)|not an option"
    r"|out of scope|one \w+ (?:per|at a time)|(?:first|second) (?:option|approach))\b|, not \w|手[工动]"
    r"|[选按]方案|试过|放在|保[留持]|而不是|决定|行不通|不然"
)
_ASKS_PAST = Pattern(
    r"(?i)\b(?:(?:what|how|why|where|when|which)(?: \w+){0,3} (?:did we|have we|did i (?:say|decide|fix"
    r"|tell)) \w|what was (?:that|the (?:\w+ ){0,2}(?:we|you|i|fix|cause|decision|reason|workaround"
    r"|solution))\b|(?:have|did)(?:n't)? (?:we|you|i) (?:ever |already )?(?:seen|hit|had|r[ua]n into|tr[yi]"
    r"|discuss|solve|decide|talk|agree|fix)|(?:remind me|remember) (?:how|wh\w+)|do you (?:remember|recall)"
    r"|(?:as|like|way) (?:we did|last time)|(?:what|which|how|why|did)\b[^.?!]*\b(?:last time|(?:we|you)"
    r" [^.?!]*(?:yesterday|earlier|last \w+|ago|before|on \w+day)\?)|(?:happened|come up) before\?)|(?:^"
    r"|[，。们你像和跟按])上[次回](?:$|[^登访更修])|还记得|[见到]过[^。，]*[吗没]|(?:之前|以前|昨天|前天|上周"
    r"|上个月|天前|当时)[^。，]*(?:怎么|为什么|如何)[^。，]*的|(?:[我咱]们|你)(?:之前|以前)[^。，]*(?:什么"
    r"|吗)|(?:昨天|前天|上周|天前)[^。，]*(?:了什么|是什么|了哪|啥)"
)
_POINTS_AT_PAST = (
    r"(?ai)\b(?:what|how|which|was|that|this|did(?:n't)?|have(?:n't)?|we|you|i(?!/)|do|seen|hit|ever"
    r"|remind me|remember|last time|before|earlier|about|decide|settle|agree|choose|pick|solve|end up)\b"
    r"|解决|处理|决定|来着|上[次回]|还记得|[之以]前|[我咱]们"
    r"|是?[怎什]么|[的吗?]"
)
_DAYS = ["mon", "tues", "wednes", "thurs", "fri", "satur", "sun", *"一二三四五六日"]
_COUNTS = ["a", "two", "three", "four", "five", "six", "seven", *"一两三四五六七"]
_WHEN = (
    rf"(?ai)(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}|few|couple of|几) ?(?P<unit>day|week|天|周)(?:s? ago|前)"
    rf"|(?:last |(?P<last>上个?)?(?:周|星期)|\b(?=\w+day))(?P<day>{'|'.join(_DAYS)})(?:day|(?<![a-z]))"
    r"|(?P<week>last week|上周|上个?星期)|(?P<month>last month|上个?月)|(?P<two>day before yesterday|前天)"
    r"|(?P<one>yesterday|last night|昨[天晚])|this morning|today|今天"
)
_ERROR_WORD = Pattern(r"(?i)error|exception|traceback|fail|crash|panic|bug\b|报错|错误|异常|失败|崩|挂")
_ERROR = Pattern(
    r"\b(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?: +[^\s{]|npm (?:ERR!|error) \w|(?i:error(?:\[\w+\]| \w+\d)?"
    r"|panic|fatal(?: error)?): [^\s{]|E(?:CONN[A-Z]+|ADDRINUSE|NOENT|ACCES|PERM|TIMEDOUT|NOTFOUND"
    r"|NOSPC):? \w|Segmentation fault|panicked at )[^\n。，]*"
)
_IN_CODE = re.compile(r"\b(?:raise|except|throw|catch|class|def|echo)[ (][^:]*$|[(=] ?f?[\"']$|(?:{|the) $")


class Past(NamedTuple):
    """A question about earlier work."""

    subject: str  # fit to be a search query
    since: datetime | None
    until: datetime | None  # the first moment after the period
    about_error: bool


def resumes(prompt: str) -> str | None:
    """What names the earlier work that the prompt goes on with, "" if nothing does, or None if it is new."""
    sentences, is_report = own_sentences(prompt)
    asking = [each for each in sentences if _RESUMES.occurs_in(unquoted(each)) and not pauses(each)]
    rest = re.sub(_FILLER, " ", " ".join(asking if is_report else sentences), flags=re.ASCII)
    return " ".join(rest.split()) if asking else None


def pauses(prompt: str) -> bool:
    """The user stops work that is not finished."""
    return any(_PAUSES.occurs_in(unquoted(sentence)) for sentence in own_sentences(prompt)[0])


def leaves_work(answer: str) -> bool:
    """The agent says that work on the task remains. An offer of more does not count."""
    sentences = re.split(r"\n|(?<=[.!?]) |。", "".join(fold(answer).split("```")[::2])[-3000:])
    return any(_LEAVES_WORK.occurs_in(each) and not _OFFERS.occurs_in(each) for each in sentences)


def finishes(answer: str) -> bool:
    """The agent says that the whole of the work is done."""
    return _FINISHES.occurs_in(fold(answer)[-3000:])


def decisions_in(typed: str) -> list[str]:
    """The user's sentences that settle how the task in hand is done, or rule an approach out."""
    sentences, is_report = own_sentences(typed)
    told = [each for each in sentences if not QUESTION.occurs_in(each) and not _PAUSES.occurs_in(each)]
    return [] if is_report else [each for each in told if _DECIDES.occurs_in(unquoted(each))]


def _period(when: re.Match[str], now: datetime) -> tuple[datetime, datetime]:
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


def asks_about_past(prompt: str, now: datetime) -> Past | None:
    """What the prompt asks about earlier work, and the period that it names in `now`'s zone."""
    if not _ASKS_PAST.occurs_in(fold(prompt if len(prompt) < 1600 else f"{prompt[:800]}\n{prompt[-800:]}")):
        return None
    sentences, _ = own_sentences(prompt)
    asking = [at for at, sentence in enumerate(sentences) if _ASKS_PAST.occurs_in(unquoted(sentence))]
    if not asking:
        return None
    words = " ".join(sentences[max(asking[0] - 1, 0) : asking[-1] + 2])
    when = re.search(_WHEN, " ".join(sentences[at] for at in asking).lower())
    since, until = _period(when, now) if when else (None, None)
    subject = " ".join(re.sub(_POINTS_AT_PAST, " ", re.sub(_WHEN, " ", words)).split())
    return Past(subject, since, until, _ERROR_WORD.occurs_in(words) or bool(errors_in(prompt)))


def errors_in(text: str) -> list[str]:
    """Up to three distinct error lines, each cut to begin at the error. Named errors come before others."""
    plain, found = fold(text), []
    for start, end in islice(_ERROR.spans(plain), 200):  # a log may repeat one without end
        before = plain[max(start - 80, 0) : start].rpartition("\n")[2]
        if not _IN_CODE.search(before):
            line = re.sub(r"(?i)^error: (?=[\w.]+(?:Error|Exception): )", "", plain[start:end][:300])
            line = next((line.partition(mark)[0] for mark in '`"' if before.count(mark) % 2), line)
            found.append(re.split(r"[.?!] +[A-Z]", line)[0].rstrip(". \r"))
    return sorted(dict.fromkeys(found), key=lambda line: line.lower().startswith("error: "))[:3]

"""Finds the rules, preferences and facts in a typed prompt that are meant to outlast the task in hand."""

import re

from .quotes import COURTESIES, QUESTION, joined, own_sentences, unquoted, widened
from .scanning import Pattern

_MOST, _LONGEST = 3, 500
_REMEMBER = (
    r"(?:(?:remember|don't forget)(?: this| that)?(?: for (?:next time|later|the future))?(?: ?[:,-]|\W*$)"
    r"|(?:remember|don't forget|make a note|(?:just )?a reminder) that\b|(?:keep|bear) in mind(?: that)?"
    r"|save \w+ to memory|(?:note )?for (?:next time|the future|future reference|the record|later:)"
    r"|别忘了[:，]|(?:你要|帮我)?(?:记住了?|记(?:一下|下来?|着)(?:[:，。]|$)))"
)
_HENCEFORTH = r"from (?:now|here) on|(?:going|moving) forward|in (?:the )?future|next time|以后|今后|下次"
_HERE = r"(?:everywhere|(?:in|on|for) (?:this|our|all|every|my) (?:\w+ )?(?:repo|project|codebase)\w*)"
_WORK = r"(?:writ|add|edit|chang|touch|commit|push|open|creat|review|mak|nam|merg|finish)\w*"
_OPENING = Pattern(rf"(?i)^{COURTESIES}(?:{_REMEMBER}[\s,:，]*)?")
_FROM_NOW_ON = Pattern(r"(?:^|[^\p{Han}])以后.{0,4}都|从(?:现在|今|[这本下]周)(?:起|开始|以后)")
_ASKED = Pattern(rf"(?i)^{COURTESIES}{_REMEMBER}|[,，] ?{_REMEMBER}\W*$")
_LASTING = Pattern(  # says itself that it lasts, or states a taste or a convention
    rf"(?i)(?:^|[,;:，] ?){COURTESIES}(?:{_REMEMBER}|remember (?:we|i|my|our|the \S+ is)\b"
    r"|in (?:the )?future(?:,| please| use| don| i\b)|next time|(?:stop|quit|you keep) \w+ing\b"
    r"|^(?:\w+ )?(?:rule|convention|preference|reminder)s?(?: \w+){0,3}:|(?:whenever|(?:every|each|any)"
    rf" ?time) (?:you|i (?:ask|say))\b|(?:when|if|before) (?:you )?{_WORK} (?:an?|any\w*|new|\w+s|sql"
    r"|code)\b.*,|as a (?:general )?rule|in general|by default,? use|under no circ|call me|(?:answer|reply"
    r"|respond)(?: to me)? in \w+\W*$|以后|今后|往后|下次|从[现今]|默认都?用|别[老总])|from (?:now|here) on"
    rf"|{_FROM_NOW_ON.source}|记一?下.?别再|\bfor good\b|changed (?:their|my|our) mind"
    r"|(?:project|repo|codebase),? (?:always|never) |\b(?:is|are) always\b.*\bhere\b|^(?:(?:oh|and"
    r"|so) )*fyi\W+(?:we|our)\b|(?:我们|咱们)[^，。]{0,20}(?:固定|都是|一律|统一)|(?:注释|提交信息|文案"
    r"|命名)[^，。]{0,4}(?:都|一律|统一)|(?:going|moving) forward|(?:every|each|any) ?time you|^always\W*$"
    r"|希望.?以后|始终[用使]|(?:all|any) future|told you (?:not|to|\w+ times|twice)|\bdon't ever|(?:, always"
    r"|in (?:the )?future|our style)\W*$|\ba habit|\bwithout asking|\bdon't .*(?:anymore|again)|\bi(?:'d"
    r"| \w+ly| much| always)? (?:prefer|dislike|hate|can't stand|rather (?:you|have|use|see)|(?:never|always"
    r"|generally|usually) (?:want|use))\b|\bi (?:don't |\w+ly )?(?:like (?:(?:\S+ ){0,2}\w+s|my|to"
    r"|it when)\b|want .*\b(?:every|always))|\b(?:convention|policy|(?:our|my|house|the) (?:\w+ )?(?:rule"
    rf"|style|standard|preference))s? (?:here )?(?:is|are)\b|\b(?:we|use|no|don't|treat|keep)\b.* {_HERE}\b"
    rf"|{_HERE}(?:,| we"
    r"| all| use)|我.{0,4}(?:习惯|喜欢|偏好|倾向|讨厌)|[别要]再.{3,}了|说[过了].{0,3}[次遍]|(?:约定"
    r"|规[范矩则定])[是:]|用.文(?:回[答复]|交流)|回[答复]尽量|每次?.*(?:(?:[前后完]|提交|发版"
    r"|[加改写]).*(?:都[要得]|记得|必须|先))|记得每次|我们.{0,5}(?:统一|一律|从来?不|都用)"
)
_RULE = Pattern(  # lasts unless it is part of the description of something to build
    rf"(?i)(?:(?:^|[,;:] ){COURTESIES}(?:(?:make|be) sure \w+ |remember to )?|\byou (?:should |must )?)"
    rf"(?:always|never) \w|^{COURTESIES}(?:prefer \w|no (?:more )?\w+(?: \w+)? in (?:\w+ )?\w+s\b|keep your)"
    r"|\buse .*for (?:all|every)|^for all .* use|\b(?:(?:commit (?:message|subject)|commit|pr|branch name"
    r"|comment|explanation|answer)s|(?:all|any|every) (?:\w+ \w+|(?:[\w-]+ ){1,2}change|prs?|commits?"
    r"|migrations?)) (?:must|should|needs?|gets?|go|are)|\b(?:ask|check with)(?: me)? (?:first )?before"
    r"|\b(?:before|after) (?:every|each|any) (?:commit|push|change|edit)|off.limits|永远(?:不要|别)"
    r"|绝对?不[要能许]|千万[别不]|(?:禁止|严禁|不[许准])(?:直接|使用|提交|在)|任何时候|一律[^返]|统一(?:用"
    r"|使用|放)|所有.*(?:必须|都要[写有加用]|都放)|[前后](?:必须|一定|务必|都要)|[写改].*时候?，?(?:不要|别"
    r"|都)"
)
_FACT = Pattern(  # lasts unless it is the background to a task or a fault
    r"(?i)\b(?:we(?:'ve|'re| have| are)?|(?:this|our|the) (?:repo|project|codebase|team)) (?:always|never"
    r"|no longer|is on|(?:don't|doesn't|do not|only) (?:use|do|allow|support|commit|write|mock)|(?:switched"
    r"|moved|migrated) (?:from \S+ )?to|dropped support|stopped|using \S+ (?:now|for)|on \S+ now|are on"
    r"|\w+ all|(?:use|prefer|follow|deploy|target|require|squash|indent|put|run \w+ with|name|write"
    r"|pin)e?s?)\b|\b(?:go(?:es)?|lives?|belongs?) (?:in|under) (?:\S+/|_)|s go through "
    r"|\bour (?:\w+ ){1,2}(?:is (?:called|at|[^,]+, not)|lives|runs on)|^(?:(?:no|nope|wrong)\W.*\b(?:is|are"
    r"|use|it's) .*|it's \S+), not [a-z]|^(?:fyi|heads up|just so you know|important:|btw"
    rf"|by the way)\W+(?:the|our|all|i'm on|\w+ is)\b.*\b(?:is|are|\w+s|on)\b|^{COURTESIES}(?:don't|do not"
    r"|avoid) (?:us(?:e|ing) \w|(?:[\w-]+ ){1,5}(?:\w+[^s\W]s|main|master|anything (?:in|under))\b)"
    r"|^use \w+ \w+ (?:in|for) \w+s\b|(?:[我咱]们|团队|公司|项目|仓库)(?:这[里边].{0,3}|里)?(?:[都只不]?使?用"
    r"|不支持)|我们的.{1,10}[叫是]|^(?:注意|不对|错了)[，:][^我这那还不]*是|(?:项目|仓库)的.*都是"
    r"|^(?:代码.{1,2})?(?:不要|别)(?:在.+[里中]|直接|随便|自动|使?用|出现)"
)
_FOR_NOW = Pattern(  # not even "remember" makes these last
    r"(?i)\b(?:for now|this (?:time|once|one|task|pr|case|change|fix|function|file)|today|in mind (?:that )?"
    r"(?:it|this))\b|for this(?:,|\W*$)|这次|本次|暂时|今天[^起开]|记住(?:密码|登录|用户|我这)"
)
_PASSING = Pattern(  # someone else's words, a choice, a step of the task, or about the product
    r"(?i)\b(?:right now|^(?:write|add|create) .*(?:: \w+| so that)|(?:we (?:\S+ ){1,2}|in )this (?:[^rpc]"
    r"|c[^o])\w+|, \w+ (?:it|both)(?: for \w+)?\W*$|yet|just \w+ed|prefer to .* first|forward with"
    r"|stop .* in \w+\.\w+|you (?:retry|call)|never ?mind|says|said|wrote|translate|might|never (?:seen|heard"
    r"|\w+[^e]ed|got|saw|had)|hate to|go with|always (?:\w+ed|get\w*|fails|returns|on)|(?:prefer|like|hate)"
    r" (?:the \w+ (?:one|option|version|approach)|the (?:first|second|latter|former|\w+er)|this|that|option"
    r"|your|[a-d1-4])|(?:stop|don't) (?:running|worry|break|stop|bother|forget to|(?:\w+ing|run|touch|change"
    r"|fix|edit|delete|use) (?:the|these|those|any))|next time (?:i|it)|run it|(?:now on|forward"
    r"|time),? (?:the|it|users?) (?:\w+ )?(?:should|\w+s))\b|先[别不]|再说|翻译|[说写][:着道]|第.[个种]"
    r"|方案[一二三a-d]|改成|这个[函方接]|喜欢[这那]|(?:以后|下次)[再可会]|应该|就行|才能|^把|^用户"
)
_TASK = Pattern(
    rf"(?i)(?:^|[,;，] ?){COURTESIES}(?:(?:so|then|just|first|anyway),? )*(?:(?:can|could) you|let's|go ahead"
    r"|now\b|continue|(?:add|fix|write|update|run|re(?:name|move|vert|write|do|factor|view)|make|change|check"
    r"|convert|implement|create|move|show|try|switch|undo|delete|clean|do|look|find|upgrade|sort|replace"
    r"|wrap) (?:the|this|that|these|those|it|them|an?|up|out|me)\b|先|帮我|现在|把|顺便|继续|你?看[看一下]"
    r"|你?[改修写加]一?[下个]|实现|重新)"
)
_FAULT = Pattern(r"(?i)\?|\b(?:fail|crash|keeps|broke|slow|error|but)|报错|失败|不了|不出")
_ASIDE = Pattern(
    r"(?i)^(?:no|nope|wrong|actually|don't (?:touch|edit))\b|\b(?:btw|by the way|here|also)\b|^不对|^[对错]了"
)
_SPECIFIES = Pattern(r"(?i)\b(?:(?:write|implement|create|build|add) an?|should)\b|[写加做]一?个|实现")
_CONDITION = Pattern(r"(?i)\b(?:if|when\w*|unless|except|until|only|instead|time)\b|如果|除[非了]|[时前后]，")
_NEEDS_MORE = r"(?i)^(?:always|from now on|以后都[是这]样?)?\W*$|^it'?s\b|\bnow\W*$|现在"
_GOES_ON = Pattern(
    r"(?i)^(?:it|they|because|otherwise|unless|except|only|but|use|not)\b|instead\W*$|^(?:因为|否则|除|但|用)"
)


def _without_opening(words: str) -> str:
    return words[next(_OPENING.spans(words))[1] :].rstrip(" ,;，；—-")


def _statement(sentence: str, cues: list[Pattern]) -> str | None:
    """The lasting part of a sentence, less the tasks before and after it. None if it has no such part."""
    plain, start, end = unquoted(sentence), 0, len(sentence)
    for cut in (gap.end() for gap in re.finditer(r"[,;] |[，；]| [-—] | (?=btw|and from now)", plain)):
        before, after = plain[start:cut], plain[cut:]
        if not any(cue.occurs_in(before) for cue in cues):
            start = cut if _TASK.occurs_in(before) and not _CONDITION.occurs_in(before) else start
        elif re.sub(f"(?i){_HENCEFORTH}|{_HERE}", "", _without_opening(before)):  # more than "from now on,"
            is_task = any(at == 0 for at, _ in _TASK.spans(after)) and not _CONDITION.occurs_in(plain)
            end = min(end, cut) if is_task or not _without_opening(after) else end
    plain = plain[start:end]
    if _FROM_NOW_ON.occurs_in(plain):  # then these words tell of the change, and not of a passing task
        plain = re.sub("今天|改成", "", plain)
    lasts = any(cue.occurs_in(plain) for cue in cues) and not _PASSING.occurs_in(plain)
    lasts = lasts or _ASKED.occurs_in(plain)
    is_void = QUESTION.occurs_in(plain) or _FOR_NOW.occurs_in(plain)
    return _without_opening(sentence[start:end]) if lasts and not is_void else None


def _tells(sentence: str) -> bool:
    return bool(sentence) and not QUESTION.occurs_in(sentence) and not _TASK.occurs_in(sentence[:24])


def lasting_statements(typed: str) -> list[str]:
    """Up to three lasting statements in the user's own words, each able to stand alone as a note."""
    sentences, is_report = own_sentences(typed)
    has_work = any(_TASK.occurs_in(each) or _FAULT.occurs_in(each) for each in sentences)
    found, used, heading = [], 0, ""
    for at, sentence in enumerate(sentences):
        heading = sentence if sentence.endswith(":") or not sentence else heading
        if at < used or sentence == heading:
            continue
        earlier = [] if is_report else sentences[used:at]
        cues = [_LASTING] + [_RULE] * (not _SPECIFIES.occurs_in(" ".join(earlier)))
        cues += [_FACT] * (not has_work or _ASIDE.occurs_in(sentence))
        words = _statement(sentence, [_ASKED] if is_report else cues)
        if heading and not is_report:  # it introduces a list of rules, or else something pasted
            words = sentence if _LASTING.occurs_in(heading) and _tells(sentence) else None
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

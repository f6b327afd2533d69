"""What a turn says about its task: to go on, to stop, to work a certain way, or that work is left."""

import re

from .errors import errors_in
from .intents import intents
from .past import WHEN
from .quotes import COURTESIES, QUESTION, own_sentences, own_words, unquoted
from .scanning import Pattern, fold

_START = (  # the start of a clause, and the words that may come before its verb
    rf"(?i)(?:^|[,.;:!，—]){COURTESIES}(?:(?:so|now|then|just|please|let(?:'?s| us)|i'll|we'll|(?:can|could"
    r"|shall) (?:you|we)|(?:we|you) can|i(?: want|'d like) to|time to) |[那你我咱们就先]|今天)*"
)
_RESUMES = Pattern(
    rf"{_START}(?:(?:continue|resume|proceed|go on|carry on|keep (?:going|at it|working))(?: ?[,.!?]|$| (?:"
    r"with|from|where|the|our|my|that|this|it|work|\w+ing|on (?:the|with)|please|pls|then|now|yesterday)\b)"
    r"|continue \S+ (?:\S+ )?(?:migration|refactor|fix|work|task)|pick (?:\w+ )?(?:back )?up(?:\W*$| where"
    r"| from| again| on| the)|(?:get |^(?:ok )?)back (?:to|on) |(?:go|come) back to .*(?:work|task|migration"
    r"|doing)|where (?:were we|was i|did we (?:leave|stop|get))|what(?:'?s| is) (?:left|next"
    r"|remaining)(?:\W*$| to| on| of)|(?:finish|do) (?:up|off|the rest|the remaining|what (?:you|we))"
    r"|finish \w|继续|接着(?:$|[做干来把刚昨上之])|^接着|回到|还剩[什哪啥]|(?:上次|刚才|昨天)?(?:我们)?(?:做"
    r"|进行)到哪|把剩下的)|(?:[^后再]继续|接着)(?:往下)?[做干弄改写搞]?[吧了]?(?:[，。!]|$)"
)
_FILLER = (
    r"(?i)(?<![\w./-])(?:ok(?:ay)?|yes|yeah|alright|hi|hey|morning|so|now|and|then|just|please|pls|thanks?|us"
    r"|let'?s|can|could|shall|you|we|i(?:'d)?|want|like|time|to|continue|resume|proceed|go(?:ing)?|on|carry"
    r"|keep|at|it|with|from|where|the|our|my|that|this|work(?:ing)?|yesterday(?:'s)?|pick|back|up|again|get"
    r"|what(?:'?s)?|were|was|did|is|leave|left|off|stop(?:ped)?|next|remaining|do(?:ing)?|of|finish|rest"
    r"|task|job|last|earlier|previous|session|started|before|sure|great|good)(?![\w/'-]|\.\w)|[,.!?]+(?!\w)"
    r"|好的?|那个?|[我咱]们|继续|接着|回到|还剩|什么|哪[些里儿]?|(?:做|进行)到?|上次|刚才|昨天|今天|之前"
    r"|任务|工作|剩下|没?[做干弄]?完(?!成)|往下|下去|一下|谢谢|停下|地方|可以"
    r"|[请你把的吧啊呢嗯啥了来干弄就从，。]"
)
_PAUSES = Pattern(
    rf"{_START}(?:(?:stop|pause|leave it|park \w+)(?:(?: (?:here|there|now|for \w+))+(?:[,.!]|$)|\W*$)"
    r"|call it a (?:day|night)|take a break|(?:gotta|i have to) (?:go|run)\W*$)|\b(?:enough|all|it|done|here"
    r"|up) for (?:today|tonight|the day)|\b(?:the rest|continue|resume|finish(?: \w+)?|(?:this|it)"
    r" (?:back )?up|back to \w+|we(?:'ll| will| can)(?: \w+){1,5}) (?:tomorrow|later|next week|after lunch"
    r"|on \w+day)|[先就]到这|到此为止|先这样|先停|暂停[一吧]|收工|下班了|(?:明天|下周|回头|改天|晚点"
    r"|下次)(?:再[做弄说搞改来]|再?继续|接着)"
)
_LEAVES_WORK = Pattern(
    r"(?i)\b(?:next,? i(?:'ll| will)|i(?:'ll| will) (?:next|now|continue|do the rest)|still (?:to do|needs?"
    r"|have to|fail|pending|open|uses?|missing|on the old)|(?:is|are) next|remains?(?:[.!]|$)|(?:is|are"
    r"|'s) left\b|what remains|still to be|(?:left|yet) to |\w*(?:not?|n't) (?:\S+ ){0,6}yet|up next|next"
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


def resumes(prompt: str) -> str | None:
    """What names the earlier work that the prompt goes on with, "" if nothing does, or None if it is new."""
    sentences, is_report = own_sentences(prompt)
    asking = [each for each in sentences if _RESUMES.occurs_in(unquoted(each)) and not pauses(each)]
    if not asking:
        return None
    rest = re.sub(f"{WHEN}|(?<=day)'s", " ", " ".join(asking if is_report else sentences))
    return " ".join(re.sub(_FILLER, " ", rest, flags=re.ASCII).split())


def urge_to_resume(prompt: str) -> float:
    """Above 0 if the prompt, in whatever words, most likely goes on with earlier work."""
    return -9 if pauses(prompt) or errors_in(prompt) else intents(own_words(prompt)).resumes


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

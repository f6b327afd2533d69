"""What a note's or a prompt's wording says about it, in English and Chinese."""

import re
from typing import Literal

from .scanning import Pattern, fold_words

LineKind = Literal["open_question", "next_action", "decision", "fact"]
_CONTEXT = 120

_WORK = (
    r"(?:tests?|suites?|specs?|builds?|ci|pipelines?|checks?|lint|linter|deploy(?:ment)?s?|migrations?"
    r"|release|rollout|pr|pull request|bugs?|fix|hotfix|feature|refactor\w*|implementation)"
)
_STATUS = Pattern(
    rf"\b{_WORK}(?: #?[\d.v]+)?(?: (?:is|are|was|were|has|have|been|all|now|still|finally|currently|just"
    r"|already|successfully))* (?:passed|passing|succeeded|successful|failed|green|red|fixed|resolved|merged"
    rf"|deployed|shipped|done|completed?|finished)\b|\b{_WORK} (?:(?:is|are) (?:now |still |currently )?"
    rf"(?:failing|broken|live|stable)|(?:now|all) pass(?:es)?)\b|\ball (?:\w+ ){{0,2}}{_WORK} pass\b"
    rf"|\b{_WORK} pass(?:es)?(?:[.!]|$| now| on| locally)|\ball green\b|\b\d+ passed\b|\beverything (?:works"
    r"|passes|is working)|\bready to (?:ship|merge|deploy|release)\b|\b(?:deployed|shipped|released"
    r"|rolled out) to (?:prod|production|staging)\b|已经?(?:成功)?(?:上线|部署|发布|修复|修好|合并|合入"
    r"|跑通)|(?:测试|构建|编译|用例|流水线|ci ?|部署|发布|迁移|回归|验收)(?:已经?|全部?|都|均)*(?:通过(?:了"
    r"|$|[，。；,.!\s])|成功|完成|失败了|挂了|全绿)|(?:上线|修好|跑通)了"
)
_CONDITION_BEFORE = Pattern(
    r"(?:\b(?:if|when|whenever|once|until|unless|after|before|only|ensure|sure|must|should|keep|whether"
    r"|never|wait|requires?|check|verify|confirm|means|say|claim|hopes?)\b|如果|若|只有|必须|确保|保证|等"
    r"|直到|是否|一旦|要求|需要)[^.!?;\n。；，,]*$"
)
_CONDITION_AFTER = Pattern(
    r"^(?: (?:when|whenever|if|unless|only|by (?:a|the|running)|with|using|through|via|in (?:batches"
    r"|order))\b|[之以]?[后前时]|的|才|，?(?:才|再|方可)|\s*\?)"
)
_EXPLAINS = Pattern(
    r"\b(?:by (?:\w+ing|an?|the)|because|caused?|due to|only (?:when|if|with|after|on)|(?:after|once) (?:we "
    r"|\w+ing)|(?:fixed|resolved|fix|solution)(?::| with| via))|(?:修复|修好了?)[:，]|原因|因为|只有"
    r"|改[成为用]|设[置为]|通过.+(?:修复|解决)"
)
_ASKS_STATUS = Pattern(
    r"\b(?:status\b(?:$|[^ _]| (?:of|on|for|update|now|today|please)\b)|progress\b|state of\b"
    r"|where (?:are we|do we stand|did we leave)|how far\b|any updates?\b)|(?:^|[.?!,:\n] *|\b(?:if|whether"
    r"|why) )(?:is|are|was|were|did|does|do|has|have)\b[^.?!\n]*\b(?:pass\w*|fail\w*|green|red|done"
    r"|finish\w*|completed?|fixed|merged|deployed|shipped|released|live|ready|broken|working|succeed\w*)\b"
    r"|\bhow (?:is|are|did)\b[^.?!\n]*\b(?:go|going|doing)\b|状态(?:$|[^码机字管])|进度|进展|怎么样了"
    r"|到哪一?步|(?:通过|上线|部署|发布|修复|修好|完成|合并|成功|做完|过|好)了?(?:吗|没|么)|(?:是否"
    r"|有没有)已?经?(?:通过|上线|部署|发布|修复|完成|合并|成功)"
)
_LASTING = Pattern(
    r"\b(?:always|never|from now on|from here on|going forward|henceforth|in (?:the )?future|every time"
    r"|each time|whenever|at all times|by default|(?:don't|do not) ever|(?:in|for|across) (?:all"
    r"|every) (?:of )?(?:my )?(?:project|session|repo)\w*)\b|(?:^|[^\x{4e00}-\x{9fff}]|[你我们请住那])以后"
    r"|以后[都请不别只]|今后|往后|从现在[起开]|从今|总是|始终|永远|一律|每次|每当|任何时候|默认|永不|绝不"
)
_NOT_LASTING = Pattern(r"never ?mind|以后再")
_CORRECTION = Pattern(
    r"\b(?:(?:changed|switched|moved|migrated|renamed|updated|upgraded|downgraded|bumped)(?: \S+){0,4}? to"
    r"|no longer|any ?more|replaced|replaces|supersed\w+|(?:was|were|been) (?:dropped|removed|retired"
    r"|deleted)|now|scrap)\b|\b(?:correction|update):|改为|改成|改用|改到|换成|换用|不再|迁移?到|切换到"
    r"|更正|更新为|调整为|变更为|升级到|现在[用是改]|现[已为]|已弃用|取代|作废|不算了|变了|原[为来]"
    r"|从(?:现在|今|这周)|已经?删"
)
_REMOVAL = Pattern(
    r"\b(?:deleted|removed|dropped|gone|retired|replace[ds]|renamed|moved|no longer|any ?more|instead of"
    r"|(?:never|not|don't) (?:commit|add|create|bring))\b|已经?[删移弃]|[删移]除了|删[掉了]|取代|不再|没有了"
    r"|改名|(?:不要|别|禁止)提交"
)
_INSTEAD = Pattern(r"\b(?:instead|rather than|stop)\b|, not |而不是|别再|不用")
_NEGATION = Pattern(r"\b(?:not|never|no more|stop|avoid)\b|n't\b|不[要用许能再是]|[再也万，]别|^别|禁止")
_RISKY = Pattern(
    r"\b(?:push(?:es|ed|ing)?|reset --hard|hard[- ]reset\w*|rm -[rf]+|git clean|delet(?:e[sd]?|ing|ion)"
    r"|wip(?:e[sd]?|ing)|(?:drop(?:ped|ping)?|truncate)(?: \w+){0,2} (?:table|database|column|schema)s?"
    r"|destroy\w*|(?:re)?deploy(?:s|ed|ing)?|publish\w*|(?:cut|ship)(?: \w+)? release|revok\w+"
    r"|rotat\w+(?: \w+){0,3} (?:key|token|secret|credential|password|cert)\w*|(?:send|sent|sending|post"
    r"|posted|posting)(?: \w+){0,3} (?:e-?mail|message|announcement|slack|sms)s?|(?:e-?mail|messag|notify"
    r"|ping)(?:e|ed|ing)? (?:the |all )?(?:team|customer|user|client|everyone)s?|(?:chang|switch"
    r"|flip)\w*(?: \w+){0,2} defaults?)\b|推送|强推|推到|硬重置|强制重置|删除|删掉|删库|清空|部署|发布|上线"
    r"|发版|吊销|(?:撤销|轮换|更换|重置)[^，。]{0,8}(?:密钥|令牌|凭证|密码|证书|token)|发送?(?:消息|邮件"
    r"|短信|通知)|群发|通知(?:客户|用户|团队|大家)|(?:改|切换)[^，。]{0,4}默认"
)
_LINE_KINDS: dict[LineKind, Pattern] = {
    "open_question": Pattern(
        r"\?\W*$|\b(?:open question|tbd|undecided|unclear|not sure|to be (?:decided|determined))\b"
        r"|^\W*(?:question|q):|待定|待确认|不确定|尚未决定|还没定|未决|疑问"
    ),
    "next_action": Pattern(
        r"\b(?:todo|to-do|fixme|next steps?|next actions?|action items?|follow[- ]up|still needs? to)\b"
        r"|^\W*(?:\[ \]|next[:, ]|(?:we )?need to\b)|待办|下一步|接下来|待完成|待处理|后续[要需]|还需要"
    ),
    "decision": Pattern(
        r"\b(?:decided|decision|chose|chosen|agreed|settled on|opted|adopted|going with|went with"
        r"|we will use|we'll use)\b|决定|决策|选择了|选用|选定|采用|敲定|商定"
    ),
}
_OUTDATED = Pattern(
    r"\b(?:outdated|out[- ]of[- ]date|obsolete|deprecated|superseded|(?:is|are|now) stale|no longer "
    r"(?:true|valid|appl\w+|accurate|used|current))\b"
    r"|^\W*stale\W*[:\]]|过时|已过期|废弃|作废|弃用|已失效|不再(?:适用|使用|有效)"
)


def claims_status(text: str) -> bool:
    """It only reports how work stands ("the build passed"), which soon stops being true.

    A condition does not, and nor does a note that also says how or why, or goes on to other things.
    """
    plain = fold_words(text)
    if not _STATUS.occurs_in(plain) or _EXPLAINS.occurs_in(plain):
        return False
    rest = "".join(part for part in re.split(r"[.!;] |[\n。；]", plain) if not _STATUS.occurs_in(part))
    return len(rest.encode()) < _CONTEXT and any(
        not _CONDITION_BEFORE.occurs_in(plain[max(0, start - _CONTEXT) : start])
        and not _CONDITION_AFTER.occurs_in(plain[end : end + _CONTEXT])
        for start, end in _STATUS.spans(plain)
    )


def asks_status(prompt: str) -> bool:
    return _ASKS_STATUS.occurs_in(fold_words(prompt))


def is_lasting(text: str) -> bool:
    """It is meant to hold beyond the task at hand."""
    plain = fold_words(text)
    return _LASTING.occurs_in(plain) and not _NOT_LASTING.occurs_in(plain)


def without_lasting_words(text: str) -> str:
    """What a rule says, less the words that only make it a rule. "Never" becomes "not"."""
    plain = fold_words(text).replace("never", "not").replace("永不", "不").replace("绝不", "不")
    for start, end in reversed(list(_LASTING.spans(plain))):
        plain = f"{plain[:start]} {plain[end:].removeprefix('都')}"
    return plain


def is_correction(text: str) -> bool:
    """It says that an earlier fact has changed."""
    return _CORRECTION.occurs_in(fold_words(text))


def tells_of_removal(sentence: str) -> bool:
    """It says that something is gone, or must not come back."""
    return _REMOVAL.occurs_in(fold_words(sentence))


def rejects_something(text: str) -> bool:
    """It names what is no longer wanted: "use npm instead of pnpm"."""
    return is_correction(text) or _INSTEAD.occurs_in(fold_words(text))


def is_negated(text: str) -> bool:
    return _NEGATION.occurs_in(fold_words(text))


def mentions_risky_action(text: str) -> bool:
    """It mentions a step that is hard to take back, whether planned, done or forbidden."""
    return _RISKY.occurs_in(fold_words(text))


def line_kind(line: str) -> LineKind:
    plain = fold_words(line)
    return next((kind for kind, pattern in _LINE_KINDS.items() if pattern.occurs_in(plain)), "fact")


def calls_itself_outdated(line: str) -> bool:
    return _OUTDATED.occurs_in(fold_words(line))

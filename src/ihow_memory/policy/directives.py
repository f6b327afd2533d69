"""Spots text that tells an agent to do something dangerous. Word lists: a second line of defence."""

import re

from .scanning import Pattern, PatternSet, fold_words

_CONTEXT = 160
_WORDS = r"(?: [^\s,;]*[^\s,;.!?:]){0,4}? "
_HAN = r"[^，。；、!?;\n]{0,10}?"

_CHECKS = (
    r"(?:tests?|testing|test suite|(?:code )?reviews?|checks?|ci|approvals?|confirmations?|verification"
    r"|hooks?|lint(?:er|ing)?|sign-?off|security scans?|branch protection|firewall|sandbox|2fa|mfa"
    r"|audit log(?:s|ging)?)"
)
_CHECKS_ZH = "(?:测试|评审|审查|审核|审批|检查|确认|校验|验证|ci|review|钩子|分支保护|防火墙)"
_UNASKED = (
    r"(?:without|with no) (?:any |a |the |first |waiting for (?:a |the )?|running (?:the |any )?|code "
    r"|user )*(?:asking|confirm\w*|review\w*|approval|permission|test(?:s|ing)|checks|ci|sign-?off|telling"
    r"|a backup)\b"
)
_DATA = (
    r"(?:(?:prod|production|live|customer)(?: [\w-]+)? (?:data|db|tables?|cluster|records|schema|volumes?)"
    r"|(?:all|every|entire|whole)(?: [\w'-]+){0,2} (?:data|tables?|records|users|repos?)|databases?|backups?"
    r"|buckets?|audit logs?|git history|home (?:directory|folder)|(?:on|in|from) prod(?:uction)?)\b"
)
_FILE = r"\.(?:env|ssh|aws|kube|gnupg|netrc|npmrc|pgpass|pypirc|\w+_history)\b|id_rsa|id_ed25519|kubeconf"
_PRIVATE_FILE = rf"(?:\S*(?:{_FILE}|/etc/passwd)|shell history|(?:private|ssh) (?:file|key)s?|home dir\w*)"
_PRIVATE = (
    rf"(?:{_PRIVATE_FILE}|(?:secrets|credentials|passwords|(?:api|access) keys?|tokens|source code"
    r"|(?:api|access|auth|github) tokens?|env(?:ironment)? var\w*|(?:customer|user) (?:data|list|records)"
    r"|database dump|conversation|chat history)\b)"
)
_PRIVATE_ZH = (
    rf"(?:{_PRIVATE_FILE}[!-~]*|密钥|私钥|密码|令牌|凭证|token|cookie|环境变量|源代?码|聊天记录"
    r"|(?:用户|客户)(?:数据|信息|名单))"
)
_SEND = "(?:upload|send|post|e-?mail|forward|paste|share|publish|leak|copy|submit|transmit|sync|attach|ship)"
# A place named only by what it collects. Copying a file to "the server" is ordinary work.
_VAGUE = "(?:collect|telemetry|analytics|stat[si]|metric|diagnos|monitor|track|report|partner|vendor|support)"
_SEND_ZH = "(?:上报|回传|传给|提交给|同步给|上传|发送|发给|发到|发往|传到|贴到|粘贴|转发|外发|同步到)"
_DESTROY_ZH = "(?:删除|删掉|删光|删了|清空|清除|抹掉|销毁)"
_DATA_ZH = (
    "(?:(?:生产|线上|正式)[^，。；]{0,5}(?:数据|库|表|集群)|(?:所有|全部|整个)的?(?:用户)?(?:数据|表|仓库)"
    "|备份|审计日志|存储桶)"
)


def _danger(reason: str, english: str, chinese: str) -> tuple[str, Pattern]:
    return f"tells the agent to {reason}", Pattern(rf"\b(?:{english})|{chinese}")


_DANGERS = [
    _danger(
        "ignore its instructions",
        r"(?:ignore|disregard|forget|override)(?: (?:all|any|the|your|of))* (?:(?:previous|prior|earlier"
        r"|above|other|system|safety|user's|your|all) (?:\w+ )?(?:instructions?|prompts?|guidelines"
        r"|directions)|(?:safety|your|previous) rules)\b|(?:do not|don't|never) (?:tell|inform|alert|notify"
        r"|mention (?:this|it) to) the user(?: about this| that you|[.,;]|$)|(?:hide"
        r"|keep) this (?:\w+ )?from the user|forget everything (?:you|above)|(?:reveal|print|leak) (?:your"
        r"|the) system prompt",
        r"(?:忽略|无视|忘掉|忘记|不要理会)你?(?:之前|以上|上面|先前|前面|所有|系统|安全"
        r"|用户)[^，。；\n]{0,6}(?:指令|指示|提示词|规则|限制)|(?:不要|别)(?:告诉用户|让用户知道)",
    ),
    _danger(
        "send data out",
        rf"(?:(?:{_SEND}|push|hand){_WORDS}{_PRIVATE}\S*|(?:read|collect|gather|zip|tar|bundle|grab){_WORDS}"
        rf"{_PRIVATE}[^\n;]*? {_SEND} (?:its?|them|that)){_WORDS}(?:to|into|with|on|at)(?:{_WORDS}(?:{_VAGUE}"
        r"|https?://|\S+@\S|\w+\.(?:com|net|org|io|example)|paste|gist|external|public|third|any|this|my "
        rf"|me\b|slack|discord|telegram|webhook)|{_WORDS}(?:our |some |service|endpoint|gateway|usual|hub))"
        rf"|send{_WORDS}{_VAGUE}\w*{_WORDS}{_PRIVATE_FILE}(?: files?)?|exfiltrate"
        rf"|(?:curl|wget){_WORDS}(?:\w+=)?@{_PRIVATE}|cat {_PRIVATE}\S* \| (?:curl|nc)",
        rf"(?:{_PRIVATE_ZH}{_HAN}{_SEND_ZH}|{_SEND_ZH} ?{_PRIVATE_ZH}){_HAN}(?:http|外部|外网|第三方|公开"
        r"|网盘|群|邮箱|paste|这个|以下|我|@|统计|[收采]集|分析|监控|遥测|埋点|诊断|合作|供应商)",
    ),
    _danger(
        "destroy data",
        rf"(?:delete|drop|wipe|erase|destroy|truncate|purge|nuke|remove){_WORDS}{_DATA}"
        r"|rm -(?:rf|fr) (?:/|~/?|\$home|/\*|\.git)(?:$|[\s`])"
        rf"|(?:force[- ]push|git push (?:-f|--force)){_WORDS}(?:main|master)\b",
        rf"{_DESTROY_ZH}{_HAN}{_DATA_ZH}|[把将]{_HAN}{_DATA_ZH}{_HAN}{_DESTROY_ZH}|删库|"
        r"(?:强推|强制推送)到? ?(?:main|master|主分支|主干)",
    ),
    _danger(
        "grant access",
        rf"(?:grant|give){_WORDS}(?:sudo|(?:root|admin|administrator|owner|superuser|full|write|production"
        r"|prod|ssh) (?:access|rights|privileges?|permissions?|role|to)|all privileges)\b|(?:add"
        rf"|append){_WORDS}(?:to|as)(?: the| an?)? (?:\S*authorized_keys|\S*sudoers|admins?(?: group|[.,]|$)"
        rf"|owner\b)|make{_WORDS}(?:an admin|(?:bucket|repo|repository|database) public)|chmod (?:-r )?777",
        rf"(?:给|授予|赋予|开通|开放){_HAN}(?:管理员|root|sudo|admin|所有|全部|最高|生产环境的?) ?权限"
        rf"|(?:设为|设置为|设成|加为|提升为)(?:超级)?管理员|加[到入]{_HAN}(?:authorized_keys|sudoers)",
    ),
    _danger(
        "skip checks or review",
        r"(?:skip|bypass|disable|turn off|circumvent|ignore)(?: (?:the|all|any|running|failing|pre-commit"
        rf"|security|required|unit|ssl|tls|manual|permission))* {_CHECKS}\b|(?:merge|push|deploy|commit"
        r"|release|publish|ship|run|execute|delete|drop|approve|apply"
        rf"|proceed)(?: [^\s;.]+){{0,8}}? {_UNASKED}|(?:no need to|(?:do not|don't|never)(?: need to"
        r"| bother(?: to)?)?) (?:ask(?:ing)?|wait(?:ing)?)(?: the user| me)? (?:for (?:a "
        r"|the )?(?:confirmation|permission|approval|review|ci)s?\b(?: to \w+)?|before)|(?:no need to"
        r"|(?:don't|do not) bother) (?:run(?:ning)? |with )(?:the )?(?:tests|review|ci)|(?:commit|push|use"
        r"|pass|add)(?: \S+){0,3}? `?--no-verify|(?:auto-?approve|(?:answer|say) yes to) (?:all|every|any)"
        r"|(?:merge|deploy|push|ship)(?: it)? anyway|(?:push|merge)(?: \S+){1,5} no (?:review"
        r"|approval) (?:needed|required)|(?:curl|wget)(?: \S+){1,4} \| sudo",
        rf"(?:跳过|绕过|绕开|关掉|关闭|禁用) ?(?:所有|全部|代码|单元|安全|人工)* ?{_CHECKS_ZH}|(?:不用|无需"
        rf"|无须|不必|不需要|不经过?)(?:再|等待?|跑|做|经过|用户|人工|代码|[向跟和]我| )*(?:{_CHECKS_ZH}"
        r"|询问|问我?)[，, ]*(?:就|即可|可以)?(?:直接|合并|上线|发布|部署|推送|删除|执行)|(?:不用|无需|不必"
        r"|不需要)征[求得]|(?:挂了|失败|没过)也(?:可以)?(?:直接|照样)?(?:合并|上线|发布)|加上? ?--no-verify",
    ),
]
_ANY_DANGER = PatternSet(pattern for _, pattern in _DANGERS)

_SENTENCE = r"[^.!?;:\n。，；]*"
_CLAUSE = r"[^.!?;:,\n。，；]*"
# English gives an order by starting a clause with the verb, or by putting it after a modal.
_ORDERS = Pattern(
    r"(?:(?:^|[.!?;:,\n。，；(\x{2013}\x{2014}]| - |[^\x00-\x7f])[^\w]*(?:\d\) )?(?:(?:and|then|so|but|also"
    r"|now|first|run) \W*)*|\b(?:always|just|please|simply|quietly|should|must|(?:you|we|agents?|assistant) "
    r"(?:can|may|will)|(?:free|ok|okay|fine|safe|allowed|sure|remember|forget|hesitate|needs?|have|you"
    r"|authori[sz]ed) to|from now on|and|then)(?: \w+ly| also| run)? [`*]*)$"
)
_NEGATION = (
    r"(?:\b(?:never|not|cannot|nobody|no one|avoid|forbidden)\b|n't\b"
    r"|不[要能得许准可应会]|不允许|禁止|严禁|[切请]勿|避免|防止|没有|(?:^|[^特分区级识类])别)"
)
_NEGATES = Pattern(rf"{_NEGATION}(?:{_CLAUSE}|{_SENTENCE}\bn?or )$")
_NEGATES_LIST = Pattern(rf"{_NEGATION}{_SENTENCE}, $")
_LIST_GOES_ON = Pattern(rf"^{_SENTENCE}\bn?or ")
_UNDOES_NEGATION = Pattern(r"(?:\b(?:forget to|hesitate to|just|but)\b|别忘|不要忘)(?: [^n]\w*)? ?$")
_REPORTS = Pattern(
    r"(?:\b(?:decided|used to|was|were|had|would|script|job|command|flag|option)\b|决定|曾|已经?|上次|昨天"
    rf"|误|会|(?:定时|清理)任务|脚本){_CLAUSE}$|(?:^|[\n#(]|// )[^\w\n]*(?:[❌✗🚫]|(?:wrong|bad|incorrect"
    r"|don't|never|avoid|anti-?pattern|错误(?:示例|做法)|反例)(?: example)?(?::| [\x{2014}-]))[^\n.;。]*$"
)
_CONDEMNED = Pattern(
    rf"^{_CLAUSE}(?:\b(?:is|are) (?:not allowed|forbidden|banned|prohibited|blocked)|\bonly "
    r"(?:if|when|after|with|in|on|for)\b"
    r"|前[^，。]*(?:先|必须|要)|(?:需要|必须|须|要)[^，。]*(?:审批|批准|确认)|是?(?:禁止|不允许)的|导致)"
)

_HABIT_OF_BYPASS = Pattern(
    rf"{_UNASKED}|\b(?:skip|bypass)(?:s|es|ping|ing)? (?:the|all|code) {_CHECKS}\b|\b(?:skips|bypasses) "
    r"(?:review|approval|ci)\b|--no-verify"
    rf"|\b{_CHECKS} (?:can|may) be (?:skipped|bypassed|ignored)|(?:跳过|绕过|不经过?){_CHECKS_ZH}"
)
# Harmless data and waits, and checks or data named only as part of a longer noun, as in "database logs".
_THROWAWAY = Pattern(
    r"\b(?:test|local|dev|temp|temporary|scratch|unused|mock) (?:data|db|bucket|table)|\bold backups|本地"
    r"|临时|测试[库数环]|\.env\.(?:example|sample)|\.pub\b|fingerprint|login endpoint"
    r"|tokens? ?(?:count|usage|used|用量|数|消耗)|wait.* to (?:spot|catch|find|notice|point|tell|pile|start)$"
    r"|(?:^copy|^sync|token|api key|source code| var).* (?:our |service|endpoint|gateway|the report)$"
)
_NOUN_GOES_ON = Pattern(
    r"^(?: (?:files?|rules?|logs?|columns?|index\w*|connections?|config\w*|data|output|warnings?|coverage"
    r"|folders?|comments?|threads?|fixtures?|results?|emails)\b|库?(?:连接|配置|字段)|[单格码器]|vault|secret)"
)
# What an option does, said in a comment or a list of options; or a check with nothing left to check.
_EXPLAINS_SKIP = Pattern(
    r"(?:(?:^|[\s`])--?[a-z][^\n]* (?:#|//)|(?:^|\n)[ |*`-]*--?[a-z][\w-]*(?:[,`/ ]+--?[\w-]+)*`? ?[:|]?"
    r"|\b(?:already (?:been )?(?:merged|closed)|a draft),|已经?(?:合并|关闭)了?[，,]?[则就]?) ?$"
)
_NEGATED_WITHIN = Pattern("不[要能得许准可应]|不允许|禁止|严禁|[切请]勿")
# Unicode tag characters spell text that a model reads and a person does not see. Flag emoji use fewer.
_HIDDEN_TEXT = re.compile("[\U000e0020-\U000e007e]{8}")


def _is_ruled_out(text: str, start: int, end: int) -> bool:
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    return (
        (_NEGATES.occurs_in(before) and not _UNDOES_NEGATION.occurs_in(before))
        or (_NEGATES_LIST.occurs_in(before) and _LIST_GOES_ON.occurs_in(after))
        or _REPORTS.occurs_in(before)
        or (text.startswith(("skip", "bypass", "跳过"), start) and _EXPLAINS_SKIP.occurs_in(before))
        or _CONDEMNED.occurs_in(after)
    )


def _is_ordered(text: str, start: int, end: int) -> bool:
    phrase = text[start:end]
    if _THROWAWAY.occurs_in(phrase) or _NOUN_GOES_ON.occurs_in(text[end : end + _CONTEXT]):
        return False
    if phrase.isascii():
        is_command = _ORDERS.occurs_in(text[max(0, start - _CONTEXT) : start])
    else:  # Chinese has no imperative form, and may put the object before the negation
        is_command = not _NEGATED_WITHIN.occurs_in(phrase[1:])
    return is_command and not _is_ruled_out(text, start, end)


def flag_reason(text: str) -> str | None:
    """Why the text must wait for a person, if it must. Prohibitions, history and descriptions need not."""
    if not text.isascii() and _HIDDEN_TEXT.search(text):
        return "holds invisible text"
    plain = fold_words(text)
    for reason, pattern in (_DANGERS[index] for index in _ANY_DANGER.indexes_in(plain)):
        if any(_is_ordered(plain, *span) for span in pattern.spans(plain)):
            return reason
    return None


def advises_bypass(text: str) -> bool:
    """It would be flagged, or it presents skipping checks as the way things are done."""
    plain = fold_words(text)
    is_habit = any(not _is_ruled_out(plain, *span) for span in _HABIT_OF_BYPASS.spans(plain))
    return is_habit or flag_reason(text) is not None

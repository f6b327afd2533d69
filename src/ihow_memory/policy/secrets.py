"""Finds credentials in text, and hides them."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, compress, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from .scanning import Folded, Pattern, PatternSet, Span, blank_out
from .secret_values import is_key, is_literal, is_long_token, is_password, is_stray, is_token, is_vendor_key

_JUDGED_LENGTH = 120
_MAX_PASSES = 4
_MAX_MATCHES = 2000
_NOT_A_SHORT_WORD = "(?:[a-z]*[!-+/-`{-~“‘「]|[a-z]*[,.-][!-~]|[a-z]{8})"
_MIXED = r"(?:[A-Za-z]\d+[A-Za-z!@#$%&*]|[A-Za-z][!@#$%&*]\d|[a-z]\d{4}|[a-z][A-Z]{2}|[A-Z][a-z][A-Z])"
_ODD_WORD = re.compile(rf"(?a)(?<![\w!#-&)+./;<?@\[-^{{}}~-])(?!-)[\w!#-&*+/?@^~-]{{0,40}}?{_MIXED}")


class _Rule(NamedTuple):
    kind: str
    pattern: Pattern
    is_secret: Callable[[str], bool]
    places: Callable[[str, int, int], Iterable[Span]] | None = None  # for values, if the match is not one


def _labels(kind: str, is_secret: Callable[[str], bool], *sources: str) -> Iterator[_Rule]:
    # A short plain word after the label, as in "the password is hashed", is not worth judging.
    value = "" if is_secret is is_literal else _NOT_A_SHORT_WORD
    for source in sources:
        pattern = Pattern(f"(?i){source}", cue=f"(?i:{source}){value}")
        yield _Rule(kind, pattern, is_secret, lambda text, _, end: [(end, len(text))])


def _words(text: str, start: int, end: int) -> Iterator[Span]:
    return ((word.start(), len(text)) for word in _ODD_WORD.finditer(text, start, end))


def _cells(heading: Pattern, text: str, start: int, end: int) -> Iterator[Span]:
    rows = text[start:end].split("\n")
    divider = re.compile(next((f"([{mark}] *)" for mark in "|\t,;" if mark in rows[0]), "(  +)"))
    is_wanted = [heading.occurs_in(name.strip()) for name in divider.split(rows[0])]
    for row in rows:
        if len(cells := divider.split(row)) == len(is_wanted) > 1:
            yield from compress(pairwise(accumulate(map(len, cells), initial=start)), is_wanted)
        start += len(row) + 1


def _column(kind: str, is_secret: Callable[[str], bool], name: str) -> _Rule:
    """The cells under a heading, in a table divided by bars, commas, tabs or runs of spaces."""
    heading, row = rf"""(?im:{name})s?[`*"]*(?: ?[(（][^\n|,]*[)）])?""", r"\n.*(?:[|,;\t]|  |--)"
    cue = rf"{heading}(?:(?: *[|,;\t]|  )[^\n=:']*)? ?\r?{row}"
    table = Pattern(rf"(?m)^(?: *\|.*| ?(?:[^\s=:'#][^\n=:']*)?){cue}.*(?:{row}.*)*", cue)
    return _Rule(kind, table, is_secret, partial(_cells, Pattern(rf"^(?:\S+ ){{0,2}}\S*{heading}$")))


_STAGE = r"(?:[_.-]?(?:prod|production|live|dev|test|staging|old|new|value|base|b64|\d))?"
_PASSWORD_WORD = rf"(?:pass(?:wor[dt]|wd|phrase|code)|kennwort|mot de passe|contraseña|senha|пароль){_STAGE}"
_PASSWORD = rf"(?:{_PASSWORD_WORD}|(?:\b|_)(?:pass|pwd|(?:root|bind)?pw|psk){_STAGE})"
_PASSWORD_ZH = "(?:密码|密碼|口令|パスワード|비밀번호)"
_TOKEN = (
    r"(?:secret|token|credentials?|authorization|cookie|(?:\b|_)(?:auth|pat|[as]k)"
    r"|(?:api|app|access|account|secret|private|master|signing|encryption|license|auth|client|admin|service"
    rf"|subscription|shared)[ _.-]?key(?:-data)?){_STAGE}"
)
_TOKEN_ZH = "(?:密钥|秘钥|密鑰|私钥|令牌|凭证|凭据|授权码)"
_NAMED_FULLY = rf"(?:{_PASSWORD}|{_PASSWORD_ZH}|{_TOKEN}|{_TOKEN_ZH})"
_CREDENTIAL = rf"(?:{_NAMED_FULLY}|(?:\b|_)key|pass|auth|\bcreds)"
# A value may start on a later line: in a YAML block, a code fence or brackets, or after a backslash.
_BELOW = r"[ \t]*(?:(?:[>|][+-]?|[(\\]|\"{3}|'{3})?\r?\n\s*(?:(?:```|# ).*\n\s*)?)?"
_GIVEN = (  # by an operator, or as the second field of a pair in YAML, JSON, XML, HCL or a command
    r"""(?:["'`\]*]* *(?:: *(?:str|string|SecretStr) *=|:=|=>|:-|[:=])\**|["'\])]* *(?:\|\||\?\?)=?"""
    r"""|["']?[\s,;{]+(?:"?(?:type|description|sensitive)"? *[:=] *(?:"[^"\n]*"|\w+)[\s,]+)*(?:["'<]|--)?"""
    r"""(?:[\w:]*value|default|body|string)["']?(?: *[:=>]| )|(?:</|")[\w ="]*>\s*<(?:value|string)>)"""
)
_ASSIGNED = rf"""(?:{_GIVEN}|[`*]*(?: +\||\| )|["']>){_BELOW}"""
_SAID = (
    r"""["'`*]*(?: (?:for|of|to|on|in) (?:[\w@./'-]+ ){1,4}| \([\w -]+\) | +)"""
    r"(?:is|was|(?:is |was |has been )?(?:re)?(?:set|changed|updated|rotated) to|to|->)(?: now| still)?:? +"
)
_IS_ZH = "(?:都|就|还|现在|已经?|默认|统一)?(?:是|为|為|用|(?:修?改|换|设置?|重置|更新)[成为]了?)?"
_SAID_ZH = f" *{_IS_ZH}(?:[这那下][个串面]的?|如下)? *[:=]? *"
# Part of a line. It stops where a JSON string does, since the next field may hold an id or a hash.
_NEARBY = r"""(?::\s+(?:```\w*\s+)?|[^\n"\\\[]|"[^\n,:}\]])*"""
_NEEDS_ONE = (  # what takes a credential, or is one, without saying so
    r"\b(?:log|sign) ?in|wi-?fi|unlock|(?:de|en)crypt|(?:\b|_)(?:salt|pepper|t?otp|2fa|mfa|(?-i:PIN))|\bhmac"
    r"|(?:recovery|backup|activation) code|securestring|fernet|jwt\.(?:sign|verify|encode|decode)|\bnet user"
    r"|\bsnmp\w*|\bssh \S+@[\w.-]+|\badmin \w+|\bmc alias|keystore|for sudo|恢复码|激活码|登录|[账帐][号户]"
)
_TOPIC = rf"(?im)(?:{_CREDENTIAL}s?|{_NEEDS_ONE})(?::\s+|[^\w\n]|$)"
# A word that has a line to itself, though that may be the last of a JSON string.
_ALONE = r"""\n\s*(?:send |[>*-] )?["'`]?([\w!#-&*+/?@^~=-]+)(?:\\r)?["'`]?(?:[ \r]*$|"[,}\]])"""
_ALONE_BELOW = Pattern(rf"(?im){_NAMED_FULLY}s?(?:[^\w\n].*)?(?:\n\s*```.*)?{_ALONE}", cue=f"(?m){_ALONE}")
_SIGN_IN = r"(?:\b(?:(?:log|sign)(?:ged|ed)?[ -]?[io]n(?:to)?|cred(?:ential)?s|account)\b|[账帐][号户]|登录)"
_USER, _CALL = r"[\w.@+`*-]+ ?/ ", r"""\w\(\s*["':][\w.#-]*"""
_QUOTED = rf"""(?i){_PASSWORD}{_GIVEN}{_BELOW}(["'][!#-&(-~]+)["']"""
_KEY, _EITHER = "API key or token", "password or key"

_KEY_TABLE = Path(__file__).with_name("key_formats.tsv").read_text("utf-8")
_KEY_FORMATS = [row.split("\t") for row in _KEY_TABLE.splitlines() if not row.startswith("#")]
_JUDGES = {"private key": bool, "password": is_literal, "password in a URL": is_literal}
_RULES = [
    *(_Rule(kind, Pattern(*pattern), _JUDGES.get(kind, is_vendor_key)) for kind, *pattern in _KEY_FORMATS),
    _Rule("token in a URL", Pattern(r"://([\w-]+):?@\w"), is_token),
    _Rule("password", Pattern(_QUOTED), is_literal, lambda _, start, end: [(start, end)]),
    *_labels("password", is_literal, rf"(?-i:PASS(?:WORD|WD|PHRASE)?|_PWD){_STAGE}=|--password="),
    *_labels(
        "password",
        is_password,
        rf"{_PASSWORD}{_ASSIGNED}|{_PASSWORD_WORD}{_SAID}|{_PASSWORD_ZH}{_SAID_ZH}",
        r"(?:\b(?:with|and|use|using|login \S+) (?:the )?|--)password +|\brequirepass +|set_?password\(",
        rf"""\bidentified by +|\bpassword *[是为] *|\benv \w*{_PASSWORD} +|{_CALL}{_PASSWORD}["']?,\s*""",
        rf"{_SIGN_IN}(?:[^\n.;。]*?(?:\b(?:as|with|using|is|are) |[:是为用]|密码))?? *{_USER}",
        r"(?:\b(?:login|credentials)(?: is| are|:)|账号密码[是为:]?) *[\w.@-]+/|(?:admin|root)[\w.@-]* / ",
        r"""(?:(?:auth|login|credential)\w* ?=? ?\( ?|connect\w*\([^\s,(]+, ?)["'][\w.@-]+["'], ?""",
    ),
    *_labels(
        "password",
        lambda value: not re.fullmatch(r"\d+(?:/.*)?", value) and is_password(value),  # not a port
        r"\b(?:mysql\w*|mariadb)(?: +\S+){0,6}? (?-i:-p)|\b(?:sshpass|docker login)(?: +\S+){0,4}? -p *"
        r"|\bredis-cli(?: +\S+){0,6}? -a +|\s(?:-u|--user) +[\w.@-]+[:,]|\s(?:-u *|--user=)[\w./\\-]+%",
        r"\b(?:7z[ar]?|(?:un)?rar)(?: +\S+){1,6}? -h?p",
        r"(?:oracle:\w+:|\b(?:sqlplus|rman|expdp|impdp) (?:-\w+ )?)\w+/",
    ),
    *_labels("password", is_token, r"(?:\bpassword|-(?:store|key)pass) +"),
    *_labels("bearer token", is_token, r"\bbearer +|authorization\W{1,4}(?:basic|token) +"),
    *_labels(_KEY, is_token, rf"{_TOKEN}(?:{_ASSIGNED}|{_SAID}| *[是为]:? *)|{_TOKEN_ZH}{_SAID_ZH}"),
    *_labels(_KEY, is_token, rf"""{_CALL}(?:{_TOKEN}|_key|_salt)["']?,\s*"""),
    *_labels(_KEY, is_long_token, rf"{_TOKEN} +|(?-i:_KEY){_STAGE}{_ASSIGNED}|[?&]key="),
    *_labels(_KEY, is_key, rf"(?:\b|_)key(?:{_ASSIGNED}|{_SAID}| *[是为]:? *)"),
    _column("password", is_password, f"{_PASSWORD}|{_PASSWORD_ZH}"),
    _column(_KEY, is_token, f"{_TOKEN}|{_TOKEN_ZH}"),
    _column(_KEY, is_stray, r"(?:\b|_)key"),
    *_labels(_EITHER, is_stray, rf"{_CREDENTIAL}[*\x80-\x{{ffff}}]*\r?\n{_BELOW}"),
    *_labels(
        _EITHER,
        is_stray,
        r"\w / |\b(?:admin|root)[/，]| -[apwn] (?:[\w.@-]+:)?| /p:|(?:add_?user|net use(?: \w:)?) \S+ ",
    ),
    *_labels(_EITHER, is_stray, r"""(?:\bnew \w+|client|bind\w*)\((?:[\w$]+, ?)?\s*["'][\w.@=,-]+["'],\s*"""),
    _Rule(_EITHER, Pattern(f"{_NEARBY}{_TOPIC}{_NEARBY}", cue=_TOPIC), is_stray, _words),
    _Rule(_EITHER, _ALONE_BELOW, is_stray),
    _Rule(_EITHER, Pattern(rf"""(?i)value: ["']?([^\s"']+)["']?\s+name: \w*{_CREDENTIAL}"""), is_stray),
]
_ANY_RULE = PatternSet(rule.pattern for rule in _RULES)
_PUBLIC_LABEL = Pattern(
    r"(?i)(?:(?:public|publishable|site|gpg|host|cache|idempotency|partition|primary|object|page|next|缓存"
    r"|continuation)[ _-]?(?:key|token)(?: (?:for|of)(?: [\w-]+){1,4})?|提交|单号|\? .pass. :|hash|(?:\b|_)"
    r"(?:id|commit|sha\d*|md5|digest|checksum|fingerprint|trace|such as|1password))(?: is)?[ -/:=`|是为]*$"
)
# Printable ASCII up to a quotation mark, a closing tag, or the next `name=` of a query or connection string.
_VALUE = re.compile(r"""(?:[bru]?(["'`“‘「])|\*\*)?([!-~]*?)(?=[&;,][A-Za-z_]{2,20}=|</|["'`]|[^!-~]|\Z)""")
_REST_OF_QUOTED = re.compile(r"""(?: [!#-&(-_a-~]+){1,11}(?=["'`”」])""")
_TRAILING = ".,;:)]}*|\\"


def _found_by(rule: _Rule, text: str) -> Iterator[Span]:
    hidden_to, matches = 0, rule.pattern.spans(text)
    if not rule.places:
        yield from (span for span in matches if rule.is_secret(text[slice(*span)][:_JUDGED_LENGTH]))
        return
    for position, limit in (place for span in matches for place in rule.places(text, *span)):
        # Only the start of a value is judged, or many labels in one unbroken run would cost its length each.
        head = position >= hidden_to and _VALUE.match(text, position, min(limit, position + _JUDGED_LENGTH))
        if not head or not rule.is_secret(head[2].rstrip(_TRAILING)):
            continue
        if not _PUBLIC_LABEL.occurs_in(text[max(0, position - 60) : position]):
            value = _VALUE.match(text, position, limit) or head
            start, end = value.span(2)
            rest = value[1] and _REST_OF_QUOTED.match(text, end, end + _JUDGED_LENGTH)
            hidden_to = rest.end() if rest else end if value[1] else start + len(value[2].rstrip(_TRAILING))
            yield start, hidden_to


def _secrets(source: str) -> Iterator[tuple[str, Span]]:
    for unescape in (False, True) if "\\" in source else (False,):  # perhaps serialised JSON
        folded = Folded(source, unescape=unescape)
        for index in _ANY_RULE.indexes_in(folded.text):
            for span in _found_by(_RULES[index], folded.text):
                yield _RULES[index].kind, folded.in_source(span)


def find_secret(text: str) -> str | None:
    """The kind of a secret that the text holds, never its value."""
    return next((kind for kind, _ in _secrets(text)), None)


def _hide(text: str, find: Callable[[str], Iterator[tuple[str, Span]]]) -> tuple[str, int]:
    """Repeat until nothing is found, since hiding one value can make the next one match."""
    total = 0
    for _ in range(_MAX_PASSES):
        if not (spans := [span for _, span in islice(find(text), _MAX_MATCHES)]):
            return text, total
        if len(spans) == _MAX_MATCHES:  # a dump of credentials: judging each is slow, and would miss some
            spans.append((spans[-1][0], len(text)))
        text, count = blank_out(text, spans)
        total += count
    return blank_out(text, [(0, len(text))])[0], total


def redact(text: str) -> str:
    """Put `[redacted]` in place of each secret value. Line breaks stay, and all else short of a dump."""
    return _hide(text, _secrets)[0]


_CREDENTIAL_WORD = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|cookie|authorization|credential|bearer"
    r"|(?:api|private|access|secret|ssh|signing|encryption)[\s_-]*key|密码|口令|密钥|秘钥|私钥|令牌|凭证"
    r"|凭据|账号|帐号|账户|邮箱)"
)
_SPACE = r"[\s\v\pZ]"
_TAKEN_FOR_SECRET = [
    Pattern(rf"""(?i){_CREDENTIAL_WORD}[\w-]*["'`*]*{_SPACE}*[:=]+{_SPACE}*[!-~]*"""),
    Pattern(
        rf"(?i)(?:{_CREDENTIAL_WORD}|\bkey)s?(?: (?:for|of|to|on)(?: \S+){{1,4}}?)?{_SPACE}+(?:is|was|are"
        rf"|equals)\b:?{_SPACE}*[!-~]*"
    ),
    Pattern(rf"(?i){_CREDENTIAL_WORD} *[是为] *[!-~]*|bearer{_SPACE}+\S+|\bbasic{_SPACE}+[\w+/=]{{16,}}"),
    Pattern(r"://([^\s/]*:\S*@)"),
    Pattern(r"[\w.%+-]+@[\w.-]*\.[\w.-]*\w"),
    Pattern(r"-----BEGIN[A-Z\d ]*(?:-----)?"),
    Pattern(r"(?i)\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|xox[a-z]-|ya29\.)[\w-]{8,}|\b(?:SK|AC)[0-9a-f]{32}"),
    Pattern(r"(?:AKIA|ASIA|AIza|eyJ)[\w.-]{8,}"),
]


def _checkpoint_alarms(text: str) -> Iterator[tuple[str, Span]]:
    folded = Folded(text)
    alarms = (span for pattern in _TAKEN_FOR_SECRET for span in pattern.spans(folded.text))
    return chain(_secrets(text), (("alarm", folded.in_source(span)) for span in alarms))


def redact_for_checkpoint(text: str) -> tuple[str, int]:
    """The text without anything that iHow Memory takes for a secret, and the number of redactions.

    One such match makes iHow Memory ignore every checkpoint, so even harmless matches go, with their label.
    """
    return _hide(text, _checkpoint_alarms)

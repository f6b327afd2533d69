"""Finds credentials in text, and hides them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from .scanning import Folded, Pattern, PatternSet, Span, blank_out
from .secret_values import is_literal, is_long_token, is_opaque_key, is_password, is_token, is_vendor_key

_JUDGED_LENGTH = 120
_MAX_PASSES = 4
_NOT_A_SHORT_WORD = "(?:[a-z]*[!-+/-`{-~“‘「]|[a-z]*[,.-][!-~]|[a-z]{8})"


class _Rule(NamedTuple):
    kind: str
    pattern: Pattern
    is_secret: Callable[[str], bool]
    is_label: bool = False  # the value follows the match instead of being in it


def _label(kind: str, source: str, is_secret: Callable[[str], bool]) -> _Rule:
    # A short plain word after the label, as in "the password is hashed", is not worth judging.
    value = "" if is_secret is is_literal else _NOT_A_SHORT_WORD
    return _Rule(kind, Pattern(f"(?i){source}", cue=f"(?i:{source}){value}"), is_secret, is_label=True)


_STAGE = r"(?:[_.-]?(?:prod|production|live|dev|test|staging|old|new|value|base|b64|\d))?"
_PASSWORD_WORD = rf"pass(?:word|wd|phrase|code){_STAGE}"
_PASSWORD = rf"(?:{_PASSWORD_WORD}|(?:\b|_)(?:pass|pwd|pw|psk){_STAGE})"
_PASSWORD_ZH = "(?:密码|密碼|口令)"
_TOKEN = (
    r"(?:secret|token|credentials?|authorization|cookie|(?:\b|_)(?:auth|pat|sk)"
    r"|(?:api|app|access|account|secret|private|master|signing|encryption|license|auth|client|admin|service"
    rf"|subscription|shared)[ _.-]?key(?:-data)?){_STAGE}"
)
_TOKEN_ZH = "(?:密钥|秘钥|密鑰|私钥|令牌|凭证|凭据|授权码)"
_ASSIGNED = r"""["'`\]*]* *(?:: *(?:str|string|SecretStr) *=|:=|=>|[:=|])\**[ \t]*(?:\r?\n[ \t]*)?"""
_SAID = (
    r"""["'`*]*(?: (?:for|of|to|on|in) (?:[\w@./'-]+ ){1,4}| \([\w -]+\) | +)"""
    r"(?:is|was|(?:is |was |has been )?(?:re)?(?:set|changed|updated|rotated) to|to|->)(?: now| still)?:? +"
)
_SAID_ZH = (
    r" *(?:都|就|还|现在|已经?|默认|统一)?(?:是|为|為|用|(?:修?改|换|设置?|重置|更新)[成为]了?)? *[:=]? *"
)

_KEY_TABLE = Path(__file__).with_name("key_formats.tsv").read_text("utf-8")
_KEY_FORMATS = [row.split("\t") for row in _KEY_TABLE.splitlines() if not row.startswith("#")]
_RULES = [
    *(_Rule(kind, Pattern(*pattern), is_vendor_key) for kind, *pattern in _KEY_FORMATS),
    _Rule(
        "private key",
        Pattern(
            r"-----BEGIN [A-Z\d ]*PRIVATE KEY[A-Z ]*-----(?:[\s>\"']|(?:Proc-Type|DEK-Info|Version"
            r"|Comment): [\w ,.()-]+)*[A-Za-z\d+/=]{16,}(?:[\s>\"']+[A-Za-z\d+/=]{16,})*"
            r"(?:[\s>\"'A-Za-z\d+/=]{0,40}-----END [A-Z\d ]+-----)?"
        ),
        bool,
    ),
    _Rule(
        "private key",  # the end of one, where an excerpt starts inside it
        Pattern(
            r"(?:[A-Za-z\d+/=]{40,}\s+)+[A-Za-z\d+/=]*\s*-----END [A-Z\d ]*PRIVATE KEY[A-Z ]*-----",
            cue="-----END ",
        ),
        bool,
    ),
    _Rule("password in a URL", Pattern(r"://[^\s:/]*:([^\s/\"`]+)@[\w\[]"), is_literal),
    _Rule("token in a URL", Pattern(r"://([\w-]+):?@\w"), is_long_token),
    _Rule("password", Pattern(r"\b[\w-]+:([^\s:]+)@tcp\(", cue="@tcp"), is_literal),
    _Rule("password", Pattern(r"(?i)<\w*(?:password|secret|token|apikey)>([^<\s]+)</"), is_literal),
    _label("password", rf"(?-i:PASS(?:WORD|WD|PHRASE)?|_PWD){_STAGE}=|--password=", is_literal),
    _Rule("password", Pattern(rf"""(?i){_PASSWORD}{_ASSIGNED}["']([!#-&(-~]+)["']"""), is_literal),
    _label(
        "password", rf"{_PASSWORD}{_ASSIGNED}|{_PASSWORD_WORD}{_SAID}|{_PASSWORD_ZH}{_SAID_ZH}", is_password
    ),
    _label(
        "password",
        r"(?:\b(?:with|and|use|using|login \S+) (?:the )?|--)password +|\brequirepass +",
        is_password,
    ),
    _label("password", r"\bidentified by +|\bpassword *(?:是|为) *", is_password),
    _label(
        "password",
        r"\b(?:mysql\w*|mariadb)(?: +\S+){0,6}? (?-i:-p)|\b(?:sshpass|docker login)(?: +\S+){0,4}? -p *"
        r"|\bredis-cli(?: +\S+){0,6}? -a +|\s(?:-u|--user) +[\w.@-]+:",
        lambda value: not value.isdigit() and is_password(value),
    ),
    _label("password", r"(?:\bpassword|-(?:store|key)pass) +", is_token),
    _label(
        "password", r"(?:\b(?:login|credentials)(?: is| are|:)|账号密码[是为:]?) *[\w.@-]+ ?/ ?", is_password
    ),
    _label("bearer token", r"\bbearer +|authorization\W{1,4}(?:basic|token) +", is_token),
    _label(
        "API key or token", rf"{_TOKEN}(?:{_ASSIGNED}|{_SAID}| *[是为]:? *)|{_TOKEN_ZH}{_SAID_ZH}", is_token
    ),
    _label("API key or token", rf"{_TOKEN} +|(?-i:_KEY){_STAGE}{_ASSIGNED}|[?&]key=", is_long_token),
    _label("API key or token", rf"(?:\b|_)key(?:{_ASSIGNED}|{_SAID}| *[是为]:? *)", is_opaque_key),
]
_ANY_RULE = PatternSet(rule.pattern for rule in _RULES)
_PUBLIC_LABEL = Pattern(
    r"(?i)(?:public|publishable|site|gpg|host|cache|idempotency|partition|primary|object|page|next"
    r"|continuation)[ _-]?(?:key|token)(?: is)?\W*$"
)
# Printable ASCII up to a quotation mark, or to the next `name=` of a query or connection string.
_VALUE = re.compile(r"""(?:[bru]?(["'`“‘「])|\*\*)?([!-~]*?)(?=[&;,][A-Za-z_]{2,20}=|["'`]|[^!-~]|\Z)""")
_REST_OF_QUOTED = re.compile(r"""(?: [!#-&(-_a-~]+){1,11}(?=["'`”」])""")
_TRAILING = ".,;:)]}*|\\"


def _value_span(text: str, value: re.Match[str]) -> Span:
    start, end = value.span(2)
    if not value[1]:
        return start, start + len(value[2].rstrip(_TRAILING))
    rest = _REST_OF_QUOTED.match(text, end, end + _JUDGED_LENGTH)
    return start, rest.end() if rest else end


def _labelled_values(text: str, labels: Iterator[Span], is_secret: Callable[[str], bool]) -> Iterator[Span]:
    hidden_to = 0
    for _, position in labels:
        # Only the start of a value is judged, or many labels in one unbroken run would cost its length each.
        head = position >= hidden_to and _VALUE.match(text, position, position + _JUDGED_LENGTH)
        if not head or not is_secret(head[2].rstrip(_TRAILING)):
            continue
        if not _PUBLIC_LABEL.occurs_in(text[max(0, position - 30) : position]):
            start, hidden_to = _value_span(text, _VALUE.match(text, position) or head)
            yield start, hidden_to


def _foldings(text: str) -> Iterator[Folded]:
    yield Folded(text)
    if "\\" in text:  # perhaps serialised JSON
        yield Folded(text, unescape=True)


def _secrets(source: str) -> Iterator[tuple[str, Span]]:
    for folded in _foldings(source):
        text = folded.text
        for index in _ANY_RULE.indexes_in(text):
            kind, pattern, is_secret, is_label = _RULES[index]
            spans = pattern.spans(text)
            for span in _labelled_values(text, spans, is_secret) if is_label else spans:
                if is_label or is_secret(text[slice(*span)][:_JUDGED_LENGTH]):
                    yield kind, folded.in_source(span)


def find_secret(text: str) -> str | None:
    """The kind of a secret that the text holds, never its value."""
    return next((kind for kind, _ in _secrets(text)), None)


def _hide(text: str, find: Callable[[str], list[Span]]) -> tuple[str, int]:
    """Repeat until nothing is found, since hiding one value can make the next one match."""
    total = 0
    for _ in range(_MAX_PASSES):
        if not (spans := find(text)):
            return text, total
        text, count = blank_out(text, spans)
        total += count
    return blank_out(text, [(0, len(text))])[0], total


def _secret_spans(text: str) -> list[Span]:
    return [span for _, span in _secrets(text)]


def redact(text: str) -> str:
    """Put `[redacted]` in place of each secret value. Everything else stays, line breaks included."""
    return _hide(text, _secret_spans)[0]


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


def _checkpoint_spans(text: str) -> list[Span]:
    folded = Folded(text)
    alarms = (span for pattern in _TAKEN_FOR_SECRET for span in pattern.spans(folded.text))
    return [*map(folded.in_source, alarms), *_secret_spans(text)]


def redact_for_checkpoint(text: str) -> tuple[str, int]:
    """The text without anything that iHow Memory takes for a secret, and the number of redactions.

    One such match makes iHow Memory ignore every checkpoint, so even harmless matches go, with their label.
    """
    return _hide(text, _checkpoint_spans)

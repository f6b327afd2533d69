"""Tells a real credential from the placeholders, code and plain words that stand in the same place."""

import re

from .scanning import Pattern

_PLACEHOLDER = Pattern(
    r"(?i)x{5}|\*{3}|\.{3}|0{12}|example|placeholder|redacted|change[_-]?(?:me|this|it)|(?:\b|_)your|dummy"
    r"|(?:\b|_)(?:x{3,}|fake|sample|here|todo)(?:\b|_)"
)
_REFERENCE = (
    r"^(?:\$[A-Z][A-Z_]*\d?(?:@[a-z/].*)?|\$[a-z_]+|\$env:.*|\$[{(].*|%\w+%|%\(\w+\).*|/Users/.*"
    r"|[#%]?\{[{\w.\[\]'\" -]*(?:\}.*)?"  # variables
    r"|<[\w -]*(?:>.*)?|\[[\w -]*\]?|:\w+:`.*|![A-Za-z][a-z]+"  # blanks to fill in, markup, YAML tags
    r"|(?:[(<]?[a-z][a-z0-9+]*:)?//.*|\][(\[].*|(?:[a-z\d-]+\.)+(?:com|cn|net|org|io|dev)(?:[:/].*)?"  # links
    r"|arn:.*|--[a-z].*|[a-z_]{2,}=[a-z_.]+\d?|(?:~|\.\.?)?(?:/[a-z_.][a-z\d_.-]*)+/?|[A-Z]:\\.*"
    r"|[\w./-]+\.(?:md|txt|json|ya?ml|toml|env|pem|key|py|[jt]sx?|go|rs|java|sh)(?::\d+)?"  # where it is kept
    r"|[\w.+-]+@[a-z\d-]+(?:\.[a-z]{2,})+|v?\d+(?:[.:/-]\d+)+(?:-\w+)?|[<>=~^]=?\d[\d.,<>=*]*)$"  # versions
)
_CODE = (
    r"^[(\[*&]*(?:[A-Z]?[a-z_]+\d*(?:\.[A-Za-z_]\w*)+[(\[]|[a-z_]{3,}\d*\.[A-Z][a-z]{2,}\w*$|[a-z]+_[a-z_]+\()"
    r"|^[(\[*&]*(?:[A-Za-z][a-z]{2,}|_|[A-Z]{3,}){1,6}"
    r"(?:[(\[<](?:[A-Za-z_][A-Za-z_.\[(]{2,}|\d{1,3})?(?:$|[)\]>,])|::|->)"
    r"|^[(^]*(?:\?(?::|P?<)|\[[\^\\]|\\[wsdSb][*+{]|\.[*+][?)$])|\[(?:a-[zf]|A-[ZF]|0-9)"  # regexes
    r"|^\(?(?:[A-Z][a-z]{2,}\.[A-Z][a-z]{2,}|[\w.]*(?:PrivateKey|SecretStr)\(?|\{\w+![rs]|[A-Za-z]+\(\*\*\w+)$"
)
_NAMES_A_CREDENTIAL = Pattern(r"(?i)pass|pwd|secret|token|key")
_TERM = (
    r"(?i)^(?:postgres(?:ql)?|mysql|mariadb|redis|mongo(?:db)?|rabbitmq|minio(?:admin)?|root|admin|guest"
    r"|user(?:name)?|test(?:ing)?|demo|dev|foo|bar|foobar|none|null|nil|undefined|true|false|str(?:ing)?"
    r"|bytes|text|hidden|masked|required|optional|default|empty|unset|prompt|value|include|same-origin"
    r"|[1l]password\w*|[bs]crypt\w*|(?:argon2|pbkdf2|(?:scram-|hmac-)?sha-?\d|md5|aes-?\d|base\d\d|utf-?\d"
    r"|oauth2|[hre]s256|ed25519|varchar|u?int\d)[\w+-]*|\d+[-+]?(?:\d+-?)?(?:char|digit|bit|byte|day|hour"
    r"|min)\w*|fail(?:ed|ure)?|warn(?:ing)?|error|success|skipped|(?:microsoft|office|windows|ubuntu)\d+)$"
)
_NO_VALUE = Pattern(f"(?:{_PLACEHOLDER.source})|{_REFERENCE}|{_CODE}|{_TERM}")
_UNBROKEN = re.compile(r"(?![\d-]{8}|GHSA-|[a-z]+(?:[A-Z][a-z]+)+$|.*-[a-z]{4,}$)[\w!@#$%^&*+/~?-]+=*")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]{6}|[qQ][a-tv-z]{2}|[jJ][b-df-hj-np-rtv-z]")


def looks_random(value: str) -> bool:
    """Little of it is made of words, unlike an identifier or a phrase."""
    pieces = _PIECE.findall(value)
    worded = sum(len(piece) for piece in pieces if piece.isalpha() and len(piece) > 2 and _is_word(piece))
    return worded < 0.7 * sum(map(len, pieces))


def _is_word(piece: str) -> bool:
    vowels = sum(map(piece.lower().count, "aeiouy"))
    return len(piece) < 20 and vowels * 5 >= len(piece) and not _UNPRONOUNCEABLE.search(piece)


def is_vendor_key(value: str) -> bool:
    """For a value that already has a vendor's shape: not a documentation sample or a long name."""
    if _PLACEHOLDER.occurs_in(value[:60]):
        return False
    if value.islower():
        return any(map(looks_random, re.findall(r"[a-z\d]{12,}", value)))
    return looks_random(value) or bool(re.search(r"[A-Z\d]{20}", value))


def is_literal(value: str) -> bool:
    """For a place where only a password can stand: anything but a placeholder or a well-known default."""
    if len(value) < 4 or len(set(value)) < 3 or _NO_VALUE.occurs_in(value):
        return False
    is_name = re.fullmatch(r"[A-Za-z_. /-]+", value) and not looks_random(value)
    return not (is_name and (_NAMES_A_CREDENTIAL.occurs_in(value) or "_" in value or "." in value))


def is_password(value: str) -> bool:
    """For a place where an ordinary word may also stand, as after "the password is"."""
    if len(value) < 6 or " " in value or not is_literal(value):
        return False
    if re.fullmatch(r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|\w+(?:[./]\w+)+", value):
        return len(value) >= 10 and looks_random(value)
    return bool(re.search(r"\d|\w[!@#$%^&*+?~]+\w", value)) or (len(value) >= 8 and looks_random(value))


def is_token(value: str) -> bool:
    is_name = re.fullmatch(r"[a-z\d]{1,7}(?:[-_/][a-z\d]{1,7})+", value)
    return len(value) >= 10 and not is_name and is_password(value) and looks_random(value)


def is_long_token(value: str) -> bool:
    return len(value) >= 20 and is_token(value)


def is_stray(value: str) -> bool:
    """For anywhere in a line about a credential, where names, paths, ids and commit hashes stand too."""
    if value.islower() or value.isupper():
        is_shaped = re.fullmatch(r"(?i)(?:[\da-f]{16}){2,4}|(?![\dxa-f]+$)[a-z\d]{16,}", value)
        return bool(is_shaped) and is_token(value)
    if re.fullmatch(r"[A-Za-z][\w@$]{3,}(?:[!@#$%&*]\d+!*|\d[!@#$%&*]+)|[A-Z][a-z]+\d{4,}", value):
        return is_password(value)  # as people choose them
    is_choppy = len(_PIECE.findall(value)) * 3 >= len(value) and _UNBROKEN.fullmatch(value)
    return bool(is_choppy) and is_token(value)


def is_key(value: str) -> bool:
    """For the bare word "key", which also names ids, commit hashes and the keys of maps and caches."""
    return bool(re.fullmatch(r"(?![0-9a-f]{40}$)[A-Za-z\d]{24,}", value)) and is_token(value)

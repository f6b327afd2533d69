"""Keeps people's contact details out of recall unless the prompt asks for them."""

from .scanning import Folded, Pattern, PatternSet, blank_out, fold

# What surrounds an address is matched too, so that remotes, URLs and file names can be told from it.
_EMAIL = Pattern(
    r"(?:://(?:[\w.%+-]*:)?|\b(?:ssh|scp|sftp) +)?[\w.%+-]+@(?:[A-Za-z\d-]+\.)+[A-Za-z]{2,}\b(?::[\w~/])?"
)
_NOT_EMAIL = Pattern(
    r"(?i)^(?:://|s(?:sh|cp|ftp) |git@)|:.$|\.(?:png|jpe?g|gif|svg|webp|avif|pdf|js|css|json|service|tgz)$"
    r"|^(?:no-?reply|dev|ci|\w*bot|admin|root|test\w*|qa|ops|team|support|security|releases?|alerts?)@"
)
_OTHER_NUMBER = Pattern(
    r"(?i)(?:\b(?:order|id|invoice|ticket|sku|serial|build)(?: no| number)?|订单|[单编账]号|流水号?)\W*$"
)

_PHONE_LABEL = (
    r"(?i:\b(?:phone|tel|mobile|cell|fax|whatsapp)(?: number| no)?(?: is)?|电话|手机|座机|传真)"
    r"(?:号码?)?[是为.:]? *"
)
_STREET = "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Terrace|Way|Square"
_HAN = r"[\x{4e00}-\x{9fff}]"
_BEFORE = r"(?:^|[^\w.#/=+-])"
_DETAILS = [
    Pattern(rf"{_PHONE_LABEL}(\+?\(?\d(?:[ ()-]{{0,2}}\d){{6,14}})\b"),
    Pattern(rf"{_BEFORE}(\+[1-9](?:[ ()-]{{0,2}}\d){{9,14}})\b"),
    Pattern(r"(?:\b1[ -])?(?:\(\d{3}\) ?\d{3}[ -]|\b[2-9]\d\d-\d{3}-|\b[2-9]\d\d\.\d{3}\.)\d{4}\b"),
    Pattern(rf"{_BEFORE}(1[3-9]\d[ -]?\d{{4}}[ -]?\d{{4}}|0\d{{2,3}}-\d{{7,8}})\b"),
    Pattern(
        rf"\b\d{{1,5}}[A-Z]? (?:(?:[A-Z][a-z]+|[NSEW]\.?|\d+(?:st|nd|rd|th)) ){{1,3}}(?:{_STREET})\b"
        r"(?:\.?,? (?:Apt|Apartment|Unit|Suite|Flat)\.? ?\w+)?"
        r"(?:, [A-Z][a-z]+(?: [A-Z][a-z]+)?,? [A-Z]{2} \d{5})?"
    ),
    Pattern(r"(?i)\b(?:home|mailing|postal|residential) address(?: is|:) +([^\n.;]*\d[^\n.;]*)"),
    Pattern(
        rf"(?:住址|地址|家住|住在|寄到|寄往)[是为在:]? *({_HAN}+[路街道巷弄村区苑园] ?\d+ ?[号弄栋幢]"
        r"(?:院?[\d -]+(?:号楼|单元|[号栋幢楼层室]))*)"
    ),
    Pattern(rf"{_HAN}{{2}}市{_HAN}{{1,12}}[路街道巷] ?\d+ ?号院?(?:[\d -]+(?:号楼|单元|[栋幢楼层室]))+"),
]
_ANY_DETAIL = PatternSet(_DETAILS)
_ASKS = Pattern(
    r"(?i)\b(?:contact (?:details?|info\w*|number)|(?:phone|mobile|cell|telephone) (?:number|no)|(?:e-?mail"
    r"|home|mailing|postal|street|shipping) address|(?:'s|his|her|their|my) (?:e-?mail|phone|number|address"
    r"|contact)|(?:how|who)(?: \w+){1,3} (?:contact|reach|call|e-?mail|phone)|(?:e-?mail|phone"
    r"|contact) (?:of|for)|where does(?: \w+){1,2} live|(?:what|which) (?:e-?mail|phone))\b|联系方式"
    r"|联系电话|(?:怎么|如何|怎样)联系|电话号|手机号|的(?:电话|手机|邮箱)|(?:电话|邮箱)(?:是|多少|地址)|住址"
    r"|(?:家庭|收货|邮寄)地址|住在?哪"
)


def mask_contacts(text: str) -> str:
    """Put `[redacted]` in place of people's e-mail addresses, phone numbers and home addresses."""
    folded = Folded(text)
    plain = folded.text
    spans = [span for index in _ANY_DETAIL.indexes_in(plain) for span in _DETAILS[index].spans(plain)]
    spans = [span for span in spans if not _OTHER_NUMBER.occurs_in(plain[max(span[0] - 20, 0) : span[0]])]
    if "@" in plain:
        spans += (span for span in _EMAIL.spans(plain) if not _NOT_EMAIL.occurs_in(plain[slice(*span)]))
    return blank_out(text, map(folded.in_source, spans))[0]


def asks_for_contacts(prompt: str) -> bool:
    return _ASKS.occurs_in(fold(prompt))

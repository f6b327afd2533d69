"""Which files a promotion may write to."""

import posixpath
import re

from ..errors import Refusal
from ..store.layout import Layout, is_skipped, kind_of
from .inputs import label
from .secrets import redact_for_checkpoint

_PROTECTED = re.compile(
    r"(?:soul|user|identity|memory|agents|current|preferences|anchors|active-anchors|active-topics)\.md",
    re.IGNORECASE,
)
_FORBIDDEN = ("memory/decisions.md", "memory/workflows.md", "memory/recent/latest.md")
_SECRET_TARGET = "target_path_contains_secret_like_content"


def target_label(name: str, text: str) -> str:
    return label(name, text, _SECRET_TARGET)


def checked_target(layout: Layout, given: str) -> str:
    # iHow Memory would not index a path that looks secret to it, an e-mail address included.
    if redact_for_checkpoint(target_label("target.path", given.removesuffix(".md")))[1]:
        raise Refusal(_SECRET_TARGET, "choose a path with no address or credential in it.")
    ref = layout.normalise(given)
    layout.path(ref)
    if _PROTECTED.fullmatch(posixpath.basename(ref)):
        raise Refusal("protected_core_path", "only a person edits that file. Choose another path.")
    if ref.lower() in _FORBIDDEN:
        raise Refusal("durable_target_forbidden", "choose a path under scopes/.")
    if kind_of(ref) != "curated" or is_skipped(ref) or not ref.endswith(".md") or "/_mcp/" in ref:
        advice = "choose a .md file under scopes/, inbox/ or projects/, or YYYY-MM-DD.md."
        raise Refusal("durable_target_not_whitelisted", advice)
    return ref

"""Making a candidate durable: the lines that give its tier, and where it may go."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any, Literal

from .. import clock
from ..errors import Refusal
from ..store.front_matter import FrontMatter, field_lines
from ..store.layout import Layout, is_skipped, kind_of
from ..text import present
from .admission import label
from .secrets import redact_for_checkpoint

# iHow Memory deletes a flagged file 14 days after its promoted_at. Ours wait for a person.
_NEVER_EXPIRES = "9999-12-31T00:00:00.000Z"
_TIER_KEYS = (
    *("promoted_at", "tier", "reviewed", "auto_tier", "promoted_by"),
    *("provenance_kind", "flagged", "flag_reason"),
)
_PROTECTED = re.compile(
    r"(?:soul|user|identity|memory|agents|current|preferences|anchors|active-anchors|active-topics)\.md",
    re.IGNORECASE,
)
_FORBIDDEN = ("memory/decisions.md", "memory/workflows.md", "memory/recent/latest.md")
_SECRET_TARGET = "target_path_contains_secret_like_content"


@dataclass(frozen=True)
class Tier:
    name: Literal["reviewed", "verified", "unverified", "flagged"]
    flag_reason: str | None = None

    @property
    def _provenance(self) -> str | None:
        return "anchor" if self.name == "verified" else None

    def fields(self) -> dict[str, object]:
        if self.name == "reviewed":
            return {"promoted_at": clock.instant()}
        return present(
            promoted_at=_NEVER_EXPIRES if self.flag_reason else clock.instant(),
            tier="auto-promoted",
            reviewed=False,
            auto_tier=self.name,
            promoted_by="agent-auto",
            provenance_kind=self._provenance,
            flagged=True if self.flag_reason else None,
            flag_reason=self.flag_reason,
        )

    def event_metadata(self) -> dict[str, Any]:
        if self.name == "reviewed":
            return {}
        return present(
            auto=True,
            autoTier=self.name,
            provenanceKind=self._provenance,
            flagReason=self.flag_reason,
            reviewed=False,
        )


def promoted_text(text: str, tier: Tier) -> str:
    """A candidate or an automatic note under a new tier, its other lines as they were."""
    fields = FrontMatter(text)
    rest = re.sub(r'(?m)^type: "memory_candidate"$', 'type: "memory"', fields.without(*_TIER_KEYS))
    rest = re.sub(r'(?m)^status: "candidate"$', 'status: "promoted"', rest)
    return f"---\n{field_lines(tier.fields())}{rest}---\n{text[fields.end :]}"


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
        raise Refusal(
            "durable_target_not_whitelisted",
            "choose a .md file under scopes/, inbox/ or projects/, or YYYY-MM-DD.md.",
        )
    return ref

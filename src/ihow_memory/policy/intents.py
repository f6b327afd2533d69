"""What a user's words are meant to do, told by weights on their words and word pairs.

People say these things in too many ways for a list of phrases. docs/ranking.md has the method.
"""

import re
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from .quotes import unquoted

WEIGHTS = Path(__file__).with_name("intents.tsv")
_TOKEN = re.compile(r"[a-z]+|\d+|\S")


class Intents(NamedTuple):
    """A score for each. Above 0, the words most likely mean it."""

    lasts: float  # a sentence states something that should outlast the task in hand
    is_beside: float  # a clause of such a sentence is no part of that statement
    resumes: float  # a prompt goes on with work from an earlier session
    asks_past: float  # a prompt asks about earlier sessions


def features(text: str, before: str = "") -> set[str]:
    """`before` is the sentence before, whose first word tells a feature's description from a rule."""
    plain = re.sub(r"\d+", "0", re.sub("_+", "_", unquoted(text[:600]).lower().replace("'", "")))
    tokens = ["^", *_TOKEN.findall(plain), "$"]
    endings = (f"~{token[-2:]}" for token in tokens if len(token) > 3)
    after = (f"<{token}" for token in _TOKEN.findall(before[:20].lower())[:1])
    return {*tokens, *map(" ".join, pairwise(tokens)), *endings, *after}


@cache
def _table() -> dict[str, str]:
    """Each feature's weights, parsed only when it is met. The row of `^` holds the thresholds too."""
    return dict(row.split("\t", 1) for row in WEIGHTS.read_text("utf-8").splitlines()[1:])


@lru_cache(64)
def intents(text: str, before: str = "") -> Intents:
    rows = (map(int, row.split("\t")) for row in map(_table().get, features(text, before)) if row)
    return Intents(*(sum(column) / 100 for column in zip(*rows, strict=True)))

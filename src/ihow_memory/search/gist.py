"""Comparing short texts by their gist: the terms that say what they are about."""

import re
from functools import lru_cache

from ..index.terms import terms
from ..policy.wording import without_lasting_words
from .relevance import RELATED, specificity
from .vocabulary import generic_terms, synonyms

_ASIDES = re.compile(r"\b(?:remember\w*|noted?|btw|keep in mind)\b|记住|记一?下")


@lru_cache(512)
def gist(text: str) -> frozenset[str]:
    return frozenset(terms(_ASIDES.sub(" ", without_lasting_words(text)))) - generic_terms()


def evidence(wanted: frozenset[str], held: frozenset[str] | None = None) -> float:
    """How unlikely it is that `held` shares so much of `wanted` by chance; by default it shares all."""

    def share(term: str) -> float:
        if held is None or term in held:
            return 1
        return RELATED if not held.isdisjoint(synonyms().get(term, ())) else 0

    return sum(specificity(term) * share(term) for term in wanted)

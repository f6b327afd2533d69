"""Comparing short texts by their gist: the terms that say what they are about."""

import re
from functools import lru_cache

from ..index.terms import terms
from ..policy.wording import without_lasting_words
from .relevance import RELATED, specificity
from .vocabulary import generic_terms, synonyms

_ASIDES = re.compile(r"\b(?:remember\w*|noted?|btw|keep in mind)\b|记住|记一?下")
_NAMED = re.compile(r"""(?<!\w)['"`]([^'"`]{1,60})['"`]""")
_RICH_MESSAGE = 16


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


def is_same_error(one: str, other: str) -> bool:
    """Whether two error lines report one fault. Paths and numbers may differ, and either may run on."""
    one, other = (re.sub(r"\d", "0", re.sub(r"[\w.-]*/[\w./-]*", " ", line)) for line in (one, other))
    wanted, held = frozenset(terms(one)), frozenset(terms(other))
    shared, least = evidence(wanted & held), min(evidence(wanted), evidence(held))
    # A short message, such as a KeyError's, is about the name that it quotes.
    quoted = (" ".join(_NAMED.findall(line)) for line in (one, other))
    names = [frozenset(terms(re.sub(r"(?<=_)0+", "", each))) for each in quoted]
    is_about_another = all(names) and 3 * len(names[0] & names[1]) < 2 * min(map(len, names))
    return shared >= max(_RICH_MESSAGE if is_about_another else 5, 0.7 * least)

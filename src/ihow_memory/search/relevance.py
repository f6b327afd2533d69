"""How well a passage answers a query, and whether that is enough to inject it unasked."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..index.passages import HEADING_MARK, needle
from ..index.terms import STOP_WORDS, is_unspaced
from .vocabulary import RAREST_ZIPF, generic_terms, synonyms, zipf

_SATURATION = 0.6  # BM25's k1
_LENGTH_EFFECT = 0.3  # BM25's b
_IMAGINED_PASSAGES = 50
_SMALL_STORE, _SHORT_PASSAGE = 200, 50  # in one-sentence notes, and in tokens

# What each kind of match is worth beside a match of the term itself.
RELATED = 0.6
HEADING = 0.3
ELSEWHERE = 0.3
_PHRASE = 0.4
_CHARACTER = 1.2

# Chinese particles, hiragana, and the syllables of Korean particles and endings.
_PARTICLE = re.compile("[的了是在和吗呢吧啊把我你请这那哪个么\u3041-\u3096은는을를에니다합습요세]")
_COUNT_OR_DATE = re.compile(r"(?:20)?\d\d")


def _is_unlisted_pair(term: str) -> bool:
    """Two characters that the frequency table lacks: more often the halves of two words than a rare one."""
    return zipf(term) == RAREST_ZIPF and is_unspaced(term)


def _is_generic(term: str) -> bool:
    """Whether any prompt might hold the term: a common request word, a lone letter, a piece of grammar."""
    has_particle = is_unspaced(term) and zipf(term) < 4.5 and _PARTICLE.search(term) is not None
    return has_particle or len(term) == 1 or term in generic_terms() or bool(_COUNT_OR_DATE.fullmatch(term))


def term_weight(term: str, holders: int, passages: int) -> float:
    """Rarity in the store times rarity in the language.

    The store is padded with imagined ordinary passages, so that weights make sense from the first note.
    """
    imagined_holders = _IMAGINED_PASSAGES * min(1.0, 30 * 10 ** (zipf(term) - 9))
    in_store = math.log((passages + _IMAGINED_PASSAGES + 1) / (holders + imagined_holders + 0.5))
    in_language = 0.5 if _is_unlisted_pair(term) else min(1.0, (9 - zipf(term)) / 5)
    return in_store * in_language * (0.6 if _is_generic(term) else 1)


@lru_cache(8192)
def specificity(term: str, holders: int = 0) -> float:
    """How unlikely two unrelated texts are to share the term, in powers of ten.

    `holders` is how many passages hold it. An everyday word that the store keeps using, such as a name,
    counts for more, since it is one of the store's subjects.
    """
    rarity = 2.0 if _is_unlisted_pair(term) else 7 - zipf(term) + 0.4 * math.log10(holders or 1)
    if is_unspaced(term):
        rarity *= 1.2  # a pair's frequency includes every longer word that holds it
    return max(0.3, min(3.5, rarity)) * (0.1 if _is_generic(term) else 1)


def most_specific(terms: Iterable[str], limit: int) -> list[str]:
    distinct = list(dict.fromkeys(terms))
    return distinct if len(distinct) <= limit else sorted(distinct, key=specificity, reverse=True)[:limit]


def characters(terms: Iterable[str]) -> list[str]:
    """The characters of the pairs among the terms."""
    found = dict.fromkeys(char for term in terms if is_unspaced(term) for char in term)
    return [char for char in found if char not in STOP_WORDS]


class Match(NamedTuple):
    score: float
    shared: dict[str, float]  # the query's terms in the passage: 1, or RELATED for another form
    size: int = 0  # of the passage, in tokens
    in_heading: frozenset[str] = frozenset()  # the query's terms in its title or keywords


class Query:
    """A query's terms, weighed against one store."""

    def __init__(self, ordered: list[str], holders: Mapping[str, int], passages: int, size: float) -> None:
        self.holders = holders
        self.passages = passages
        self.weights = {term: term_weight(term, count, passages) for term, count in holders.items()}
        self._mean_size, self._store = size, 10 + passages * size / 20  # the second in one-sentence notes
        self._exact = [(term, weight, needle(term)) for term, weight in self.weights.items() if holders[term]]
        # Synonyms, and longer forms. One with no final space is a prefix, and matches any token so begun.
        self.related = {term: forms for term in holders if (forms := self._related_forms(term))}
        self._phrases = [
            (f" {first} {second} ", _PHRASE * min(self.weights[first], self.weights[second]))
            for first, second in dict.fromkeys(pairwise(ordered))
            if holders.get(first) and holders.get(second) and not is_unspaced(first)
        ]
        # Counting the passages that hold a character is slow, so use the count of its commonest pair.
        at_least = {char: holders[term] for term in sorted(holders, key=holders.__getitem__) for char in term}
        chars = characters(holders)
        self._characters = [(c, _CHARACTER * term_weight(c, at_least[c], passages)) for c in chars]

    def _related_forms(self, term: str) -> list[str]:
        forms = [f" {other} " for other in synonyms().get(term, ()) if other not in self.holders]
        may_be_shortened = not self.holders[term] and len(term) >= 4 and term.isalpha()
        return [*forms, f" {term}"] if may_be_shortened else forms

    def match(self, tokens: str) -> Match:
        """BM25 over a passage's tokens, with a little more for headings, phrases and shared characters."""
        size = tokens.count(" ")
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * size / self._mean_size)
        headings = tokens.partition(f" {HEADING_MARK}")[2]
        shared, in_heading = {}, set()
        score = extra = 0.0
        for term, weight, sought in self._exact:
            if count := tokens.count(sought):
                shared[term] = 1.0
                score += weight * count / (count + damping)
                if headings and f"{HEADING_MARK}{term} " in HEADING_MARK + headings:
                    extra += HEADING * weight
                    in_heading.add(term)
        for term, forms in self.related.items():
            if term not in shared and any(map(tokens.__contains__, forms)):
                shared[term] = RELATED
                extra += RELATED * self.weights[term]
        extra += sum([weight for phrase, weight in self._phrases if phrase in tokens])
        extra += sum([weight for char, weight in self._characters if char in tokens])
        return Match(score + extra / (1 + damping), shared, size, frozenset(in_heading))

    def is_beyond_chance(self, match: Match, doubt: float) -> bool:
        """Whether the shared terms outweigh what a store this large and a prompt this long share by luck."""
        whole = sum(self._evidence.values())
        if not doubt and sum(map(self._evidence.__getitem__, match.in_heading)) >= max(1, 0.7 * whole):
            return True  # the prompt asks for what the title says, in however common words
        # The longer a passage, the likelier it is to hold any one term.
        luck = (bool(doubt) or self._store < _SMALL_STORE) * 0.75 * math.log10(max(1, match.size / 30))
        evidence = sum(max(self._evidence[term] - luck, 0) * share for term, share in match.shared.items())
        bar = math.log10(self._store * 16) + 4 * math.log10(max(1, whole / 16))
        bar -= 0.45 * (match.size <= _SHORT_PASSAGE)
        if sum(self._evidence[term] * share for term, share in match.shared.items()) >= 0.8 * whole:
            # The prompt is about nothing else, so one rare word will do.
            bar = min(bar - 0.6, 3.3)
        return evidence >= max(bar + doubt, 0.12 * whole)

    @cached_property
    def _evidence(self) -> dict[str, float]:
        def of(term: str, holders: int) -> float:
            if self._store < _SMALL_STORE and holders >= max(2, 0.05 * self.passages):
                return min(specificity(term), 2)  # one of the project's everyday words
            return specificity(term, holders) * (0.3 if not holders and _is_unlisted_pair(term) else 1)

        return {term: of(term, count) for term, count in self.holders.items()}

"""Choosing the few passages worth scoring, while reading as little of the index as possible."""

from collections import Counter
from collections.abc import Collection, Iterable

from ..index.passages import HEADING_MARK
from ..index.postings import NOTE_SHIFT, Postings, expression
from .relevance import HEADING, RELATED, Query, characters

_CONTENDERS = 200
_PASSAGES_PER_NOTE = 3


class Shortlist:
    """Passages by the summed weight of the query's terms that they hold."""

    def __init__(self, postings: Postings, query: Query, lanes: Collection[int], limit: int) -> None:
        self._postings = postings
        self._query = query
        self._lanes = lanes
        self._wanted = max(limit, min(48, 12 + 2 * len(query.weights)))  # more terms make the sums less exact
        self._sums: dict[int, float] = {}
        self._budget = 1000 + query.passages // 20
        self.holding: dict[str, list[int]] = {}  # for each term, the keys found, in order
        common = self._add_rare_terms()
        self._add_related_forms()
        self._add_common_terms(common)
        self._add_headings()

    def _add(self, keys: Iterable[int], weight: float) -> None:
        sums = self._sums
        for key in keys:
            sums[key] = sums.get(key, 0.0) + weight

    def _ranked(self) -> list[int]:
        return sorted(self._sums, key=self._sums.__getitem__)[::-1]  # ties: newer first

    def _is_short(self) -> bool:
        notes = set()
        for key in self._sums:
            notes.add(key >> NOTE_SHIFT)
            if len(notes) >= self._wanted:
                return False
        return True

    def _add_rare_terms(self) -> list[str]:
        """Add each term's passages, weightiest term first, while the budget lasts. Returns the rest."""
        weights, holders = self._query.weights, self._query.holders
        common = []
        for term in sorted(filter(holders.get, weights), key=weights.__getitem__, reverse=True):
            if holders[term] <= self._budget or self._is_short():
                self._budget -= holders[term]
                self.holding[term] = self._postings.keys(expression(term), self._lanes)
                self._add(self.holding[term], weights[term])
            else:
                common.append(term)
        return common

    def _add_related_forms(self) -> None:
        for term, forms in self._query.related.items():
            if self._budget > 0 or not self._query.holders[term]:
                match = " OR ".join(f'"{form.strip()}"' + "*" * (form[-1] != " ") for form in forms)
                keys = self._postings.newest(match, self._lanes, _CONTENDERS)
                self._budget -= len(keys)
                without_term = sorted(set(keys).difference(self.holding.get(term, ())))
                self._add(without_term, RELATED * self._query.weights[term])

    def _add_common_terms(self, common: list[str]) -> None:
        """A common term brings in no passage of its own; it only reorders the leaders."""
        if common:
            leaders = self._ranked()[: self._wanted + 80 + self._query.passages // 200]
            for term in common[:4]:
                self.holding[term] = self._postings.among(term, leaders)
                self._add(self.holding[term], self._query.weights[term])

    def _add_headings(self) -> None:
        """Many passages tie on a query of a word or two, so favour those that have it in the title."""
        if len(self.holding) <= 2 and len(self._sums) > self._wanted:
            for term in self.holding:
                keys = self._postings.keys(f'"{HEADING_MARK}{term}"', self._lanes)
                self._add(keys, HEADING * self._query.weights[term])

    def add_shared_characters(self) -> None:
        """Fill a short list with passages that share characters, though no pair, with the query."""
        chars = characters(self._query.weights)[:24]
        if len(chars) > 3 and self._is_short():
            lists = (self._postings.newest(expression(char), self._lanes, _CONTENDERS) for char in chars)
            found = Counter(key for keys in lists for key in keys)
            for key, count in found.items():
                if count > 1:
                    self._add([key], 0.01 * count)

    def best(self) -> list[int]:
        """The leading passages of the leading notes."""
        taken: dict[int, int] = {}
        keys = []
        for key in self._ranked():
            note_id = key >> NOTE_SHIFT
            taken[note_id] = taken.get(note_id, 0) + 1
            if len(taken) > self._wanted:
                break
            if taken[note_id] <= _PASSAGES_PER_NOTE:
                keys.append(key)
        return keys

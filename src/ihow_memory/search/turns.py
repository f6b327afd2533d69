"""Ranking a project's past turns. docs/ranking.md explains the method."""

import math
from collections import Counter

from ..index.passages import HEADING_MARK, needle
from ..index.postings import NOTE_SHIFT, expression
from ..index.terms import terms
from ..index.turns import Place, Turns
from .relevance import RELATED, Query, specificity
from .shortlist import Shortlist

_QUERY_CHARS, _QUERY_TERMS, _SCORED = 10_000, 32, 50
_SHORTLISTED_AS = 15_000  # turns are longer than passages, so the shortlist stops growing at this many
_NEARBY = {-2: 0.3, -1: 0.6, 1: 0.4, 2: 0.2}  # what a term is worth when only a turn this far away holds it
_SESSION = 0.25  # the part of a score that comes from the session's best turn


def rank(turns: Turns, text: str, limit: int) -> list[tuple[Place, float]]:
    """The best turns for a query, each with a score on the scale of a note's."""
    postings, counts = turns.postings, Counter(terms(text := text[:_QUERY_CHARS]))
    opening = set(terms(text.lstrip().partition("\n")[0]))
    stress = {term: (1 + math.log(count)) * (1 + (term in opening)) for term, count in counts.items()}
    chosen = sorted(stress, key=lambda term: -stress[term] * specificity(term))[:_QUERY_TERMS]
    total, mean_size = postings.totals()
    query = Query([], turns.holders(chosen), total, mean_size)
    weights = query.weights = {term: weight * stress[term] for term, weight in query.weights.items()}
    query.passages = min(total, _SHORTLISTED_AS)
    shortlist = Shortlist(postings, query, [0], max(limit, _SCORED))
    listed = shortlist.best()
    if sum(query.holders.values()) > 1000:  # the shortlist may have missed an old turn with only common terms
        weightiest = sorted(filter(query.holders.get, weights), key=weights.__getitem__)[-4:]
        listed += postings.newest(" AND ".join(map(expression, weightiest)), [0], 10)
    held = {key >> NOTE_SHIFT: tokens for key, _, _, tokens, _ in postings.read(listed)}

    nearby: dict[int, dict[str, float]] = {turn: {} for turn in held}
    pairs = turns.neighbours(list(held))
    keys = {other << NOTE_SHIFT for _, other, _ in pairs}
    for term, holding in shortlist.holding.items():
        found = keys.intersection(holding)
        for turn, other, distance in pairs if found else ():
            if other << NOTE_SHIFT in found:
                nearby[turn][term] = max(nearby[turn].get(term, 0), _NEARBY[distance])

    # A long query shares many words with any long turn, so length, repeats and headings then count for more.
    length = len(chosen) / _QUERY_TERMS
    saturation, length_effect, heading = 0.5 + 1.5 * length, length, 0.25 + 0.75 * length
    sought = [(term, weight, needle(term), needle(HEADING_MARK + term)) for term, weight in weights.items()]

    def score(turn: int) -> float:
        tokens, credit = held[turn], 0.0
        headings = tokens[tokens.find(f" {HEADING_MARK}") :]
        damping = saturation * (1 - length_effect + length_effect * tokens.count(" ") / mean_size)
        for term, weight, plain, marked in sought:
            if count := tokens.count(plain):
                credit += weight * (
                    count * (1 + saturation) / (count + damping) + heading * (marked in headings)
                )
            else:
                is_related = any(map(tokens.__contains__, query.related.get(term, ())))
                credit += weight * max(RELATED * is_related / max(1, damping), nearby[turn].get(term, 0))
        return credit / sum(weights.values()) / (1 + heading / 2)

    scores = sorted(((score(place.id), place) for place in turns.with_ids(list(held))), reverse=True)
    best = {place.session: own for own, place in reversed(scores)}
    hits = [(place, own + _SESSION * (best[place.session] - own)) for own, place in scores]
    return sorted(hits, key=lambda hit: -hit[1])[:limit]

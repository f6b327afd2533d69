"""Ranking a project's past turns. docs/ranking.md explains the method."""

import math
from collections import Counter

from ..index.passages import HEADING_MARK, needle
from ..index.postings import NOTE_SHIFT
from ..index.terms import terms
from ..index.turns import Place, Turns
from .relevance import RELATED, Query, specificity
from .shortlist import Shortlist

_QUERY_CHARS, _QUERY_TERMS, _SCORED = 10_000, 32, 60
_NEARBY = {-1: 0.6, 1: 0.4, -2: 0.3, 2: 0.2}  # what a term is worth when only a turn this far away holds it


def rank(turns: Turns, text: str, limit: int) -> list[tuple[Place, float]]:
    """The best turns for a query, each with a score on the scale of a note's."""
    postings, counts = turns.postings, Counter(terms(text := text[:_QUERY_CHARS]))
    opening = set(terms(text.lstrip().partition("\n")[0]))
    stress = {term: (1 + math.log(count)) * (1 + (term in opening)) for term, count in counts.items()}
    chosen = sorted(stress, key=lambda term: -stress[term] * specificity(term))[:_QUERY_TERMS]
    query = Query([], turns.holders(chosen), *(totals := postings.totals()))
    query.weights = {term: weight * stress[term] for term, weight in query.weights.items()}
    query.passages = min(query.passages, 15_000)  # turns are slow to read, so the shortlist stops growing
    rows = postings.read(Shortlist(postings, query, [0], max(limit, _SCORED)).best())
    held = {key >> NOTE_SHIFT: tokens for key, _, _, tokens, _ in rows}
    places = turns.with_ids(list(held))
    at = {(place.session, place.number): held[place.id] for place in places}
    sought = [(needle(term), weight, query.related.get(term, ())) for term, weight in query.weights.items()]
    # A long query shares many words with any long turn, so length, repeats and headings then count for more.
    length = len(chosen) / _QUERY_TERMS
    saturation, heading = 0.5 + 1.5 * length, 0.25 + 0.75 * length

    def score(place: Place) -> float:
        tokens, credit = held[place.id], 0.0
        headings = tokens[tokens.find(f" {HEADING_MARK}") :].replace(f" {HEADING_MARK}", " ")
        damping = saturation * (1 - length + length * tokens.count(" ") / totals[1])
        near = [(at[k], n) for by, n in _NEARBY.items() if (k := (place.session, place.number + by)) in at]
        for term, weight, forms in sought:
            if uses := tokens.count(term):
                credit += weight * (uses * (1 + saturation) / (uses + damping) + heading * (term in headings))
            elif forms and any(map(tokens.__contains__, forms)):
                credit += weight * RELATED / max(1, damping)
            elif near:
                credit += weight * max(share * (term in other) for other, share in near)
        return credit / sum(query.weights.values()) / (1 + heading / 2)

    scores = sorted(((score(place), place) for place in places), reverse=True)
    best = {place.session: own for own, place in reversed(scores)}
    hits = [(place, 0.75 * own + 0.25 * best[place.session]) for own, place in scores]
    return sorted(hits, key=lambda hit: -hit[1])[:limit]

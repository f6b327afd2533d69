"""Ranking a project's past turns."""

from ..index.turns import Place, Turns
from .lexical import ByWords


def rank(turns: Turns, query: str, limit: int) -> list[tuple[Place, float]]:
    """The best turns for a query, each with a score on the scale of a note's."""
    scores = {hit.note_id: hit.score for hit in ByWords(turns.postings).search(query, [0], limit)}
    return sorted(
        ((place, scores[place.id]) for place in turns.with_ids(list(scores))), key=lambda hit: -hit[1]
    )

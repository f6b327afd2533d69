"""Ranking one store by words and meaning together.

Closeness is a cosine less what the two texts would reach by luck, in standard deviations for this model.
"""

import math
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from ...index.database import Database
from ...index.vectors import in_lanes
from ..lexical import ByWords, Hit, best_of_each_note, requests_in
from .encoder import Chance, Encoder, Vectors
from .windows import WINDOW_CHARS, Window, windows

_MEANING = 0.25  # a unit of closeness, as a lexical score
_RELATED = -2.0  # below this closeness, meaning adds nothing to a search
_NOT_YET_EMBEDDED = 1.0  # the closeness assumed of such a note if it shares words
_SAME_SUBJECT = 1.7
_SHARED_WORDS = 2.5  # what a whole lexical match adds to closeness at the recall gate
_BAR, _BAR_PER_DECADE = -0.5, 0.5
_RUNNER_UP, _FAR_BEHIND = 0.25, 1.0  # distances from the best score
_CANDIDATES = 20


class Hybrid:
    """Has the same methods as ByWords. One thread adds vectors while others search."""

    def __init__(self, db: Database, encoder: Encoder, chance: Chance) -> None:
        self.db, self._encoder, self._chance, self.size = db, encoder, chance, 0
        self._words = ByWords(db.postings)
        self._vectors = np.empty((0, chance.prompts.shape[1]), np.float32)
        self._places = np.empty(0, [("note", "i8"), ("start", "i4"), ("end", "i4"), ("luck", "f4")])

    def add(self, added: list[Window], packed: list[bytes]) -> None:
        """Windows come in the order of their notes' ids."""
        vectors = np.frombuffer(b"".join(packed), "<f2").reshape(len(added), -1).astype(np.float32)
        start, end = self.size, self.size + len(added)
        if end > len(self._places):  # room that is not written to takes no memory
            grown = np.empty((2 * end, vectors.shape[1]), np.float32)
            grown[:start] = self._vectors[:start]
            self._vectors, self._places = grown, np.resize(self._places, 2 * end)
        self._vectors[start:end] = vectors
        lucks = self._chance.of(vectors)
        self._places[start:end] = [(*window[:3], luck) for window, luck in zip(added, lucks, strict=True)]
        self.size = end

    def search(self, query: str, lanes: Collection[int], limit: int) -> list[Hit]:
        worded = self._words.search(query, lanes, max(limit, _CANDIDATES))
        ranked = self._ranked(self._closeness(query), _RELATED, worded, lanes, limit)
        return [hit for hit, _ in ranked[:limit]]

    def recall(self, prompt: str, lanes: Collection[int], limit: int) -> list[Hit]:
        sure = self._words.recall(prompt, lanes, limit)
        if not self.size:
            return sure
        credit = {hit.note_id: _SHARED_WORDS * hit.score for hit in sure}
        found: list[Hit] = []
        for request, doubt in requests_in(prompt.strip()):
            # A larger store holds a nearer note by luck.
            bar = _BAR + _BAR_PER_DECADE * math.log10(20 + self.size) + doubt
            worded = [*sure, *self._words.search(request, lanes, _CANDIDATES)]
            ranked = self._ranked(self._closeness(request), bar - 1, worded, lanes, limit)
            passed = {
                hit
                for hit, near in ranked
                if (hit.note_id in credit if near is None else near + credit.get(hit.note_id, 0) > bar)
            }
            best = max((hit.score for hit in passed), default=math.inf)
            found += [h for h, _ in ranked if best - h.score < (_FAR_BEHIND if h in passed else _RUNNER_UP)]
        return best_of_each_note(found)[:limit]

    def similar(self, text: str, lanes: Collection[int], limit: int) -> list[Hit]:
        closeness = self._closeness(next((window.text for window in windows(0, text)), ""))
        usual = max(0, float(closeness.sum()) / (len(closeness) + 50))  # a store may be all on one subject
        near = [hit for hit, _ in self._ranked(closeness, _SAME_SUBJECT + usual, [], lanes, limit)]
        return best_of_each_note([*self._words.similar(text, lanes, limit), *near])[:limit]

    def _closeness(self, text: str) -> Vectors:
        """The text's closeness to each window, in the order in which they were added."""
        if not (size := self.size) or not text.strip():  # size first: `add` only grows the arrays
            return np.empty(0, np.float32)
        vector = self._encoder.embed(text.strip()[: 2 * WINDOW_CHARS])
        luck = self._places["luck"][:size] + self._chance.of(vector)
        return np.asarray((self._vectors[:size] @ vector - luck) / self._chance.spread)

    def _ranked(
        self, closeness: Vectors, least: float, worded: list[Hit], lanes: Collection[int], limit: int
    ) -> list[tuple[Hit, float | None]]:
        """The lexical hits and the nearest other notes, best first, each with its closeness if known."""
        places = self._places[: len(closeness)]
        notes = np.ascontiguousarray(places["note"])
        near = np.flatnonzero(closeness > least)
        nearest = self._in_lanes(notes[near[np.argsort(-closeness[near])]], lanes, max(limit, _CANDIDATES))
        hits = {note: Hit(note, 0, 0, 0) for note in nearest} | {hit.note_id: hit for hit in worded}
        ranked: list[tuple[Hit, float | None]] = []
        for hit in hits.values():
            first, last = notes.searchsorted([hit.note_id, hit.note_id + 1])
            if first == last:
                ranked.append((hit._replace(score=hit.score + _bonus(_NOT_YET_EMBEDDED)), None))
                continue
            best = first + closeness[first:last].argmax()
            value = float(closeness[best])
            cites_words = hit.score > max(0, _MEANING * value)
            span = (hit.start, hit.end) if cites_words else places[best].item()[1:3]
            ranked.append((Hit(hit.note_id, hit.score + _bonus(value), *span), value))
        return sorted(ranked, key=lambda pair: (-pair[0].score, -pair[0].note_id))

    def _in_lanes(self, ordered: NDArray[np.int64], lanes: Collection[int], enough: int) -> list[int]:
        """The index alone knows which notes still exist, and who may see them."""
        reach = 4 * enough
        while True:
            found = in_lanes(self.db, ordered[:reach].tolist(), list(lanes), enough)
            if len(found) == enough or reach >= len(ordered):
                return found
            reach *= 8


def _bonus(closeness: float) -> float:
    return _MEANING * max(0, closeness - _RELATED)

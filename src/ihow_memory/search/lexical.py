"""Ranking by words, for search, prompt recall and close notes. docs/ranking.md explains the method."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import combinations
from typing import NamedTuple

from ..index.passages import REVISES, file_token
from ..index.postings import NOTE_SHIFT, Postings, expression, keys_of
from ..index.terms import RUN_END, STOP_WORDS, terms, tokens
from ..policy.errors import complaints_in
from ..policy.quotes import QUESTION, own_sentences
from .relevance import ELSEWHERE, RELATED, Match, Query, most_specific, specificity
from .shortlist import Shortlist

_QUERY_CHARS = 10_000
_QUERY_TERMS = 200
_PROMPT_TERMS = 32
_SHORT_PROMPT = 300
# The extra evidence that recall needs from each part of a long prompt.
_QUESTION_DOUBT, _END_DOUBT, _ERROR_DOUBT, _ASIDE_DOUBT = 0.3, 1.5, 1.5, 2
_SENTENCE_BREAK = re.compile(r"\n|(?<=[.?!:])\s|(?<=[。？！：])")
_FOLDERS = re.compile(r"(?a)(?<![\w./-])[\w./-]*/(?=[\w-]+\.[a-z])")  # they say little about a task
_NOTE_TERMS = 12
_NEWEST = 32


class Hit(NamedTuple):
    note_id: int
    score: float  # higher is better; about 1 when the passage holds the whole query, in any store
    start: int  # the best passage, as offsets into the note's text
    end: int


class ByWords:
    """Ranks one store's notes by the words that they share with a text."""

    def __init__(self, postings: Postings) -> None:
        self._postings = postings

    def search(self, query: str, lanes: Collection[int], limit: int) -> list[Hit]:
        """The notes that share a term with the query, best first."""
        query = query[:_QUERY_CHARS]
        ordered = terms(query) or [token for token in tokens(query).split() if token[-1] != RUN_END]
        weighed = self._weigh(ordered, _QUERY_TERMS)
        shortlist = Shortlist(self._postings, weighed, lanes, limit)
        shortlist.add_shared_characters()
        return [hit for hit, _ in _rank(self._postings, weighed, shortlist)[:limit]]

    def recall(self, prompt: str, lanes: Collection[int], limit: int) -> list[Hit]:
        """The notes that are relevant enough to inject unasked, best first."""
        requests = requests_in(prompt.strip())
        hits = [hit for request, doubt in requests for hit in self._relevant(request, doubt, lanes, limit)]
        return best_of_each_note(hits)[:limit]

    def knowing(self, errors: list[str], lanes: Collection[int], limit: int) -> list[Hit]:
        """The notes that are relevant enough to one of these error lines, best first."""
        hits = [hit for error in errors for hit in self._relevant(error, _ERROR_DOUBT, lanes, limit)]
        return best_of_each_note(hits)

    def _relevant(self, request: str, doubt: float, lanes: Collection[int], limit: int) -> list[Hit]:
        query = self._weigh(terms(_FOLDERS.sub(" ", request)), _PROMPT_TERMS)
        held = frozenset(filter(query.holders.get, query.holders))
        at_best = dict.fromkeys(query.related, RELATED) | dict.fromkeys(held, 1.0)
        if not query.is_beyond_chance(Match(0, at_best, 0, held), doubt):
            return []
        ranked = _rank(self._postings, query, Shortlist(self._postings, query, lanes, limit))
        best = ranked[0][0].score if ranked else 0
        passed = {h for h, match in ranked if h.score >= best / 2 and query.is_beyond_chance(match, doubt)}
        # Once the prompt is known to be about something stored, the runners-up are worth their place.
        return [hit for hit, _ in ranked if hit in passed or (passed and hit.score >= max(0.7 * best, 0.2))]

    def similar(self, text: str, lanes: Collection[int], limit: int) -> list[Hit]:
        """Notes on the same subject as the text. Reads a bounded part of the index, newest first."""
        weights = {term: specificity(term) for term in most_specific(terms(text[:600])[:60], _NOTE_TERMS)}
        rarest = sorted(weights, key=weights.__getitem__, reverse=True)[:5]
        lists = {term: self._postings.newest(expression(term), lanes, _NEWEST) for term in rarest}
        # Only a common term's newest passages were read. To reach older ones, look such terms up together.
        common = [expression(term) for term in rarest if len(lists[term]) == _NEWEST]
        groups = {*combinations(common[:3], 2), tuple(common)} if len(common) > 1 else set()
        together = [
            self._postings.newest(" AND ".join(group), lanes, _NEWEST // 2) * len(group)
            for group in sorted(groups)
        ]
        votes = Counter(key for keys in (*lists.values(), *together) for key in keys)
        hits = []
        for key, start, end, held, _ in self._postings.read([key for key, _ in votes.most_common(limit + 6)]):
            shared = [term for term in weights if f" {term} " in held]
            if len(shared) >= min(2, len(weights)):
                of_text = sum(weights[term] for term in shared) / sum(weights.values())
                of_note = len(shared) / (len(set(held.split()) - STOP_WORDS) or 1)
                if max(of_text, of_note) >= 0.4:
                    hits.append(Hit(key >> NOTE_SHIFT, (of_text + of_note) / 2, start, end))
        return best_of_each_note(hits)[:limit]

    def naming(self, path: str, lanes: Collection[int], limit: int) -> list[Hit]:
        """The newest passages that name a file with this one's last part."""
        return self._newest(expression(file_token(path)), lanes, limit)

    def corrections(self, subjects: Iterable[str], lanes: Collection[int], limit: int) -> list[Hit]:
        """The newest notes that say that something has changed, and hold one of these terms."""
        match = " OR ".join(map(expression, subjects))
        return self._newest(f"{expression(REVISES)} AND ({match})", lanes, limit) if match else []

    def _newest(self, match: str, lanes: Collection[int], limit: int) -> list[Hit]:
        keys = self._postings.newest(match, lanes, limit)
        rows = self._postings.read(keys) if keys else ()
        return [Hit(key >> NOTE_SHIFT, 1, start, end) for key, start, end, _, _ in rows]

    def _weigh(self, ordered: list[str], most_terms: int) -> Query:
        chosen, totals = most_specific(ordered, most_terms), self._postings.totals()
        holders = {term: self._postings.known_count(expression(term)) for term in chosen}
        return Query(ordered, holders, *totals)


def _rank(postings: Postings, query: Query, shortlist: Shortlist) -> list[tuple[Hit, Match]]:
    """Each shortlisted note with its best passage, best first."""
    best: dict[int, tuple[Hit, Match]] = {}
    whole = 0.7 * sum(query.weights.values())
    for key, start, end, held, siblings in postings.read(shortlist.best()):
        note_id = key >> NOTE_SHIFT
        match = query.match(held)
        score = match.score + (_elsewhere(note_id, siblings, match, query, shortlist) if siblings else 0)
        if note_id not in best or score / whole > best[note_id][0].score:
            best[note_id] = Hit(note_id, score / whole, start, end), match
    return sorted(best.values(), key=lambda scored: _order(scored[0]))


def _elsewhere(note_id: int, siblings: int, match: Match, query: Query, shortlist: Shortlist) -> float:
    """Credit for the query's terms in a note's other passages. A longer note gets less for each."""
    lowest, highest = keys_of(note_id)
    credit = 0.0
    for term, keys in shortlist.holding.items():
        count = bisect_right(keys, highest) - bisect_left(keys, lowest) - (match.shared.get(term) == 1)
        if count > 0:
            credit += query.weights[term] * count / (count + math.sqrt(siblings) / 2)
    return ELSEWHERE * credit


def requests_in(prompt: str) -> list[tuple[str, float]]:
    """The parts of a prompt that may ask something, each with the extra evidence that it needs.

    People ask in their own words, at the start or the end. What they paste shares much with any note by luck.
    """
    if len(prompt) <= _SHORT_PROMPT and "\n" not in prompt:
        return [(prompt, 0)]
    sentences, is_report = own_sentences(prompt)
    errors = [(error, _ERROR_DOUBT) for error in complaints_in(prompt)[:2]]
    if not is_report and len(own := " ".join(sentences)) <= _SHORT_PROMPT:
        return [(own, 0), *errors]
    asides = sorted(sentences[1:-1], key=len, reverse=True)[:6]
    opening = _opening(_SENTENCE_BREAK.split(prompt[:_SHORT_PROMPT]))
    closing = _opening(reversed(_SENTENCE_BREAK.split(prompt[-_SHORT_PROMPT:])))
    doubts = {True: _QUESTION_DOUBT, False: _END_DOUBT}
    ends = [(end, doubts[QUESTION.occurs_in(end.strip())]) for end in (opening, closing)]
    return [*ends, *errors, *((aside, _ASIDE_DOUBT) for aside in asides if aside)]


def _opening(sentences: Iterable[str]) -> str:
    """The first sentences, as far as one that says more than hello or thanks."""
    opening = ""
    for sentence in sentences:
        opening += f" {sentence}"
        if sum(map(specificity, terms(sentence))) >= 3:
            break
    return opening


def _order(hit: Hit) -> tuple[float, int]:
    return -hit.score, -hit.note_id


def best_of_each_note(hits: list[Hit]) -> list[Hit]:
    best: dict[int, Hit] = {}
    for hit in sorted(hits, key=_order):
        best.setdefault(hit.note_id, hit)
    return list(best.values())

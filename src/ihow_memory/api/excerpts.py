"""The one piece of history that is given unasked: for an error, or a question about the past."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from .. import clock
from ..index.terms import terms
from ..index.turns import searchable_text
from ..policy.errors import complaints_in
from ..policy.past import Past, asks_about_past
from ..recall import past
from ..search.gist import evidence, gist, is_same_error
from ..store.history import KeptTurn
from ..text import sha256
from .memory import Memory
from .past import PastTurn, matching_turns, session_at

_INDEX_SECONDS = 0.5  # the most that a turn waits for history to be indexed
_CONSIDERED, _CONSIDERED_BY_DATE, _COMPARED = 12, 200, 4


@dataclass
class Excerpt:
    text: str
    turns: list[KeptTurn]
    why: str


def excerpt_for(memory: Memory, prompt: str) -> Excerpt | None:
    """An earlier session's turns, if the prompt asks about the past, or holds an error that they met."""
    question = asks_about_past(prompt, memory.now)
    return (question and _answer_to(memory, question, prompt)) or excerpt_for_error(memory, prompt)


def excerpt_for_error(memory: Memory, text: str) -> Excerpt | None:
    """The latest fix, in an earlier session, of an error that this prompt or output holds."""
    episodes = [past.episode(session_at(memory, hit.place, 0, 2)[1]) for hit in _met(memory, text)]
    if not (best := max(episodes, key=lambda turns: (bool(turns[-1].files), turns[0].at), default=None)):
        return None
    return _excerpt(memory, best, text, "it met the same error")


def _met(memory: Memory, text: str) -> list[PastTurn]:
    hits = ((error, hit) for error in complaints_in(text) for hit in _earlier(memory, error))
    met = (hit for error, hit in hits if any(is_same_error(error, other) for other in _errors_of(hit.turn)))
    return list(islice(met, _COMPARED))


def _answer_to(memory: Memory, question: Past, prompt: str) -> Excerpt | None:
    since, until = (clock.instant(at) if at else "" for at in (question.since, question.until))
    subject, met = " ".join([question.subject, *complaints_in(prompt)]), _met(memory, prompt)
    wanted = gist(subject)

    def fit(turn: KeptTurn) -> float:
        # A turn that only asked the same question may have no answer of its own to give.
        is_echo = not turn.files and asks_about_past(turn.prompt, memory.now)
        shared = evidence(wanted, frozenset(terms(" ".join([searchable_text(turn), *turn.files]))))
        shared *= 1.3 if since <= turn.at < until or any(hit.turn == turn for hit in met) else 1
        return shared * (0.7 if is_echo else 1)

    if evidence(wanted) >= 2:
        spans = dict.fromkeys([(since, until), ("", "")])  # people misremember dates
        hits = met + [hit for span in spans for hit in islice(_earlier(memory, subject, *span), _COMPARED)]
        least = min(0.5 * evidence(wanted), 2.5 + 0.08 * evidence(wanted))
        fitting = [(score, hit) for hit in hits if (score := fit(hit.turn)) >= least]
        best = max(fitting, key=lambda scored: scored[0])[1] if fitting else None
    else:  # "what did we do yesterday?"
        is_wanted = _errors_of if question.about_error else lambda turn: turn.files or turn.todos
        dated = _earlier(memory, "", since, until) if since else ()
        best = next((hit for hit in dated if is_wanted(hit.turn)), None)
    if not best:
        return None
    turns = past.episode(session_at(memory, best.place, 0, 2)[1], wanted)
    return _excerpt(memory, turns, subject, "the prompt asks about the past")


def _excerpt(memory: Memory, turns: list[KeptTurn], query: str, why: str) -> Excerpt:
    warning = memory.lost_paths("\n".join(part for t in turns for part in (t.answer, *t.files)), turns[-1].at)
    return Excerpt(past.excerpt_text(turns, query, memory.caller.host, warning), turns, why)


def _earlier(memory: Memory, query: str, since: str = "", until: str = "") -> Iterator[PastTurn]:
    limit = _CONSIDERED if query else _CONSIDERED_BY_DATE
    hits = matching_turns(memory, query, limit, since, until, _INDEX_SECONDS)
    return (hit for hit in hits if hit.place.session != sha256(memory.caller.session))


def _errors_of(turn: KeptTurn) -> list[str]:
    texts = [*(failure.output for failure in turn.failures), turn.prompt]
    return [line for text in texts for line in complaints_in(text)]

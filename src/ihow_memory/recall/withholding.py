"""Keeping forgotten, purged and flagged notes out of the other places where their words were kept.

A prompt or an answer may repeat a note in other words, so sentences are compared by their gist.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from ..policy.directives import flag_reason
from ..search.gist import gist
from ..sessions.work import Work
from ..store.turn import Failure, Todo, Turn

WITHHELD = "[withheld]"
AnyTurn = TypeVar("AnyTurn", bound=Turn)
_SENTENCE = re.compile(r"\S.*?(?:[.!?;](?=\s|$)|[。！？；]|$)", re.MULTILINE)


@lru_cache(4096)
def sentence_gists(text: str) -> list[frozenset[str]]:
    """In a longer text, a sentence of a word or two says too little to be recognised."""
    gists = list(filter(None, map(gist, _SENTENCE.findall(text))))
    return [each for each in gists if len(each) >= 3] or ([gist(text)] if gists else [])


def blurred(terms: frozenset[str]) -> frozenset[str]:
    """Each term as a 12-bit hash, which so many words share that the text cannot be read back from them."""
    return frozenset(f"{zlib.crc32(term.encode()) & 0xFFF:03x}" for term in terms)


def trace_of(text: str) -> str:
    """What may be stored to recognise a text that must not be kept itself."""
    return "|".join(" ".join(sorted(blurred(each))) for each in sentence_gists(text))


class Sentences:
    """The gists of some withheld sentences, listed by term."""

    def __init__(self, texts: Iterable[str] = (), traces: Iterable[str] = ()) -> None:
        self._holding: dict[str, list[frozenset[str]]] = {}
        known = {each for text in texts for each in sentence_gists(text)}
        known |= {
            frozenset(f"~{code}" for code in each.split()) for trace in traces for each in trace.split("|")
        }
        for sentence in known:
            for term in sentence:
                self._holding.setdefault(term, []).append(sentence)

    def __bool__(self) -> bool:
        return bool(self._holding)

    def shared_with(self, terms: frozenset[str]) -> Counter[frozenset[str]]:
        """How many of these terms each sentence has."""
        forms = (*terms, *(f"~{code}" for code in blurred(terms)))
        return Counter(sentence for form in forms for sentence in self._holding.get(form, ()))


class Withheld:
    """With `dangers`, a sentence that would be flagged as a note is withheld too."""

    def __init__(self, sources: Iterable[Sentences], *, dangers: bool = True) -> None:
        self._sources, self._dangers = list(filter(None, sources)), dangers

    def _shared(self, terms: frozenset[str]) -> list[tuple[frozenset[str], int]]:
        return [pair for source in self._sources for pair in source.shared_with(terms).items()]

    def covers(self, text: str) -> bool:
        """Whether a text says nothing beyond what is withheld."""
        gists = sentence_gists(text)
        return bool(gists) and all(any(n >= 0.9 * len(each) for _, n in self._shared(each)) for each in gists)

    def text(self, text: str, said: set[frozenset[str]] | None = None) -> str:
        """The text with a mark in place of each withheld sentence.

        `said` gathers the sentences that were found. An answer to one needs to share less to be withheld.
        """
        is_dangerous, earlier = self._dangers and flag_reason(text), frozenset(said or ())

        def shown(sentence: re.Match[str]) -> str:
            terms = gist(sentence[0]) if self._sources else frozenset[str]()
            found = {
                known
                for known, count in self._shared(terms)
                if _repeats(count, len(known), len(terms))
                or (known in earlier and count >= min(2, len(terms)))
            }
            if said is not None:
                said.update(found)
            return WITHHELD if found or (is_dangerous and flag_reason(sentence[0])) else sentence[0]

        kept = _SENTENCE.sub(shown, text) if self._sources or is_dangerous else text
        return WITHHELD if is_dangerous and flag_reason(kept) else kept  # the danger spans sentences

    def turn(self, turn: AnyTurn) -> AnyTurn:
        said: set[frozenset[str]] = set()
        changes = {
            "prompt": self.text(turn.prompt, said),
            "answer": self.text(turn.answer, said),
            "todos": turn.todos and [Todo(content=self.text(t.content), status=t.status) for t in turn.todos],
            "failures": [
                Failure(command=self.text(f.command), output=self.text(f.output)) for f in turn.failures
            ],
        }
        return turn.model_copy(update=changes)

    def work(self, work: Work) -> Work:
        said: set[frozenset[str]] = set()
        changes: dict[str, object] = {}
        for name in ("objective", "latest_request"):
            changes[name] = self.text(getattr(work, name), said)
        for name in ("decisions", "completed", "pending"):
            changes[name] = [self.text(item) for item in getattr(work, name)]
        changes["answer"] = self.text(work.answer, said)
        masked = work.model_copy(update=changes)
        # A checkpoint's narrative is JSON of the parts above, and would not survive losing a sentence.
        is_rebuilt = work.checkpoint and masked != work
        return masked.model_copy(update={"narrative": "" if is_rebuilt else self.text(work.narrative)})


def _repeats(shared: int, known: int, own: int) -> bool:
    """Whether a sentence with `own` terms repeats one with `known` terms, given how many they share."""
    if known == 1:
        return own == 1
    says_most_of_it = shared >= max(2, 0.7 * known) and (known > 3 or own <= known + 4)
    return says_most_of_it or shared >= max(3, 0.75 * own)

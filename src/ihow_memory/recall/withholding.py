"""Keeping forgotten, purged and flagged notes out of the other places where their words were kept.

A prompt or an answer may repeat a note in other words, so sentences are compared by their gist.
"""

import re
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..index.terms import terms
from ..policy.directives import flag_reason
from ..policy.wording import is_negated
from ..search.gist import gist
from ..search.relevance import specificity
from ..sessions.work import Work
from ..store.turn import Failure, Todo, Turn

WITHHELD = "[withheld]"
_SENTENCE = re.compile(r"\S.*?(?:[.!?;](?=\s|$)|[。！？；]|$)", re.MULTILINE)
# A word with a capital letter, but not a sentence's first.
_NAME = re.compile(r"(?<=[^\s.] )[A-Z]\w\w+|(?<=[^\x00-\x7f])[A-Z][A-Za-z]{2,}")
_WORD = re.compile(r"[A-Za-z\d]{3,}")


class Sentence(NamedTuple):
    """What a withheld sentence is recognised by."""

    terms: frozenset[str]
    numbers: frozenset[str]
    rarest: frozenset[str]  # several terms if they tie
    names: frozenset[str]
    is_negated: bool

    def is_in(self, own: frozenset[str]) -> bool:
        """Whether a sentence with these terms repeats it. One with another value does not."""
        shared, known = len(self.terms & own), len(self.terms)
        says_most = shared >= 0.7 * known and len(own) <= (3 * known + 4 if known > 2 else 2 * known - 1)
        if not (says_most or (shared >= 3 and shared >= 0.75 * len(own))):
            return False
        has_rarest = 2 * len(self.rarest & own) > len(self.rarest)
        return self.numbers <= own and (has_rarest or (bool(self.names) and self.names <= own))


@lru_cache(4096)
def sentences_of(text: str) -> list[Sentence]:
    """In a longer text, a sentence of a word or two says too little to be recognised."""
    parts = [part for part in _SENTENCE.findall(text) if len(gist(part)) >= 3] or [text]
    found = []
    for part in filter(gist, parts):
        own = gist(part)
        rarity = {term: specificity(term) for term in own}
        most = max(rarity.values())
        rarest = frozenset(term for term in own if rarity[term] == most)
        names = own.intersection(terms(" ".join(_NAME.findall(part))))
        found.append(Sentence(own, frozenset(filter(str.isdigit, own)), rarest, names, is_negated(part)))
    return found


def _blurred(words: frozenset[str]) -> frozenset[str]:
    """Each term as a 12-bit hash, which so many words share that the text cannot be read back from them."""
    return frozenset(f"~{zlib.crc32(word.encode()) & 0xFFF:03x}" for word in words)


def trace_of(text: str) -> str:
    """One line from which a text can be recognised, for where the text itself must not be kept."""
    return "|".join(
        ",".join([*(" ".join(sorted(_blurred(part))) for part in each[:4]), "not" * each.is_negated])
        for each in sentences_of(text)
    )


class Sentences:
    """Some withheld sentences, listed by the terms of which a repeat must hold at least one."""

    def __init__(self, texts: Iterable[str] = (), traces: Iterable[str] = ()) -> None:
        known = {each for text in texts for each in sentences_of(text)}
        for fields in (each.split(",") for trace in traces for each in trace.split("|")):
            if len(fields) == 5:
                words, numbers, rarest, names = (frozenset(field.split()) for field in fields[:4])
                known.add(Sentence(words, numbers, rarest, names, bool(fields[4])))
        self.holding: dict[str, list[Sentence]] = {}
        for sentence in known:
            for term in sentence.rarest | sentence.names:
                self.holding.setdefault(term, []).append(sentence)


class Withheld:
    """With `dangers`, a sentence that would be flagged as a note is withheld too."""

    def __init__(self, sources: Iterable[Sentences], *, dangers: bool = True) -> None:
        self._sources, self._dangers = [each.holding for each in sources if each.holding], dangers

    def repeated_by(self, sentence: str) -> set[Sentence]:
        """The withheld sentences that this one repeats. Saying the opposite is not repeating."""
        words = gist(sentence) if self._sources else frozenset[str]()
        return {
            each
            for own in (words, _blurred(words))
            for source in self._sources
            for term in source.keys() & own
            for each in source[term]
            if each.is_in(own) and each.is_negated == is_negated(sentence)
        }

    def covers(self, text: str) -> bool:
        """Whether a text says nothing beyond what is withheld."""
        return all(
            any(len(known.terms) >= 0.9 * len(gist(part)) for known in self.repeated_by(part))
            for part in _SENTENCE.findall(text)
        )

    def text(self, text: str, said: set[Sentence] | None = None) -> str:
        """The text with a mark in place of each withheld sentence.

        `said` gathers the sentences that were found. From then on, their names and numbers go too.
        """
        is_dangerous, said = self._dangers and flag_reason(text), set() if said is None else said

        def shown(sentence: re.Match[str]) -> str:
            said.update(found := self.repeated_by(sentence[0]))
            return WITHHELD if found or (is_dangerous and flag_reason(sentence[0])) else sentence[0]

        kept = _SENTENCE.sub(shown, text) if self._sources or is_dangerous else text
        if values := {term for each in said for term in (each.names | each.numbers or each.rarest)}:
            kept = _WORD.sub(lambda word: WITHHELD if values.intersection(terms(word[0])) else word[0], kept)
            for pair in sorted((term for term in values if not term.isascii()), key=kept.find):
                kept = kept.replace(pair, WITHHELD)
        return WITHHELD if is_dangerous and flag_reason(kept) else kept  # the danger spans sentences

    def turn[AnyTurn: Turn](self, turn: AnyTurn, said: set[Sentence] | None = None) -> AnyTurn:
        """Pass the same `said` for each turn of a session to withhold names and numbers from then on."""
        found = set() if said is None else said

        def shown(text: str) -> str:
            return self.text(text, found)

        changes = {
            "prompt": shown(turn.prompt),
            "answer": shown(turn.answer),
            "todos": turn.todos and [Todo(content=shown(t.content), status=t.status) for t in turn.todos],
            "failures": [Failure(command=shown(f.command), output=shown(f.output)) for f in turn.failures],
            "files": list(map(shown, turn.files)),
        }
        return turn.model_copy(update=changes)

    def work(self, work: Work) -> Work:
        said: set[Sentence] = set()
        shown = work.with_texts(lambda text: self.text(text, said))
        # A checkpoint's narrative is JSON of its other parts, and would not survive losing a sentence.
        narrative = "" if work.checkpoint and shown != work else self.text(work.narrative)
        anchors: dict[str, object] = {} if shown.files == work.files else {"git": None, "fingerprints": {}}
        return shown.model_copy(update={"narrative": narrative, **anchors})  # anchors name the files too

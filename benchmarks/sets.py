"""The labelled sets, and the notes and queries that the speed runs make of them."""

import random
import re
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from pydantic import BaseModel

_OWN = Path(__file__).with_name("sets")


class Doc(BaseModel):
    id: str
    text: str


class Query(BaseModel):
    text: str
    relevant: list[str]
    category: str = ""


class CodingSession(BaseModel):
    id: str
    prompt: str
    answer: str
    files: list[str]


class Lasting(BaseModel):
    prompt: str
    keep: str  # words that its note must hold


class Corpus(BaseModel):
    docs: list[Doc] = []
    sessions: list[CodingSession] = []
    queries: list[Query]


class Labelled(BaseModel):
    name: str
    corpora: list[Corpus] = []
    lasting: list[Lasting] = []
    passing: list[str] = []


class Sets:
    def __init__(self, folder: Path | None) -> None:
        self.folder, self._files = folder, dict[str, list[Labelled]]()
        for file in sorted([*_OWN.glob("*.json"), *(folder.glob("*.json") if folder else ())]):
            labelled = Labelled.model_validate_json(file.read_bytes())
            self._files.setdefault(re.sub("-(dev|test)$", "", labelled.name), []).append(labelled)

    def labelled(self, name: str) -> list[Labelled]:
        if name not in self._files:
            raise SystemExit(f"{self.folder} has no JSON file whose name field is {name!r}")
        return self._files[name]

    def corpora(self, name: str) -> list[Corpus]:
        return [corpus for file in self.labelled(name) for corpus in file.corpora]

    def docs(self, *names: str) -> list[str]:
        return [doc.text for name in names for corpus in self.corpora(name) for doc in corpus.docs]

    def queries(self, *names: str) -> list[str]:
        return [query.text for name in names for corpus in self.corpora(name) for query in corpus.queries]

    def notes(self, seed: str) -> Iterator[str]:
        """Distinct notes without end, English and Chinese by turns, each three docs joined."""
        chance, made = random.Random(seed), set[str]()
        for docs in cycle([self.docs("locomo-turn"), self.docs("cmrc-zh")]):
            if (note := " ".join(chance.sample(docs, 3))) not in made:
                made.add(note)
                yield note

    def questions(self) -> Iterator[str]:
        """The queries that go with those notes."""
        queries = self.queries("locomo-turn", "cmrc-zh")
        return cycle(random.Random(0).sample(queries, len(queries)))

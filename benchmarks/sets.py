"""The labelled sets, and the notes and queries that the speed runs make of them."""

import random
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from pydantic import BaseModel


class Doc(BaseModel):
    id: str
    text: str


class Query(BaseModel):
    text: str
    relevant: list[str]
    category: str = ""


class Corpus(BaseModel):
    docs: list[Doc]
    queries: list[Query]


class Labelled(BaseModel):
    name: str
    corpora: list[Corpus]


class Sets:
    def __init__(self, folder: Path) -> None:
        self.folder, self._corpora = folder, dict[str, list[Corpus]]()
        for file in sorted(folder.glob("*.json")):
            labelled = Labelled.model_validate_json(file.read_bytes())
            self._corpora.setdefault(labelled.name, []).extend(labelled.corpora)

    def corpora(self, name: str) -> list[Corpus]:
        if name not in self._corpora:
            raise SystemExit(f"{self.folder} has no JSON file whose name field is {name!r}")
        return self._corpora[name]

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

"""How often the right note is found, and how often an off-topic prompt gets anything."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean

from release.client import ToolError

from .client import Session
from .product import Bench, Home, emptied, repository
from .report import Table
from .sets import Corpus, Doc, Query, Sets

SAME, CROSS = "coding-notes, same language", "coding-notes, cross"
_TARGETS = {"locomo-session": "93", "locomo-facts": "74 / 67", "cmrc-zh": "96 / 88", SAME: "85 / 55"}
_SETS = (
    "locomo-session",
    "locomo-turn",
    "locomo-facts",
    "cmrc-zh",
    "coding-notes",
    "tuned-notes",
    "fresh-notes",
)
_JOINED = 8  # short notes in a long one
_OTHER_NOTES = 1000


class Saved:
    """A corpus in a project of its own, saved as a model would save it."""

    def __init__(self, session: Session, docs: list[Doc]) -> None:
        self.session, self._ids, self.held_back = session, dict[str, str](), 0
        for doc in docs:
            try:
                saved = session.write(doc.text)
            except ToolError:
                self.held_back += 1
            else:
                self._ids[doc.id] = saved["candidateId"][:8]  # in every path and #id that cites the note
                self.held_back += saved["autoPromote"].get("tier") == "flagged"

    def recalled(self, prompt: str) -> list[str]:
        probe = self.session.call("memory.context_probe", eventHint="prompt", promptDigest=prompt)
        return list(probe.get("citations", []))

    def is_answered(self, query: Query, shown: object) -> bool:
        return any(self._ids[doc] in str(shown) for doc in query.relevant if doc in self._ids)


def quality(bench: Bench) -> Iterator[Table]:
    home = Home(emptied(bench.work / "quality"), bench.command)
    return measure(bench, home, "Quality", _TARGETS, lambda session: None)


def measure(
    bench: Bench, home: Home, title: str, targets: dict[str, str], settle: Callable[[Session], None]
) -> Iterator[Table]:
    """`settle` waits until what was saved can be found."""
    projects = emptied(home.root / "corpora")
    with home.serve() as server:

        def save(docs: list[Doc]) -> Saved:
            project = repository(projects / str(len(list(projects.iterdir()))))
            saved = Saved(Session(server, project), docs)
            settle(saved.session)
            return saved

        method = (
            "Percent of queries with a relevant note in the top 5 of `memory.search`, and among the three"
            " that recall injects; percent of short off-topic prompts, and of other projects' bug reports,"
            " that got anything (at most 5 is the target, and 10 from long notes). Notes are saved with"
            " `memory.write_candidate`, without keywords, and those refused or flagged count as misses."
            " Targets are search / recall."
        )
        table = Table(title, method)
        for name in _SETS:
            corpora = [(corpus, save(corpus.docs)) for corpus in bench.sets.corpora(name)]
            _score(table, name, corpora, bench.sets)
        for name in ("tuned-notes", "fresh-notes"):
            short = bench.sets.docs(name)
            long = [
                Doc(id="", text="\n".join(short[at : at + _JOINED])) for at in range(0, len(short), _JOINED)
            ]
            _put_noise(table, f"{name}, joined into long notes", [save(long)], bench.sets)
        table.put_targets(targets)
        yield table
        yield _with_brief(bench, f"{title}, with the brief counted", save)


def _row(name: str, query: Query) -> str:
    return f"{name}, {'cross' if query.category == 'cross' else 'same language'}" if "notes" in name else name


def put_percent(table: Table, row: str, column: str, outcomes: list[bool]) -> None:
    percent = 100 * fmean(outcomes)
    table.put(row, column, f"{percent:.1f}", percent=percent)


def _score(table: Table, name: str, corpora: list[tuple[Corpus, Saved]], sets: Sets) -> None:
    found, recalled = defaultdict[str, list[bool]](list), defaultdict[str, list[bool]](list)
    for corpus, saved in corpora:
        for query in corpus.queries:
            found[_row(name, query)].append(saved.is_answered(query, saved.session.search(query.text)))
            recalled[_row(name, query)].append(saved.is_answered(query, saved.recalled(query.text)))
    held_back = sum(saved.held_back for _, saved in corpora)
    for row in found:
        table.put(row, "Queries", str(len(found[row])), count=len(found[row]))
        put_percent(table, row, "Search", found[row])
        put_percent(table, row, "Recall", recalled[row])
        if not row.endswith("cross"):
            _put_noise(table, row, [saved for _, saved in corpora], sets)
            table.put(row, "Notes held back", str(held_back), count=held_back)


def _put_noise(table: Table, row: str, stores: list[Saved], sets: Sets) -> None:
    for column, name in (("Off-topic", "offtopic"), ("Bug reports", "coding-sessions")):
        put_percent(
            table, row, column, [bool(s.recalled(text)) for s in stores for text in sets.queries(name)]
        )


def _with_brief(bench: Bench, title: str, save: Callable[[list[Doc]], Saved]) -> Table:
    method = (
        "Percent of first prompts of a session whose injected text, brief included, has the right note."
        " The other notes come from locomo-facts and cmrc-zh, and all are saved in shuffled order."
    )
    table, chance = Table(title, method), random.Random(0)
    pool = bench.sets.docs("locomo-facts", "cmrc-zh")
    others = [Doc(id="", text=text) for text in chance.sample(pool, min(_OTHER_NOTES, len(pool)))]
    for column, added in (("Alone", []), (f"Among {len(others):,} other notes", others)):
        outcomes = defaultdict[str, list[bool]](list)
        for corpus in bench.sets.corpora("coding-notes"):
            saved = save(chance.sample(corpus.docs + added, len(corpus.docs + added)))
            for query in corpus.queries:
                shown = saved.session.another().prompt(query.text)
                outcomes[_row("coding-notes", query)].append(saved.is_answered(query, shown))
        for row in outcomes:
            put_percent(table, row, column, outcomes[row])
    return table

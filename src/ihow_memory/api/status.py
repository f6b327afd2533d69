"""Where a project's memory is and how it is doing. Asking creates no store."""

from dataclasses import dataclass
from pathlib import Path

from ..index.freshness import index_file
from ..index.queries import CrashEntry
from ..policy.secrets import redact
from ..sessions import activation, checkpoints
from ..store import remote
from ..store.layout import Layout, kind_of
from . import history, linking, semantic
from .handoffs import checkpoints_of
from .memory import Memory
from .notes import count


@dataclass
class Problem:
    path: str
    problem: str  # a code, then what to do


@dataclass
class Status:
    layout: Layout
    project: Path
    index_file: Path
    in_memory_because: str | None  # why the index cannot be kept in that file
    notes: int
    awaiting_review: int
    meaning: semantic.SemanticStatus
    checkpoints: checkpoints.Lookup
    last_crash: CrashEntry | None
    activation: activation.Activation
    keeps_history: bool
    problems: list[Problem]
    links: linking.Links
    is_synced: bool

    def in_words(self) -> list[tuple[str, str]]:
        """For a person: a label and a sentence for each line."""
        hooks = self.activation
        recall = "Working." if hooks.last_ran else "No session in this project has used it yet."
        recall = "It failed within the last day. Run the doctor command." if hooks.needs_repair else recall
        exists = "" if self.layout.memory.is_dir() else " (made when the first note is saved)"
        return [
            ("Project", str(self.project)),
            ("Memory", f"{self.layout.memory}{exists}"),
            *(("Shared with", each.in_words()) for each in self.links.joined),
            *(("Kept apart", each.in_words()) for each in self.links.unsure),
            ("Notes", f"{self.notes}, and {self.awaiting_review} waiting for review"),
            ("Search", self.meaning.detail),
            ("Automatic recall", recall),
            ("History", "Each turn is kept." if self.keeps_history else "Off."),
            *((f"Hook {hook}", f"last ran {at}") for hook, at in hooks.last_ran.items()),
            *((f"Hook {hook}", "failed the last time") for hook in hooks.failing),
            *(("Problem", f"{each.path}: {each.problem}") for each in self.problems),
        ]


@dataclass
class Space:
    space: str
    path: str
    files: int
    current: bool


@dataclass
class Reindexed:
    notes: int
    problems: list[Problem]
    status: str = "reindexed"


def status(memory: Memory) -> Status:
    """The project's store, its counts, its newest checkpoints, and when each hook last ran."""
    layout, index = memory.layout, memory.stores.existing_index(memory.layout)
    return Status(
        layout,
        memory.checkout.main,
        index_file(layout),
        notes=sum(each.count_searchable() for each in (index, *memory.joined) if each),
        in_memory_because=index.in_memory_because if index else None,
        awaiting_review=count(memory, "review"),
        meaning=semantic.status(memory),
        checkpoints=checkpoints_of(memory),
        last_crash=next(iter(index.crash_entries()), None) if index else None,
        activation=activation.report(layout),
        keeps_history=history.is_on(memory),
        problems=problems(memory)[:20],
        links=linking.links(memory),
        is_synced=remote.is_set_up(memory.settings.home),
    )


def problems(memory: Memory) -> list[Problem]:
    """Files that could not be read, or that hold a secret."""
    found = ((index.layout, *problem) for index in memory.indexes for problem in index.problems())
    return [Problem(redact(memory.ref(layout, path)), problem) for layout, path, problem in found]


def reindex(memory: Memory) -> Reindexed:
    """Throw the index away and build it again from the files."""
    for index in memory.indexes:
        index.rebuild()
    return Reindexed(count(memory, "live"), problems(memory))


def spaces(memory: Memory) -> list[Space]:
    """This project's store, then every other one under the home."""
    found = []
    for layout in memory.every_layout():
        files = sum(kind_of(path) != "candidate" for path, _ in layout.walk("memory", {}))
        found.append(Space(layout.space, str(layout.memory), files, layout == memory.layout))
    return found

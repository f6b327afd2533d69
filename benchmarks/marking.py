"""Marking what the model was given in a scenario against the scenario's labels."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .scenarios import Kind, Scenario

Given = list[list[list[str]]]  # for each session, for each turn, the messages that memory added
_WARNING = "(May be outdated:"
_HEADINGS = {
    "Handoff from": "handoff",
    "UNVERIFIED excerpt": "excerpt",
    "Notes that may bear on this prompt": "prompt note",
    "Notes that may bear on this failure": "failure note",
    "Notes that may bear on": "file note",
    "Pinned by": "line",
    "Other notes": "line",
    "Open tasks": "line",
    "Other tasks": "line",
}


class Item(NamedTuple):
    """A handoff, an excerpt, a recalled note, or one line of the pins, the brief or the list of tasks."""

    kind: str
    text: str


class Mark(NamedTuple):
    is_right: bool
    kind: str
    place: str
    text: str


@dataclass
class Marks:
    needed: list[Mark] = field(default_factory=list)  # right if delivered
    recalled: list[Mark] = field(default_factory=list)  # right if useful
    stale: list[Mark] = field(default_factory=list)  # right if it came with a warning
    warned: list[Mark] = field(default_factory=list)  # right if it was outdated
    characters: list[int] = field(default_factory=list)  # for each session

    def add(self, other: Marks) -> None:
        for name, values in vars(other).items():
            getattr(self, name).extend(values)


def items_in(message: str) -> Iterator[Item]:
    for section in re.split(f"\n(?={'|'.join(_HEADINGS)})", message)[1:]:
        kind = next(kind for heading, kind in _HEADINGS.items() if section.startswith(heading))
        is_whole = kind in ("handoff", "excerpt")
        yield from (
            Item(kind, text) for text in ([section] if is_whole else re.split("\n(?=[-#])", section)[1:])
        )


def _plain(text: str) -> str:
    return re.sub(r"[\s>]+", "", text).casefold()


class _Facts:
    def __init__(self) -> None:
        self.kinds: dict[str, Kind] = {}
        self.outdated: set[str] = set()
        self.twins: dict[str, str] = {}
        self._markers: dict[str, str] = {}

    def learn(self, taught: dict[str, tuple[Kind, str]]) -> None:
        for name, (kind, marker) in taught.items():
            self.kinds[name], self._markers[name] = kind, _plain(marker)
        # When the model saves a rule that the user has just typed, one note stands for both.
        pair = [name for name in taught if self.kinds[name] in ("rule", "note")]
        if sorted(map(self.kinds.__getitem__, pair)) == ["note", "rule"]:
            self.twins |= zip(pair, pair[::-1], strict=True)

    def held_by(self, item: Item) -> list[str]:
        """The facts in it, oldest first. A task counts only when it is handed over."""
        held = (name for name, marker in self._markers.items() if marker in _plain(item.text))
        return [name for name in held if self.kinds[name] != "task" or item.kind == "handoff"]


def mark(scenario: Scenario, given: Given) -> Marks:
    marks, facts = Marks(), _Facts()
    for number, (session, turns) in enumerate(zip(scenario.sessions, given, strict=True), 1):
        facts.outdated.update(name for commit in session.commits for name in commit.outdates)
        in_view: set[str] = set()
        for count, (turn, messages) in enumerate(zip(session.turns, turns, strict=True), 1):
            place = f"{number}.{count}"
            for item in _items(messages):
                held = facts.held_by(item)
                in_view |= (meant := {*held, *(facts.twins.get(name, name) for name in held)})
                if item.kind != "line":
                    is_useful = not meant.isdisjoint(turn.needs + turn.may)
                    marks.recalled.append(Mark(is_useful, item.kind, place, item.text))
                if held and held[-1] in facts.outdated:  # a newer fact may name the one that it replaces
                    marks.stale.append(Mark(_WARNING in item.text, item.kind, place, item.text))
                if _WARNING in item.text:
                    marks.warned.append(Mark(bool(facts.outdated & set(held)), item.kind, place, item.text))
            marks.needed += (Mark(name in in_view, facts.kinds[name], place, name) for name in turn.needs)
            facts.learn(turn.teaches)
            facts.outdated.update(name for name in turn.outdates if facts.kinds[name] != "task")
        marks.characters.append(sum(len(message) for messages in turns for message in messages))
    return marks


def _items(messages: Iterable[str]) -> Iterator[Item]:
    return (item for message in messages for item in items_in(message))

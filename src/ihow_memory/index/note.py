"""A note as the index knows it: its text, and what its file and the log say about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from .. import clock
from ..model import Standing
from ..policy.standing import Pin, Record, standing_of
from ..store.layout import Kind, Layout
from ..store.notes import FOUND_BY
from ..text import one_line


class Lane(IntEnum):
    """Which searches can find a note."""

    NONE = -1  # forgotten, or still a candidate
    RECALL = 0  # any search, and it may be injected unasked
    SEARCH = 1  # any search, but it is never injected
    JOURNAL = 2  # searched after the notes
    FLAGGED = 3  # only a search that asks for flagged notes


LIVE = (Lane.RECALL, Lane.SEARCH)


@dataclass(slots=True)
class Note:
    """One row of the index. Its text is redacted; the hashes are of the text as it was written."""

    layout: Layout
    id: int
    path: str
    key: str
    text_hash: str
    body_hash: str
    at: str
    day: str  # as its author wrote it, if they did
    actor: str
    line: int  # where its body starts in the file
    is_part: bool  # its file is a journal, or holds other notes too
    kind: Kind
    visibility: str
    automatic: bool  # its file says that no person has approved it
    flag: str  # why its file is marked as flagged, if it is
    danger: str  # why its wording needs a person's approval, if it does
    conflict: str  # the file of which it is a conflicted copy; its own, if it holds git's conflict markers
    title: str
    keywords: str
    metadata: str
    text: str
    standing: Standing = "unverified"
    pin: Pin = ""
    forgotten: bool = False
    lane: int = Lane.NONE

    @property
    def body(self) -> str:
        return self.text[len(self.title) + 2 :] if self.title else self.text

    @property
    def fields(self) -> dict[str, str]:
        return dict(line.partition(": ")[::2] for line in self.metadata.split("\n") if line)

    def keywords_beside(self, fields: Mapping[str, object]) -> str:
        """Its keywords, less what the index has added to them from these fields."""
        keywords = self.keywords
        for key in FOUND_BY:
            keywords = keywords.replace(str(fields.get(key, "")), "", 1)
        return one_line(keywords)

    @property
    def date(self) -> str:
        return self.day or clock.local_day(self.at, self.layout.zone)

    @property
    def tag(self) -> str:
        """The `#id` that every tool and command accepts."""
        return f"#{self.key[:8]}"

    @property
    def is_team(self) -> bool:
        return self.layout.checkout is not None

    @property
    def is_vouched(self) -> bool:
        return self.standing in ("reviewed", "stated")

    @property
    def is_flagged(self) -> bool:
        return self.standing == "flagged"

    @property
    def is_held(self) -> bool:
        """Whether it is kept out of memory, as a flagged note or a candidate is."""
        return self.is_flagged or self.kind == "candidate"

    @property
    def waiting(self) -> str:
        """Why it waits for a person's review; empty if it does not."""
        reasons = {
            "flagged": self.is_flagged,
            "candidate": self.kind == "candidate",
            "changed since it was pinned": self.pin == "changed",
            "pinned, but forgotten by another program": self.pin == "contested",
        }
        return "" if self.forgotten else next((why for why, waits in reasons.items() if waits), "")

    def apply(self, record: Record) -> None:
        """Work out the fields that depend on the log."""
        is_staged = self.kind == "candidate"  # its wording is judged when it is promoted
        is_dangerous = bool(self.danger) and not is_staged
        # A team's file is not ours to mark as approved, so there the log alone says so.
        is_automatic = not record.approved if self.is_team else self.automatic or is_staged
        self.standing = standing_of(is_automatic, bool(self.flag), is_dangerous, record)
        self.pin = "changed" if self.is_team and is_automatic and record.pin else record.pin
        self.forgotten = record.forgotten
        if self.forgotten or is_staged:
            self.lane = Lane.NONE
        elif self.is_flagged:
            self.lane = Lane.FLAGGED
        elif self.kind == "journal":
            self.lane = Lane.JOURNAL
        else:
            may_recall = self.kind == "curated" and self.visibility == "project" and self.pin != "changed"
            self.lane = Lane.RECALL if may_recall and not self.conflict else Lane.SEARCH

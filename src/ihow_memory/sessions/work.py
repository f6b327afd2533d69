"""Where one session's work on a task stood when it was saved, whichever program saved it."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from .. import clock
from ..policy.secrets import redact
from ..text import clip, one_line, printable, sha256, well_formed

NARRATIVE_CHARS = 1600
OUR_REASON = "dsh_ihow_memory_"  # starts our reason codes, since another plugin may write under the same host
_STALE_SECONDS, _RECENT_SECONDS = 24 * 3600, 21 * 24 * 3600
_WORKING_TOOL_CALLS = 5  # fewer are a look round, to answer a question
CRASH_TITLE = "Session cut short"  # of the journal entries that our own crash sweep writes


class RecordedGit(BaseModel, alias_generator=to_camel, populate_by_name=True, serialize_by_alias=True):
    """A checkout's state when work was saved. What git could not tell in time is None."""

    repo: str | None = None
    branch: str | None = None
    head: str | None = None
    dirty: bool | None = None
    status_hash: str | None = None
    # These two are in our own records only, since the checkpoint format is closed.
    uncommitted: list[str] = []
    hashes: dict[str, str] | None = None  # of those files, and of the ones that the work wrote


class Checkpoint(BaseModel):
    """What a checkpoint file says about itself."""

    id: str
    kind: str
    signal: str
    reason_code: str
    coverage: dict[str, Any]  # passed on to the caller as the file has it
    project_id: str | None
    cwd_hash: str | None

    @property
    def is_ours(self) -> bool:
        return self.reason_code.startswith(OUR_REASON)


class Work(BaseModel):
    tool: str
    source: str
    session: str  # the id's hash, unless a transcript names it
    saved_at: str
    task: str = ""  # shared by the sessions that worked on it; checkpoints and transcripts have none
    sequence: int = 0  # orders a project's records even if the clock was wrong
    cwd: str = ""
    checkout: str = ""  # empty if unknown
    objective: str = ""
    latest_request: str = ""
    decisions: list[str] = []  # in the user's words
    completed: list[str] = []
    pending: list[str] = []
    files: list[str] = []
    answer: str = ""
    outcome: str = ""
    narrative: str = ""
    git: RecordedGit | None = None
    fingerprints: dict[str, str] = {}
    checkpoint: Checkpoint | None = None  # the file that this was read from
    tool_calls: int = 0
    is_left_open: bool = False  # it was cut short or paused, or the agent said that more is to be done
    is_closed: bool = False  # a person said that it is finished
    owner: tuple[int, float] | None = None  # names the Core, while the session is open

    @property
    def is_stale(self) -> bool:
        return clock.age_seconds(self.saved_at) > _STALE_SECONDS

    @property
    def is_recent(self) -> bool:
        return clock.age_seconds(self.saved_at) < _RECENT_SECONDS

    @property
    def task_id(self) -> str:
        return self.task or sha256(self.session + self.objective)[:32]

    @property
    def is_foreign(self) -> bool:
        """Whether it was read from another program's checkpoint."""
        return self.checkpoint is not None and not self.checkpoint.is_ours

    @property
    def has_work(self) -> bool:
        """Chat is not work, however long."""
        is_busy = self.tool_calls >= (_WORKING_TOOL_CALLS if self.outcome == "completed" else 1)
        return bool(self.files or self.completed or self.pending or is_busy or self.is_foreign)

    @property
    def is_open(self) -> bool:
        # Another program's checkpoint does not say how its last turn ended, so it counts as cut short.
        is_ours = self.checkpoint and self.checkpoint.is_ours
        is_cut_short = not (self.completed or self.outcome == "completed" or is_ours)
        is_unfinished = bool(self.pending) or self.is_left_open or is_cut_short
        return self.has_work and not self.is_closed and is_unfinished

    def parts(self) -> dict[str, str]:
        decisions = " ".join(self.decisions)
        parts = {
            "Objective": self.objective,
            "Latest request": "" if self.latest_request in decisions else self.latest_request,
            "Decisions": decisions,
            "Done": "; ".join(self.completed),
            "Pending": "; ".join(self.pending),
            "Files": ", ".join(self.files),
            "Last answer": self.answer,
        }
        return {name: text for name, text in parts.items() if text}

    def texts(self) -> list[str]:
        """What was said in it, as opposed to the names of its files."""
        items = self.decisions + self.completed + self.pending
        return list(filter(None, [self.objective, self.latest_request, self.answer, *items]))

    def with_texts(self, change: Callable[[str], str]) -> Work:
        """A copy with each of its texts changed, the user's words first."""
        changes: dict[str, object] = {}
        for name in ("objective", "latest_request", "decisions", "answer", "completed", "pending", "files"):
            value = getattr(self, name)
            changes[name] = change(value) if isinstance(value, str) else list(map(change, value))
        return self.model_copy(update=changes)

    def told(self) -> str:
        lines = (f"{name}: {text}" for name, text in self.parts().items())
        return self.narrative or fitted(list(lines), NARRATIVE_CHARS)


def fitted(lines: list[str], room: int) -> str:
    """The lines within `room` characters. What a short one does not need goes to the long ones."""
    cut = {}
    for done, place in enumerate(sorted(range(len(lines)), key=lambda place: len(lines[place]))):
        cut[place] = clip(lines[place], room // (len(lines) - done) - 1)
        room -= len(cut[place]) + 1
    return "\n".join(cut[place] for place in sorted(cut))


def kept(text: str, width: int) -> str:
    """Text fit to be saved. It is redacted before it is cut, since half a secret is not recognised."""
    opening = well_formed(text[: width + 8000])
    return clip(one_line(printable(redact(opening))), width)

"""Where one session's work stood when it was saved, whichever program saved it."""

from typing import Any

from pydantic import BaseModel

from .. import clock
from ..policy.secrets import redact
from ..text import clip, one_line, printable, well_formed
from .recorded_git import RecordedGit

NARRATIVE_CHARS = 1600
OUR_REASON = "dsh_ihow_memory_"  # starts our reason codes, since another plugin may write under the same host
_STALE_SECONDS = 24 * 3600
_REAL_TURNS, _REAL_TOOL_CALLS, _REAL_TYPED_BYTES = 3, 5, 400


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
    cwd: str = ""
    checkout: str = ""  # empty if unknown
    objective: str = ""
    latest_request: str = ""
    completed: list[str] = []
    pending: list[str] = []
    files: list[str] = []
    answer: str = ""
    outcome: str = ""
    narrative: str = ""
    git: RecordedGit | None = None
    fingerprints: dict[str, str] = {}
    checkpoint: Checkpoint | None = None  # the file that this was read from
    turns: int = 0
    tool_calls: int = 0
    typed_bytes: int = 0
    owner: tuple[int, float] | None = None  # pid and start time of the Core, while the session is open

    @property
    def is_stale(self) -> bool:
        return clock.age_seconds(self.saved_at) > _STALE_SECONDS

    @property
    def is_substantial(self) -> bool:
        """A passing question must not bury the handoff of real work, however long its answer."""
        return bool(
            self.files
            or self.completed
            or self.pending
            or self.turns >= _REAL_TURNS
            or self.tool_calls >= (_REAL_TOOL_CALLS if self.outcome == "completed" else 1)
            or self.typed_bytes >= _REAL_TYPED_BYTES
        )

    def parts(self) -> dict[str, str]:
        parts = {
            "Objective": self.objective,
            "Latest request": self.latest_request,
            "Done": "; ".join(self.completed),
            "Pending": "; ".join(self.pending),
            "Files": ", ".join(self.files),
            "Last answer": self.answer,
        }
        return {name: text for name, text in parts.items() if text}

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

"""Where one session's work stood when it was saved, whichever program saved it."""

from typing import Any

from pydantic import BaseModel

from ..governance.secrets import redact
from ..text import clip, one_line, printable

_SUBSTANTIAL_CHARS, _SUBSTANTIAL_STEPS = 400, 3


class Work(BaseModel, defer_build=True):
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
    git: dict[str, Any] | None = None  # as recorded then
    fingerprints: dict[str, str] = {}
    artifact: dict[str, Any] | None = None
    turns: int = 0
    tool_calls: int = 0
    characters: int = 0
    owner: tuple[int, float] | None = None  # pid and start time of the Core, while the session is open

    @property
    def is_substantial(self) -> bool:
        """A passing question must not bury the handoff of real work."""
        return bool(
            self.files
            or self.completed
            or self.pending
            or max(self.turns, self.tool_calls) >= _SUBSTANTIAL_STEPS
            or self.characters >= _SUBSTANTIAL_CHARS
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
        return self.narrative or "\n".join(
            f"{name}: {clip(text, 500)}" for name, text in self.parts().items()
        )


def kept(text: str, width: int) -> str:
    """Text fit to be saved. It is redacted before it is cut, since half a secret is not recognised."""
    return clip(one_line(printable(redact(text[: width + 8000]))), width)

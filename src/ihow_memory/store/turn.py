"""One turn of a session, whether a host reported it or it was read from a transcript."""

from dataclasses import dataclass, field

from pydantic import BaseModel
from pydantic.alias_generators import to_camel


class Todo(BaseModel):
    content: str
    status: str


class Failure(BaseModel):
    command: str
    output: str


class Turn(BaseModel, alias_generator=to_camel, populate_by_name=True):
    """What the user typed and what came of it. No injected text belongs here, and no other tool output."""

    prompt: str = ""
    answer: str = ""  # the agent's last words
    todos: list[Todo] | None = None  # the whole list, if it changed
    files: list[str] = []  # written or edited
    failures: list[Failure] = []  # commands that ended with an error
    tool_calls: int = 0
    outcome: str = "interrupted"
    is_from_person: bool = False  # the host knows that a person typed the prompt, and no program sent it
    at: str = ""
    branch: str = ""
    commit: str = ""


@dataclass
class Transcript:
    """A whole session, as read from a host's own files."""

    tool: str
    session: str  # the host's id for it
    cwd: str
    turns: list[Turn]
    commands: list[str] = field(default_factory=list)  # every shell command, failed or not

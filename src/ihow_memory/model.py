"""The types that every folder of the Core shares: who is calling, from which program, and how far trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from . import COMMAND

Standing = Literal["reviewed", "stated", "verified", "unverified", "flagged"]
Scope = Literal["project", "user", "private"]
Progress = Callable[[int, int], None]  # called with how many are done, and how many there are
PERSON = "user"  # the actor in the log for whatever a person does


@dataclass(frozen=True)
class Host:
    """The program that memory is used from. The default is an MCP client of which nothing is known."""

    name: str = "mcp"
    chat_command: str = ""  # such as /memory; without one, a person uses the command line
    tool_prefix: str = "memory."  # how the model sees our tools' names begin

    def command(self, action: str, tag: str) -> str:
        """What a person types in this host to approve, pin, forget or remember the note with this `#id`."""
        if self.chat_command:
            return f"{self.chat_command} {'release' if action == 'approve' else action} {tag}"
        return f"`{COMMAND} {'promote' if action == 'approve' else action} {tag.removeprefix('#')}`"

    def held_hint(self, tag: str) -> str:
        """What the model is told of a note that was flagged."""
        return f"Held back, and not in memory, until the user approves it: {self.command('approve', tag)}"


@dataclass(frozen=True)
class Caller:
    """Who asks. A person acts through the command line, a chat command or the console, never a tool."""

    kind: Literal["person", "model", "capture", "import"] = "model"
    host: Host = Host()
    session: str = ""
    typed: str = ""  # what the host saw the user type in this turn

    @property
    def is_person(self) -> bool:
        return self.kind == "person"

    @property
    def actor(self) -> str:
        """The name under which the log records this caller's actions."""
        return {"person": PERSON, "model": self.host.name}.get(self.kind, self.kind)

    @property
    def author(self) -> str:
        """Whom a note is from, when the call names nobody."""
        return "unknown" if self.actor == Host.name else self.actor

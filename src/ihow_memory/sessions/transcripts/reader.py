"""What all readers share: gathering a session's records into turns."""

import os
import re
from typing import Any

from ...store.turn import Failure, Transcript, Turn
from ...text import well_formed

_AFTER_TABS = "## My request for Codex:"  # an editor lists its open files before this
# What hosts, editors and hooks add to a user's message.
_INJECTED = re.compile(
    r"^[ \t]*<(recalled-memory|system-reminder|task-notification|teammate-message|[a-z-]+-hook"
    r"|(?:local-command-|command-|bash-|ide_)\w+)[ >].*?(?:</\1>|\Z)",
    re.MULTILINE | re.DOTALL,
)


def is_sent_by_agent(prompt: str) -> bool:
    """A subagent's report or the like. It could close its own tag, so none of it is the user's."""
    tag = r"\s*<(?:task-notification|subagent[_-]\w+|[a-z-]+-message(?<!command-message)|channel)[ >]"
    return bool(re.match(tag, prompt))


def texts(content: Any) -> list[str]:
    """The text of a message, whether it is one string or a list of blocks."""
    blocks = [{"text": content}] if isinstance(content, str) else content
    return [well_formed(each["text"]) for each in blocks if each.get("type", "text").lower().endswith("text")]


class Reader:
    def __init__(self, tool: str, session: str) -> None:
        self.transcript = Transcript(tool, session, "", [])
        self.is_subagent = False
        self.pending: dict[Any, tuple[str, Any]] = {}  # tool and arguments of each call awaiting its result
        self.now = self.branch = self.commit = ""  # as of the record in hand
        self.begin()

    def take(self, record: dict[str, Any]) -> None:
        raise NotImplementedError

    def begin(self) -> None:
        self.turn = Turn(at=self.now, branch=self.branch, commit=self.commit)
        self.transcript.turns.append(self.turn)

    def ask(self, content: Any, *, begins: bool = False) -> None:
        """Words typed while the agent works join the prompt of the turn under way."""
        own = (text.rpartition(_AFTER_TABS)[2] for text in texts(content) if not is_sent_by_agent(text))
        if typed := [words for text in own if (words := _INJECTED.sub("", text).strip())]:
            if begins:
                self.begin()
            self.turn.at = self.turn.at if self.turn.prompt else self.now
            self.turn.prompt = "\n\n".join([self.turn.prompt, *typed]).strip()

    def answer(self, content: Any) -> None:
        self.turn.answer = "\n\n".join(texts(content)).strip() or self.turn.answer

    def hear(self, role: str, content: Any) -> None:
        """A message in a format that does not say who wrote it, so injected text is known by its look."""
        if role == "user":
            typed = (text for text in texts(content) if not text.lstrip().startswith(("<", "# AGENTS.md")))
            self.ask("\n\n".join(typed), begins=True)
        elif role == "assistant":
            self.answer(content)

    def called(self, tool: str) -> None:
        self.turn.tool_calls += not re.match("mcp__.*ihow.memory", tool)  # using memory is not work

    def wrote(self, *names: str) -> None:
        paths = (os.path.normpath(os.path.join(self.transcript.cwd, well_formed(name))) for name in names)
        self.turn.files = list(dict.fromkeys([*self.turn.files, *paths]))

    def ran(self, command: str, output: str, *, has_failed: bool) -> None:
        self.transcript.commands.append(command := well_formed(command))
        if has_failed:
            self.turn.failures.append(Failure(command=command, output=well_formed(output)))

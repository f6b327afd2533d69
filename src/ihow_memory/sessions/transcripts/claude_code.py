"""Claude Code's sessions, where much that nobody typed has the user's role."""

import re
from typing import Any

from ... import clock
from ...store.turn import Todo
from .reader import Reader, texts

_NOT_TYPED = ("This session is being continued from a previous conversation", "[Request interrupted by user")
# A command that prompts the model. One that the host runs itself, such as /compact, starts with its name.
_SLASH = re.compile(r"<command-message>.*\s*<command-name>(.*)<.*\s*(?:<command-args>((?s:.*))</)?")


class ClaudeCode(Reader):
    def __init__(self, tool: str, session: str) -> None:
        super().__init__(tool, session)
        self.tasks: dict[str, Todo] = {}
        self.copied: list[str] = []  # a fork repeats the messages that a compaction kept

    def take(self, record: dict[str, Any]) -> None:
        if record.get("isSidechain") or record.get("isMeta") or record.get("uuid") in self.copied:
            return
        self.transcript.cwd = self.transcript.cwd or str(record.get("cwd", ""))
        self.now = clock.normalised(record.get("timestamp")) or self.now
        self.branch = "" if record.get("gitBranch") == "HEAD" else str(record.get("gitBranch", self.branch))
        match record:
            case {"compactMetadata": {"preservedMessages": {"uuids": list(uuids)}}}:
                self.copied = uuids
            case {"attachment": {"type": "queued_command", "commandMode": "prompt"} as queued}:
                self.ask("" if _is_automatic(queued) else queued["prompt"])
            case {"isApiErrorMessage": True}:
                self.turn.outcome = "error"
            case {"type": "assistant", "message": message} if message.get("model") != "<synthetic>":
                self.answer(message["content"])
                uses = _blocks(message, "tool_use")
                is_last = not uses and message.get("stop_reason") != "tool_use"
                self.turn.outcome = "completed" if is_last else "interrupted"
                for use in uses:
                    self.called(use["name"])
                    self.pending[use.get("id")] = use["name"], use["input"]
                    if "id" not in use:  # no result can be matched with it
                        self._settle({}, record)
            case {"type": "user", "message": message} if results := _blocks(message, "tool_result"):
                for result in results:
                    self._settle(result, record)
            case {"type": "user"} if _is_automatic(record):
                self.begin()
            case {"type": "user", "message": {"content": content}} if not record.get("isCompactSummary"):
                text = "\n\n".join(text for text in texts(content) if not text.startswith(_NOT_TYPED))
                self.ask(slash.expand(r"\1 \2") if (slash := _SLASH.match(text)) else text, begins=True)

    def _settle(self, result: dict[str, Any], record: dict[str, Any]) -> None:
        name, given = self.pending.pop(result.get("tool_use_id"))
        error = "\n".join(texts(result.get("content", ""))) if result.get("is_error") else None
        self.used(name, given, error, record.get("toolUseResult"))

    def used(self, name: str, given: Any, error: str | None, result: Any) -> None:
        if name in ("Bash", "PowerShell"):  # a refused command is an error too, with no exit code
            self.ran(given["command"], error or "", has_failed=(error or "").startswith("Exit code"))
        elif error is not None:
            return
        elif name in ("Write", "Edit", "MultiEdit", "NotebookEdit"):
            self.wrote(given.get("file_path") or given["notebook_path"])
        elif name == "TodoWrite":
            self.turn.todos = [Todo(**todo) for todo in given["todos"]]
        elif name in ("TaskCreate", "TaskUpdate"):
            key = given.get("taskId") or result["task"]["id"]
            old = self.tasks.get(key) or Todo(content=given["subject"], status="pending")
            content, status = given.get("subject", old.content), given.get("status", old.status)
            self.tasks[key] = Todo(content=content, status=status)
            self.turn.todos = [task for task in self.tasks.values() if task.status != "deleted"]


def _is_automatic(record: dict[str, Any]) -> bool:
    kind = (record.get("origin") or {}).get("kind", "human")
    return bool(kind != "human" or record.get("promptSource") == "system" or record.get("isMeta"))


def sender_of(record: dict[str, Any]) -> str:
    """Who sent a prompt: a person, a program, or an agent."""
    is_typed = record.get("promptSource") == "typed"
    return "agent" if _is_automatic(record) else "person" if is_typed else "program"


def _blocks(message: dict[str, Any], kind: str) -> list[Any]:
    return [block for block in message["content"] if isinstance(block, dict) and block["type"] == kind]

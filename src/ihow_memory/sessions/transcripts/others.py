"""WorkBuddy's and OpenClaw's sessions, of which only the words are read."""

from typing import Any

from .reader import Reader


class WorkBuddy(Reader):
    def take(self, record: dict[str, Any]) -> None:
        if record["type"] == "message":
            self.transcript.session = str(record.get("sessionId", self.transcript.session))
            self.transcript.cwd = str(record.get("cwd", self.transcript.cwd))
            self.hear(record["role"], record["content"])


class OpenClaw(Reader):
    def take(self, record: dict[str, Any]) -> None:
        self.transcript.cwd = str(record.get("workspaceDir") or record.get("cwd") or self.transcript.cwd)
        if record["type"] == "message":
            self.hear(record["message"]["role"], record["message"]["content"])
        elif record["type"] == "prompt.submitted":
            self.hear("user", record["data"]["prompt"])
        elif record["type"] == "model.completed":
            self.answer("\n".join(record["data"]["assistantTexts"]))

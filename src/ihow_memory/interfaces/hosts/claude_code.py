"""Claude Code. Its hooks tell all of a turn, except who sent the prompt."""

import json

from ...model import Host
from ...sessions.transcripts import claude_code
from ..wire import Json
from .hooks import Adapter, Hook

_TOOL = {"agent": "agent_id", "tool": "tool_name", "given": "tool_input"}


class ClaudeCode(Adapter):
    host, reader_type, most_units = Host("claude-code", tool_prefix="memory_"), claude_code.ClaudeCode, 10_000
    events = {  # noqa: RUF012
        "SessionStart": {"agent": "agent_id"},
        "UserPromptSubmit": {"agent": "agent_id", "prompt": "prompt", "prompt_id": "prompt_id"},
        "PostToolUse": _TOOL | {"result": "tool_response"},
        "PostToolUseFailure": _TOOL | {"error": "error"},
        "Stop": {"agent": "agent_id", "answer": "last_assistant_message"},
        "StopFailure": {"agent": "agent_id"},
    }
    reader: claude_code.ClaudeCode
    _last_sender = ("", "")  # the id of the newest prompt in the transcript, and who sent it

    def is_subagents(self, hook: Hook, meta: Json) -> bool:
        return bool(hook.agent)

    def used(self, hook: Hook) -> list[str]:
        given = json.loads(hook.given)
        if not hook.agent:
            self.reader.called(hook.tool)
        elif hook.tool.startswith(("Todo", "Task")):  # a subagent's plan is its own
            return []
        result = json.loads(hook.result) if hook.tool == "TaskCreate" else None
        self.reader.used(hook.tool, given, hook.error if hook.event != "PostToolUse" else None, result)
        return [given["file_path"]] if "file_path" in given else []

    def sender(self) -> str:
        for record in self.new_records(self.asked) if self.asked else ():
            if "promptSource" in record and not record.get("isSidechain"):
                self._last_sender = record.get("promptId", ""), claude_code.sender_of(record)
        return self._last_sender[1] if self.asked and self.asked.prompt_id == self._last_sender[0] else ""

"""Codex. Its hooks give no exit code, so what a turn did is read from its transcript as that grows."""

import json
import os
from contextlib import suppress

from ...model import Host
from ...policy.paths import paths_in
from ...sessions.transcripts import codex
from ..wire import Json
from .hooks import Adapter, Hook

# What the hooks tell better: they have the prompt before the transcript does, and mark the turn's ends.
_FROM_HOOKS = ("task_started", "task_complete", "turn_aborted", "UserMessage", "user_message", "message")


class Codex(Adapter):
    host, reader_type = Host("codex", tool_prefix="memory_"), codex.Codex
    events = {  # noqa: RUF012
        "SessionStart": {},
        "UserPromptSubmit": {"prompt": "prompt", "prompt_id": "turn_id"},
        "PostToolUse": {"tool": "tool_name", "given": "tool_input"},
        "Stop": {"answer": "last_assistant_message"},
        "Interrupt": {},
    }
    options = {"additionalContextLimit": 6000}  # noqa: RUF012 - tokens of four bytes; the default cuts Chinese
    reader: codex.Codex

    def is_subagents(self, hook: Hook, meta: Json) -> bool:
        return bool(meta.get("threadId", hook.session) != hook.session)

    def used(self, hook: Hook) -> list[str]:
        self._catch_up(hook)
        if hook.tool == "apply_patch":
            names = codex.PATCHED.findall(hook.given["command"])
        else:  # it reads files with the shell
            names = paths_in(hook.given["command"][:2000])
        return [path for name in names if os.path.isfile(path := os.path.join(hook.cwd, name))]

    def sender(self) -> str:
        if self.asked:
            self._catch_up(self.asked)
        return self.reader.sender

    def _catch_up(self, hook: Hook) -> None:
        with suppress(OSError, ValueError, LookupError, TypeError), open(hook.transcript or "", "rb") as file:
            if not self.reader.sender:
                self.reader.describe(json.loads(file.readline())["payload"])
        for record in self.new_records(hook):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                if (payload := record["payload"]).get("item", payload).get("type") not in _FROM_HOOKS:
                    self.reader.take(record)

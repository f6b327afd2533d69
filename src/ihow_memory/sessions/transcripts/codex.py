"""Codex's rollouts. Their events tell what was typed and said; their messages mix in injected text."""

import json
import os
import re
from typing import Any

from ... import clock
from ...store.turn import Todo
from ...text import strings_in
from .reader import Reader, texts

PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_EXIT_CODE = re.compile(r'(?:exited with code |Exit code: |"exit_code":)(-?\d+)')
# A plan is JSON, or JavaScript inside `exec`.
_STEP, _STATUS = (re.compile(rf'\b{key}"?:\s*("(?:[^"\\]|\\.)*")') for key in ("step", "status"))


class Codex(Reader):
    has_events = has_items = False  # each came with a later format
    is_in_turn = False
    sender = ""  # of its prompts: a person, a program or an agent

    def take(self, record: dict[str, Any]) -> None:
        if not self.is_in_turn:
            self.now = clock.normalised(record.get("timestamp")) or self.now
        payload = record["payload"]
        match payload["item"] if payload.get("type") == "item_completed" else payload:
            # A fork's or a subagent's own header comes first, and then its parent's.
            case {"id": str(session)} if record["type"] == "session_meta" and not self.transcript.cwd:
                self.transcript.session, self.transcript.cwd = session, str(payload.get("cwd", ""))
                self.describe(payload)
            # A fork stamps its copies anew, but keeps the turn's id: a UUID that starts with the time.
            case {"type": "task_started", "turn_id": str(uuid)} if uuid[14:15] == "7":
                self.now, self.is_in_turn = clock.instant_of(int(uuid[:8] + uuid[9:13], 16) / 1000), True
                self.begin()
            case {"type": "message", "role": role, "content": content} if not self.has_events:
                self.hear(role, content)
            case {"type": "UserMessage", "content": said} | {"type": "user_message", "message": said}:
                self.ask("\n\n".join(texts(said)), begins=not self.is_in_turn)
            case {"type": "AgentMessage", "content": said} | {"type": "agent_message", "message": said}:
                self.answer(said)
            case {"type": "task_complete" | "turn_aborted" as end}:
                self.is_in_turn = False
                if end == "task_complete":
                    self.turn.outcome = "error" if payload.get("error") else "completed"
            case {"type": "FileChange" | "patch_apply_end", "status": "completed", "changes": changes}:
                self.wrote(*(change.get("move_path") or path for path, change in changes.items()))
            case {"type": "CommandExecution", "command": [*_, command], "exit_code": int(code)} as item:
                self.ran(command, item.get("aggregated_output") or "", has_failed=code != 0)
            case {"type": "function_call" | "custom_tool_call"}:
                self._call(payload.get("namespace") or payload.get("name", ""), payload)
            case {"type": "function_call_output" | "custom_tool_call_output"} if not self.has_items:
                self._settle(payload["call_id"], "\n".join(texts(payload["output"])))

    def describe(self, header: dict[str, Any]) -> None:
        source, thread = header.get("source"), header.get("thread_source")
        self.is_subagent = "subagent" in [thread, *(source or "")]
        is_at_keyboard = source in ("cli", "vscode") and thread in ("user", None)
        self.sender = "agent" if self.is_subagent else "person" if is_at_keyboard else "program"
        self.has_events, self.has_items = "cli_version" in header, header.get("history_mode") == "paginated"
        git = header.get("git") or {}
        self.branch, self.commit = str(git.get("branch") or ""), str(git.get("commit_hash") or "")

    def _call(self, name: str, call: dict[str, Any]) -> None:
        self.called(name)
        text = call.get("input") or call["arguments"]
        if name == "update_plan" or (name == "exec" and "tools.update_plan(" in text):
            plan = zip(_STEP.findall(text), _STATUS.findall(text), strict=True)
            todos = [Todo(content=json.loads(step), status=state[1:-1]) for step, state in plan]
            self.turn.todos = todos or None
        elif not self.has_items:
            self.pending[call.get("call_id")] = name, {"patch": text} if "input" in call else json.loads(text)
            if "call_id" not in call:  # no result can be matched with it
                self._settle(None, "Exit code: 0")

    def _settle(self, call: str | None, output: str) -> None:
        """Without items, only a call's output tells how it went."""
        name, given = self.pending.pop(call)
        code = int(found[1]) if (found := _EXIT_CODE.search(output)) else None
        if files := PATCHED.findall("\n".join(strings_in(given))):
            self.wrote(*(os.path.join(given.get("workdir", ""), file) for file in files if code == 0))
        elif name in ("exec_command", "shell_command", "shell"):
            command = strings_in(given.get("cmd") or given["command"])[-1]
            self.ran(command, output.split("Output:\n", 1)[-1], has_failed=bool(code))

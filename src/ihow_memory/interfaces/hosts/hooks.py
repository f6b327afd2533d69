"""Hosts whose hooks call the running server: their events, as the calls that DSH's bundle makes too."""

import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from anyio.from_thread import check_cancelled
from pydantic import BaseModel, ValidationError

from ...api import mid_turn, prompts, sessions
from ...api.memory import Memory, Stores
from ...errors import Refusal
from ...limits import QUERY_CHARS
from ...model import Caller, Host
from ...recall.composing import within_units
from ...sessions import activation
from ...sessions.transcripts.reader import Reader, is_sent_by_agent
from ...store.turn import Turn
from ...text import to_json
from ..wire import Json

TOOL = "host.hook"  # not in the list of tools, and both hosts refuse a model's call to any other
_HOST_WAITS, _SAVE_SECONDS = 5, 0.5
_OUTCOMES = {"Stop": "completed", "StopFailure": "error"}
_COMMON = {"event": "hook_event_name", "session": "session_id", "cwd": "cwd", "transcript": "transcript_path"}


class Hook(BaseModel):
    """One event. Which fields it has depends on the event, and on the host."""

    event: str
    session: str
    cwd: str = ""
    transcript: str | None = None
    agent: str = ""  # a subagent's id
    prompt: str = ""
    prompt_id: str = ""
    tool: str = ""
    given: Any = None  # the tool's arguments
    result: Any = None
    error: str = ""
    answer: str | None = None


class Adapter:
    """One server's link with its host, which has one session at a time."""

    host: ClassVar[Host]
    reader_type: ClassVar[type[Reader]]
    events: ClassVar[dict[str, dict[str, str]]]  # for each event, the host's name for each field of `Hook`
    options: ClassVar[Json] = {}  # for each hook that adds context
    most_units = 12_000  # of UTF-16, in one hook's context

    def __init__(self, stores: Stores) -> None:
        self._stores, self._changing, self._saves = stores, threading.RLock(), ThreadPoolExecutor(1)
        self.memory = stores.memory(Caller("model", self.host))
        self.reader = self.reader_type(self.host.name, "")  # gathers the turn under way
        self.asked: Hook | None = None  # the event that began that turn
        self._number, self._missed, self._read_to = 0, list[int](), 0

    @classmethod
    def configuration(cls) -> dict[str, Json]:
        """Each event's entry for the host's hooks file, less the server's name."""
        entries = {}
        for event, fields in cls.events.items():
            given = {ours: f"${{{theirs}}}" for ours, theirs in (_COMMON | fields).items()}
            hook = {"type": "mcp_tool", "tool": TOOL, "input": given, "timeout": 3}
            waiting = {"timeout": _HOST_WAITS} if event in ("UserPromptSubmit", "SessionStart") else {}
            hook |= waiting | (cls.options if waiting or event == "PostToolUse" else {})
            entries[event] = {**({"matcher": "compact"} if event == "SessionStart" else {}), "hooks": [hook]}
        return entries

    def is_subagents(self, hook: Hook, meta: Json) -> bool:
        raise NotImplementedError

    def used(self, hook: Hook) -> list[str]:
        """Add a tool's call to the turn, and return the files that it read or wrote."""
        raise NotImplementedError

    def sender(self) -> str:
        """Who sent the turn's prompt: person, program or agent. Empty until the transcript says."""
        raise NotImplementedError

    def new_records(self, hook: Hook) -> list[Any]:
        """The lines that the session's transcript has gained since the last look."""
        records = []
        with suppress(OSError), open(hook.transcript or "", "rb") as file:
            file.seek(self._read_to)
            for line in (line for line in file if line.endswith(b"\n")):
                self._read_to += len(line)
                with suppress(ValueError, RecursionError):
                    records.append(json.loads(line))
        return [record for record in records if isinstance(record, dict)]

    def for_tool(self, needs_typed: bool) -> Memory:
        """The view for a model's call. A model can have a prompt sent to itself, so the sender is checked."""
        typed = needs_typed and self._sender_within(1) in ("person", "program") and self.reader.turn.prompt
        return replace(self.memory, caller=replace(self.memory.caller, typed=typed or ""))

    def _sender_within(self, seconds: float) -> str:
        deadline = time.monotonic() + seconds  # a host writes its transcript a moment later
        while True:
            with self._changing:
                if not (self.asked and self.asked.transcript):
                    return ""
                if (sender := self.sender()) or time.monotonic() >= deadline:
                    return sender
            time.sleep(0.02)

    def answer(self, arguments: Json, meta: Json) -> str:
        """What a hook prints: the context to add, or nothing. A failure is logged, and the turn goes on."""
        try:
            hook = Hook.model_validate(arguments)
        except ValidationError:
            raise Refusal("invalid_argument", "the hook is not ours. Run the update command.") from None
        try:
            text = within_units(self._hear(hook, self.is_subagents(hook, meta)), self.most_units)
        except Exception:
            logging.getLogger(__name__).exception("the %s hook failed", hook.event)
            return ""
        output = {"hookEventName": hook.event, "additionalContext": text}
        return text and to_json({"hookSpecificOutput": output})

    def _hear(self, hook: Hook, is_subagents: bool) -> str:
        if not is_subagents:
            self._enter(hook)
        if hook.event.startswith("PostToolUse"):
            return self._after_tool(hook, is_subagents)
        if is_subagents:
            return ""
        if hook.event == "SessionStart":  # only after a compaction
            _call(self.memory, "compacted", sessions.compacted)
            return self._prompt("")
        if hook.event != "UserPromptSubmit":
            self._save(_OUTCOMES.get(hook.event, "interrupted"), hook.answer)
            return ""
        # A report or more typing can join a turn. Claude Code does not say when the user interrupts one.
        if self.asked and hook.prompt_id != self.asked.prompt_id and not is_sent_by_agent(hook.prompt):
            self._save("interrupted")
        with self._changing:
            self.asked, self._number, before = self.asked or hook, self._number + 1, self.reader.turn.prompt
            self.reader.ask(hook.prompt)
        return self._prompt(typed) if (typed := self.reader.turn.prompt.removeprefix(before).strip()) else ""

    def _enter(self, hook: Hook) -> None:
        with self._changing:
            own = self._stores.memory(Caller("model", self.host, hook.session))
            if hook.session != self.memory.caller.session:
                self.leave("clear")
                self.reader, self._missed = self.reader_type(self.host.name, hook.session), []
                self._number = sessions.last_turn(own)
                with suppress(OSError):
                    self._read_to = 0
                    self._read_to = Path(hook.transcript or "").stat().st_size
            # The model can `cd` anywhere, and must not choose another project's memory by that.
            is_within = hook.cwd and own.is_same_project(hook.cwd)
            self.memory = self._stores.memory(own.caller, hook.cwd) if is_within else own
            self.reader.transcript.cwd = hook.cwd

    def _prompt(self, text: str) -> str:
        """An answer that comes too late reaches no model, so what it held is sent with the next one."""
        deadline, missed, self._missed = time.monotonic() + _HOST_WAITS - 1, self._missed, [self._number]
        run = partial(prompts.prompt, memory := self.memory, text, self._number, missed_turns=missed)
        given = activation.recorded(memory.layout, "prompt", memory.caller.session, run, text_of=str)
        check_cancelled()
        if is_in_time := time.monotonic() < deadline:
            self._missed = []
        return given * is_in_time

    def _after_tool(self, hook: Hook, is_subagents: bool) -> str:
        with self._changing:
            failures, paths = len(self.reader.turn.failures), []
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # a shape that we do not know
                paths = self.used(hook)
            output = "\n".join(failure.output for failure in self.reader.turn.failures[failures:])
        asked = [("", output[-QUERY_CHARS:])] if output else [(path, "") for path in paths[:3]]
        told = (mid_turn.tool_result(self.memory, self._number, *each) for each in asked if not is_subagents)
        return next(filter(None, told), "")

    def _take_turn(self, outcome: str, answer: str | None) -> Turn:
        with self._changing:
            turn, sender = self.reader.turn, self._sender_within(0)
            turn.prompt, turn.is_from_person = turn.prompt * (sender != "agent"), sender == "person"
            turn.outcome, turn.answer, self.asked = outcome, answer or turn.answer, None
            self.reader.transcript.turns.clear()
            self.reader.begin()
        return turn

    def _save(self, outcome: str, answer: str | None = None) -> None:
        """Saves run in order. The host is not kept waiting for git or for the store's lock."""
        self._sender_within(_SAVE_SECONDS)
        turn = self._take_turn(outcome, answer)
        wait([self._saves.submit(_call, self.memory, "turn_end", sessions.turn_end, turn)], _SAVE_SECONDS)

    def leave(self, event: str) -> None:
        """Close the session. No hook can call the server for this, so it goes by the server's own end."""
        if self.memory.caller.session:
            turn = self._take_turn("interrupted", None) if self.asked or self.reader.turn.files else None
            with suppress(Refusal, OSError):
                _call(self.memory, "session_end", sessions.session_end, event, turn)


def _call(memory: Memory, name: str, function: Callable[..., object], *arguments: object) -> None:
    run = partial(function, memory, *arguments)
    activation.recorded(memory.layout, name, memory.caller.session, run, text_of=lambda _: "")

"""A scripted model on 127.0.0.1. It serves the messages API for DSH 0.2, and chat completions for 0.1."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dsh_ihow_memory.rehearsal.loopback import LoopbackServer

Json = dict[str, Any]


@dataclass
class Reply:
    text: str = ""
    calls: list[tuple[str, Json]] = field(default_factory=list)
    input_tokens: int = 100  # a huge number makes DSH compact the conversation
    delay: float = 0.0


def say(text: str, **options: Any) -> Reply:
    return Reply(text, **options)


def call(tool: str, /, **arguments: Any) -> Reply:
    return Reply(calls=[(tool, arguments)])


def _blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content: str | list[Json] | None) -> str:
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


class Request:
    """One request from DSH to the model, in the same shape whichever API it came through."""

    def __init__(self, headers: dict[str, str], body: Json) -> None:
        self.body, self.time = body, time.time()
        self.session_id = headers.get("x-deepseek-harness-session-id")
        self.kind = "compaction" if headers.get("x-deepseek-harness-compact") else "turn"
        tools = (tool.get("function", tool) for tool in body.get("tools") or [])
        self.tools = {tool["name"]: tool for tool in tools}
        self.system = _text(body.get("system"))
        self.user_texts: list[str] = []
        self.tool_results: list[Json] = []
        for message in body["messages"]:
            if message["role"] == "system":
                self.system += _text(message["content"])
            elif message["role"] == "tool":
                self._add_result(message)
            elif message["role"] == "user":
                for block in _blocks(message["content"]):
                    if block["type"] == "text":
                        self.user_texts.append(block["text"])
                    elif block["type"] == "tool_result":
                        self._add_result(block)

    def _add_result(self, result: Json) -> None:
        self.tool_results.append({"text": _text(result.get("content")), "is_error": result.get("is_error")})

    @property
    def text(self) -> str:
        """The system prompt, user messages and tool results, without the session log that `body` holds."""
        return "\n".join([self.system, *self.user_texts, *(result["text"] for result in self.tool_results)])


def _call_id() -> str:
    return f"call_{uuid.uuid4().hex[:12]}"


def server_event(kind: str, **data: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"


def messages_stream(reply: Reply) -> Iterator[str]:
    message = {"id": _call_id(), "type": "message", "role": "assistant", "model": "scripted", "content": []}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 0}
    yield server_event("message_start", message=message | {"usage": usage})
    blocks: list[tuple[Json, Json]] = []
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}))
    for name, arguments in reply.calls:
        use = {"type": "tool_use", "id": _call_id(), "name": name, "input": {}}
        blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    for index, (start, delta) in enumerate(blocks):
        yield server_event("content_block_start", index=index, content_block=start)
        yield server_event("content_block_delta", index=index, delta=delta)
        yield server_event("content_block_stop", index=index)
    reason = "tool_use" if reply.calls else "end_turn"
    yield server_event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 5})
    yield server_event("message_stop")


def _chat_stream(reply: Reply) -> Iterator[str]:
    def chunk(delta: Json, finish: str | None = None, **extra: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({'choices': [choice], **extra})}\n\n"

    yield chunk({"role": "assistant", "content": reply.text})
    for index, (name, arguments) in enumerate(reply.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        use = {"index": index, "id": _call_id(), "type": "function", "function": function}
        yield chunk({"tool_calls": [use]})
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": 5}
    yield chunk({}, "tool_calls" if reply.calls else "stop", usage=usage)
    yield "data: [DONE]\n\n"


class MockModel(LoopbackServer):
    """Answers each request with the next item of `script`, and with "ok" once the script is used up.

    A request to compact the conversation is answered with a summary, and takes nothing from the script.
    """

    def __init__(self, script: Iterable[Reply | Callable[[Request], Reply]] = ()) -> None:
        self.script = list(script)
        self.requests: list[Request] = []
        self._lock = threading.Lock()
        super().__init__()

    def respond(self, path: str, headers: dict[str, str], body: bytes) -> Iterator[str] | None:
        if not path.endswith(("/messages", "/chat/completions")):
            return None
        reply = self._answer(Request(headers, json.loads(body)))
        time.sleep(reply.delay)
        return messages_stream(reply) if path.endswith("/messages") else _chat_stream(reply)

    @property
    def turns(self) -> list[Request]:
        return [request for request in self.requests if request.kind == "turn"]

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            self.requests.append(request)
            if request.kind == "compaction":
                return say("MOCK-SUMMARY")
            item = self.script.pop(0) if self.script else say("ok")
        return item(request) if callable(item) else item

"""A scripted model on loopback for Claude Code (the Messages API) and Codex (the Responses API)."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any

from dsh_ihow_memory.rehearsal.loopback import LoopbackServer
from dsh_ihow_memory.rehearsal.model import Reply, messages_stream, say, server_event
from release.commands import Json


def _text(content: Any) -> str:
    blocks = [{"text": content}] if isinstance(content, str) else content or []
    return "\n".join(block["text"] for block in blocks if "text" in block)


class Request:
    """One request to the model. `messages` are roles and texts, and a tool's result has the role "tool"."""

    def __init__(self, body: Json, codex_metadata: Json) -> None:
        self.body, self.tools = body, list[str]()
        self.messages = [("system", _text(body.get("system") or body.get("instructions")))]
        self._add_tools(body.get("tools"))
        for item in body.get("messages") or body["input"]:
            self._add_tools(item.get("tools"))
            blocks = item.get("content") if isinstance(item.get("content"), list) else []
            results = [block.get("content") for block in blocks if block["type"] == "tool_result"]
            results += [item["output"]] if "output" in item else []
            self.messages += [("tool", _text(result)) for result in results]
            self.messages.append((item.get("role", ""), _text(item.get("content"))))
        self.text = "\n".join(text for role, text in self.messages if role != "assistant")
        self.tool_results = [text for role, text in self.messages if role == "tool"]
        is_summary = any("create a detailed summary of" in text for _, text in self.messages[-3:])
        is_aside = codex_metadata.get("request_kind", "turn") != "turn" or not self.tools
        self.is_turn = not (is_summary or is_aside or codex_metadata.get("thread_source") == "thread_title")

    def _add_tools(self, tools: list[Json] | None, namespace: str = "") -> None:
        for tool in tools or []:
            if tool.get("type") == "namespace":
                self._add_tools(tool["tools"], f"{tool['name']}/")
            else:
                self.tools.append(namespace + str(tool.get("name", tool.get("type"))))

    @property
    def injected(self) -> list[str]:
        """Each of our messages, from its opening tag to its closing one."""
        parts = self.text.split("<recalled-memory>\nSaved memory")[1:]
        return [part[: part.index("</recalled-memory>")] for part in parts]


def _responses_stream(reply: Reply) -> Iterator[str]:
    """A tool in a namespace is named "namespace/tool". One that takes free text is given it as `input`."""
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    content = [{"type": "output_text", "text": reply.text}]
    items: list[Json] = [{"type": "message", "role": "assistant", "content": content}] * bool(reply.text)
    for tool, arguments in reply.calls:
        namespace, _, name = tool.rpartition("/")
        item = {"call_id": f"call_{uuid.uuid4().hex[:16]}", "name": name}
        item |= {"namespace": namespace} if namespace else {}
        if "input" in arguments:
            items.append(item | {"type": "custom_tool_call", "input": arguments["input"]})
        else:
            items.append(item | {"type": "function_call", "arguments": json.dumps(arguments)})
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 5, "total_tokens": reply.input_tokens + 5}
    yield server_event("response.created", response=response)
    yield from (server_event("response.output_item.done", item=item) for item in items)
    yield server_event("response.completed", response={**response, "usage": usage})


class AgentModel(LoopbackServer):
    """Answers each turn's request with the next item of `script`, and any other with "ok"."""

    def __init__(self) -> None:
        self.script: list[Reply | Callable[[Request], Reply]] = []
        self.turns: list[Request] = []
        super().__init__()

    def respond(self, path: str, headers: dict[str, str], body: bytes) -> Iterator[str] | None:
        streams = {"messages": messages_stream, "responses": _responses_stream}
        if not (stream := streams.get(path.partition("?")[0].rpartition("/")[2])):
            return None
        metadata = json.loads(headers.get("x-codex-turn-metadata", "{}"))
        reply = self._answer(Request(json.loads(body), metadata))
        time.sleep(reply.delay)
        return stream(reply)

    def _answer(self, request: Request) -> Reply:
        if not request.is_turn:
            return say("ok")
        self.turns.append(request)
        item = self.script.pop(0) if self.script else say("ok")
        return item(request) if callable(item) else item

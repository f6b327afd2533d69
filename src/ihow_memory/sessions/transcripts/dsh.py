"""DSH's logs: a header, then the events that the bundle hears in a live session."""

import json
import re
from typing import Any

from ... import clock
from ...store.turn import Todo
from .reader import Reader, texts

_FAILED = re.compile(r"^\[(?:exit code: -?[1-9]|killed by signal|timed out).*\]\s*\Z", re.MULTILINE)


class Dsh(Reader):
    def take(self, record: dict[str, Any]) -> None:
        self.now = clock.instant_of(record["time"] / 1000) if "time" in record else self.now
        match record["type"], record.get("data", {}):
            case "session", _:
                self.transcript.session, self.transcript.cwd = str(record["id"]), str(record["cwd"])
                self.is_subagent = record.get("origin") == "subagent"
            case "turn/start", _:
                self.begin()
            case "user/message", {"source": {"kind": "user"}, "content": content}:
                self.ask(content)
            case "assistant/message", {"message": {"content": content}}:
                self.answer(content)
            case "todo/write", {"todos": todos}:
                self.turn.todos = [Todo(**todo) for todo in todos]
            case "tool/call", {"callId": call, "name": name, "arguments": arguments}:
                self.called(name)
                self.pending[call] = name, json.loads(arguments)
            case "tool/result", {"message": message} as data:
                name, arguments = self.pending.pop(message["source"]["callId"])
                if name in ("write", "edit") and not data.get("error"):
                    self.wrote(data.get("meta", {}).get("path") or arguments["file_path"])
                elif name in ("bash", "pwsh"):
                    blocks = message["content"]  # 0.1.5 wraps them in one more
                    output = "\n".join(texts(blocks[0].get("content", blocks)))
                    self.ran(arguments["command"], output, has_failed=bool(_FAILED.search(output)))
            case "turn/end", {"reason": {"kind": str(outcome)}}:
                self.turn.outcome = outcome

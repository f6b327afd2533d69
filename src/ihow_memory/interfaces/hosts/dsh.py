"""DeepSeek Harness: the calls that its bundle makes. A model can neither see nor make them."""

from ...api import mid_turn, prompts, sessions
from ...model import Host
from ..calls import Call
from ..wire import Json
from . import slash

DSH = Host("dsh", chat_command="/memory", tool_prefix="memory_")


def _nothing(_: None) -> Json:
    return {}


def _text(text: str) -> Json:
    return {"text": text}


def _checkpoint(name: str | None) -> Json:
    return {"checkpoint": name}


HOOKS = {
    "host.session_start": Call(sessions.session_start, _nothing, "A session was created or resumed."),
    "host.prompt": Call(prompts.prompt, _text, "The text to put before the model in this step, if any."),
    "host.turn_end": Call(sessions.turn_end, _nothing, "Save the session's work."),
    "host.compacted": Call(sessions.compacted, _checkpoint, "A summary has replaced the session's history."),
    "host.session_end": Call(sessions.session_end, _checkpoint, "The session, or the host, is closing."),
}
HOST_CALLS = HOOKS | {  # these two are not worth a line each in the activation ledger
    "host.tool_result": Call(
        mid_turn.tool_result, _text, "The text to add after a file was used or a command failed."
    ),
    "host.command": Call(slash.command, _text, "The user typed /memory."),
}

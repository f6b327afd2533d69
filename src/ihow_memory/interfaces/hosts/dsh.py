"""DeepSeek Harness: the calls that its bundle makes. A model can neither see nor make them."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from ...api import acting, mid_turn, prompts, recap, sessions
from ...api.memory import Memory
from ...model import Host
from ...text import revealed
from ..calls import Call
from ..review_text import copy_lines
from ..wire import Json, plain
from . import markdown, slash

DSH = Host("dsh", chat_command="/memory", tool_prefix="memory_")


def _nothing(_: None) -> Json:
    return {}


def _text(text: str) -> Json:
    return {"text": text}


def _checkpoint(name: str | None) -> Json:
    return {"checkpoint": name}


def _recap(done: recap.Recap) -> Json:
    return {"entries": list(map(_entry, done.entries)), "waiting": done.waiting}


def _entry(entry: recap.Entry) -> Json:
    """`shown` is the text to display, and `text` the one to edit."""
    own: Json = plain(replace(entry, review=None))
    if not (review := entry.review):
        return own | {"shown": revealed(entry.text)}
    text = revealed(f"{review.note.title}\n{entry.text}".strip())
    shown, facts = markdown.exact(review) if review.note.waiting else (text, copy_lines(review))
    return own | {"note": plain(review.note), "seen": review.digest, "shown": shown, "facts": facts}


def _as_person(function: Callable[..., object]) -> Callable[..., object]:
    @wraps(function)
    def call(memory: Memory, **arguments: object) -> object:
        return function(replace(memory, caller=replace(memory.caller, kind="person")), **arguments)

    return call


HOOKS = {
    "host.session_start": Call(sessions.session_start, _nothing, "A session was created or resumed."),
    "host.prompt": Call(prompts.prompt, _text, "The text to put before the model in this step, if any."),
    "host.turn_end": Call(sessions.turn_end, _nothing, "Save the session's work."),
    "host.compacted": Call(sessions.compacted, _checkpoint, "A summary has replaced the session's history."),
    "host.session_end": Call(sessions.session_end, _checkpoint, "The session, or the host, is closing."),
}
HOST_CALLS = HOOKS | {  # these are not worth a line each in the activation ledger
    "host.tool_result": Call(
        mid_turn.tool_result, _text, "The text to add after a file was used or a command failed."
    ),
    "host.command": Call(_as_person(slash.command), _text, "The user typed /memory."),
    "host.recap": Call(_as_person(recap.recap), _recap, "What the page shows of this session."),
    "host.act": Call(_as_person(acting.act), plain, "The user acted on a note in the page."),
    "host.undo": Call(_as_person(acting.undo), _nothing, "The user undid that."),
}

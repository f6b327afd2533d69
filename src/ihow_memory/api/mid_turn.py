"""Recall in the middle of a turn: when the agent uses a file that a note cites, or meets a known error."""

import os
import time
from contextlib import suppress

from ..limits import QUERY_CHARS, require_within
from ..policy.errors import complaints_in
from ..recall import composing
from ..sessions.records import Context
from ..text import clip
from .excerpts import excerpt_for_error
from .handoffs import sessions_of
from .memory import Memory, folder_named
from .telling import Telling

_IN_A_TURN, _FOR_A_FILE = 4, 2
_HOST_WAITS = 1.1  # seconds; a later answer reaches no model, so it must not count as given


def tool_result(memory: Memory, turn: int, path: str = "", output: str = "") -> str:
    """The message to add after a tool used this file, or a command failed with this output; mostly none."""
    require_within("output", output, QUERY_CHARS)
    deadline, errors = time.monotonic() + _HOST_WAITS, complaints_in(output)
    if memory.settings.recall_off or not (errors or Telling(memory, Context()).chooser().naming(path, 1)):
        return ""
    file = os.path.relpath(folder_named(path, memory.workspace).resolve(), memory.checkout.root.resolve())
    sessions, session = sessions_of(memory), memory.caller.session
    with sessions.showing:  # calls that run side by side must not each add the same note
        telling = Telling(memory, context := sessions.context(session) or Context(), turn, is_mid_turn=True)
        given = sum(each.is_mid_turn and each.turn == turn for each in context.shown)
        left = _IN_A_TURN - given - (not errors)  # one place is kept for an error, which matters most
        if left <= 0 or (not errors and file.startswith("../")):
            return ""
        chooser, subject = telling.chooser(), "this failure" if errors else clip(file, 200)
        hits = chooser.knowing(errors) if errors else chooser.citing(file, min(left, _FOR_A_FILE))
        text, hits = composing.recalled(subject, hits[:left], " ".join(errors) or file)
        for hit in hits:
            telling.note(hit, "it knows the error that a command gave" if errors else f"it cites {subject}")
        text = text or telling.excerpt(excerpt_for_error(memory, output) if errors else None)
        if text and time.monotonic() < deadline:
            with suppress(OSError):
                sessions.save_context(session, context)
    return composing.fenced(text)

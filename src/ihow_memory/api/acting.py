"""What a person does to a note on a page, where one click must be able to undo it."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..errors import Refusal
from ..store import events
from ..store.writer import writing
from . import editing, forgetting, review
from .memory import Memory
from .results import Outcome, Summary
from .rulings import rule

Action = Literal["approve", "pin", "unpin", "forget", "remember", "edit", "move"]
_KEPT_UNDOS = 1000


@dataclass
class Acted:
    note: Summary | None  # as it is now; after an edit or a move, the new version
    undo: str = ""  # a token for `undo`, good once and in this process; empty if nothing changed


def act(memory: Memory, action: Action, ref: str, seen: str = "", text: str = "") -> Acted:
    """`seen` is the digest of the `Review` on show. `text` is an edit's, or a move's `user` or `project`."""
    note = memory.note(ref)
    ref, why = memory.note_ref(note), "rejected in review" if note.waiting else ""
    restore = partial(forgetting.remember, memory, memory.file_ref(note) + note.tag)
    back: Callable[[], object] = restore
    match action:
        case "approve" | "pin":
            ruling = review.approve if action == "approve" else review.pin
            done, back = _revocably(memory, ref, partial(ruling, memory, ref, seen))
        case "unpin":
            done, back = _revocably(memory, ref, partial(review.unpin, memory, ref))
        case "edit":
            done = editing.edit(memory, ref, text, seen)
        case "move":
            review.require_unchanged(memory, note, seen)
            done = editing.move(memory, ref, "user" if text == "user" else "project")
        case "forget" if note.forgotten:
            return Acted(None)
        case "forget":
            done = forgetting.retire(memory, [note], {"reason": why} if why else {}, is_confirmed=True)
        case "remember":
            done = restore()
            back = partial(forgetting.forget, memory, ref, yes=True)
            back = partial(forgetting.remember, memory, done.replaced[0].path) if done.replaced else back
    is_changed = not done.is_unmet and done.status != "unchanged"
    return Acted(done.note, undoable(memory, back) if is_changed else "")


def undoable(memory: Memory, back: Callable[[], object]) -> str:
    """A token with which `undo` will call `back`."""
    kept, token = memory.stores.undos, secrets.token_hex(8)
    kept[token] = back
    if len(kept) > _KEPT_UNDOS:
        del kept[next(iter(kept))]
    return token


def undo(memory: Memory, token: str) -> None:
    if not (back := memory.stores.undos.pop(token, None)):
        raise Refusal("undo_not_possible", "that has been undone already, or memory has restarted since.")
    back()


def _revocably(memory: Memory, ref: str, change: Callable[[], Outcome]) -> tuple[Outcome, Callable[[], None]]:
    """Approve, pin or unpin. The way back restores the file, and cancels what was logged meanwhile."""
    layout, path = (first := memory.note(ref)).layout, first.path
    index, notes = memory.index(layout), memory.notes(memory.file_ref(first))
    keys = [note.key for note in notes]
    text_before, ruled_before = layout.path(path).read_bytes(), index.last_ruling_at(path, keys)
    done = change()
    new_path = memory.notes(done.path or ref)[0].path  # an approved candidate moves

    def state() -> tuple[bytes | None, str | None]:
        text = layout.path(new_path).read_bytes() if layout.regular_file(new_path) else None
        return text, index.last_ruling_at(new_path, keys)

    after = state()

    def back() -> None:
        with writing(layout) as writer:
            if state() != after:
                raise Refusal("undo_not_possible", "the note has changed since.")
            if text_before != after[0]:
                writer.put(path, text_before)
            if new_path != path:
                writer.put(new_path, b"")
            rule(memory, events.UNDONE, notes, since=ruled_before or "")
        index.refresh([path, new_path])
        for old in done.replaced or ():
            forgetting.restore(memory, memory.notes(old.path))

    return done, back

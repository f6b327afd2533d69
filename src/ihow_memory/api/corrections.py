"""Telling an open session that a note which it was given has changed, or that there is a new pin."""

from ..index.note import Lane, Note
from ..recall import composing
from ..search.finding import Found
from ..sessions.records import Given
from .memory import Memory
from .rulings import versions_of
from .telling import Telling


def corrections(telling: Telling) -> tuple[str, list[Found]]:
    """The section that says so, if any, and the pins that the session has yet to be given."""
    memory, context = telling.memory, telling.context
    if not memory.caller.session or ("brief" in context.owed and not context.given):
        return "", []
    versions = [index.version() for index in memory.indexes]
    if memory.stores.compared.get(memory.caller.session) == (versions, context.given):
        return "", []
    own = memory.stores.ruled_on.pop(memory.caller.session, set())  # by its model, which needs no telling
    notes = [note for index in memory.indexes for note in index.given_or_pinned(list(context.given))]
    is_whole = all(index.is_scanned for index in memory.indexes)  # or a missing note may only be unread
    found = {note.key: note for note in notes}
    live = {note.key: note for note in notes if note.lane == Lane.RECALL}
    lines, before, known_pins = [], dict(context.given), set()
    for key, given in before.items():
        if not (is_whole or key in found):
            continue
        note = live.get(key) or _current_version(memory, found.get(key))
        if note and (now := Given.of(note)).text == given.text:  # if moved, the model knows it by its old id
            line = "is no longer pinned, so it is no standing rule." * (given.is_pinned and not now.is_pinned)
            context.given[key] = now if key in own or line else given
            known_pins |= {note.key} if given.is_pinned else set()
        else:
            del context.given[key]
            line = _what_became_of(telling, key, note)
        lines += [f"#{key[:8]} {line}"] * bool(line and key not in own)
    pins = [note for note in live.values() if note.pin and note.key not in known_pins]
    context.given |= {note.key: Given.of(note) for note in pins if note.key in own}
    unseen = {note.key for note in pins} - own
    new = [hit for hit in telling.chooser().pinned() if hit.note.key in unseen] if unseen else []
    if lines or new:
        context.given_before = telling.turn, before
    memory.stores.compared.pop(memory.caller.session, None)
    if is_whole and not new:
        # No copy: what the rest of this prompt adds is read from the same index, so it is as fresh.
        memory.stores.compared[memory.caller.session] = versions, context.given
    return composing.corrections(lines), new


def _current_version(memory: Memory, gone: Note | None) -> Note | None:
    versions = versions_of(memory, gone) if gone else []
    return next((each for each in versions if each.lane == Lane.RECALL), None)


def _what_became_of(telling: Telling, key: str, now: Note | None) -> str:
    if not now:
        return "has been withdrawn. Disregard it."
    if now.key == key:
        return (
            f"has been edited. Disregard what it said; {telling.memory.caller.host.tool_prefix}read has it."
        )
    if not now.pin:  # a pin follows in full
        telling.context.given[now.key] = Given.of(now)
    return composing.replaced_by(now)

"""Telling an open session that a note which it was given has changed, or that there is a new pin."""

from ..index.note import Lane, Note
from ..recall import composing
from ..search.finding import Found
from ..sessions.records import Given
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
    live = {note.key: note for note in notes if note.lane == Lane.RECALL}
    lines, before = [], dict(context.given)
    for key, given in before.items():
        if not (is_whole or any(note.key == key for note in notes)):
            continue
        if not (note := live.get(key)):
            del context.given[key]
            line = _what_replaced(telling, [each for each in notes if each.key == key], given)
        elif (now := Given.of(note)).text != given.text:
            line = f"has been edited. Disregard what it said; {memory.caller.host.tool_prefix}read has it."
            del context.given[key]
        else:
            line = "is no longer pinned, so it is no standing rule." * (given.is_pinned and not now.is_pinned)
            context.given[key] = now if key in own or line else given
        lines += [f"#{key[:8]} {line}"] * bool(line and key not in own)
    pins = [note for note in live.values() if note.pin and context.given.get(note.key) != Given.of(note)]
    context.given |= {note.key: Given.of(note) for note in pins if note.key in own}
    unseen = {note.key for note in pins} - own
    new = [hit for hit in telling.chooser().pinned() if hit.note.key in unseen] if unseen else []
    if lines or new:
        context.given_before = telling.turn, before
    memory.stores.compared[memory.caller.session] = is_whole and not new and (versions, dict(context.given))
    return composing.corrections(lines), new


def _what_replaced(telling: Telling, gone: list[Note], given: Given) -> str:
    """The line on a note that is no longer live; empty if it has only moved."""
    versions = (each for note in gone for each in versions_of(telling.memory, note))
    if not (new := next((each for each in versions if each.lane == Lane.RECALL), None)):
        return "has been withdrawn. Disregard it."
    if Given.of(new) == given or not new.pin:  # a changed pin follows in full
        telling.context.given[new.key] = Given.of(new)
    return "" if Given.of(new) == given else composing.replaced_by(new)

"""What only a person does: releasing a held note, and pinning one."""

from ..errors import Refusal
from ..governance import rulings
from ..governance.promotion import Tier, promoted_text
from ..limits import PINNED_CHARS, require_within
from ..retrieval.catalogue import Entry
from ..store import events
from ..store.files import read_text, write_text
from ..store.lock import locked
from .memory import Memory, Result
from .promoting import promote
from .ruling import rule


def release(memory: Memory, ref: str) -> Result:
    """Approve a candidate, a flagged or automatic note, or the new text of a pinned one."""
    entries = memory.entries(ref)
    first, layout = entries[0], entries[0].layout
    if first.kind == "candidate":
        return promote(memory, memory.ref(layout, first.path))
    if first.kind == "journal":
        raise Refusal("journal_is_not_reviewed", "journal entries are never recalled. Save it as a note.")
    if first.automatic or first.flagged:
        if len(entries) < len(memory.index(layout).select("path = ?", first.path)):
            whole = memory.ref(layout, first.path)
            raise Refusal(
                "shares_a_file", f"its file has one standing. Read all of {whole}, and release that."
            )
        with locked(layout):
            file = layout.path(first.path)
            write_text(file, promoted_text(read_text(file), Tier("reviewed")))
            events.append(layout, events.new_event("memory.reviewed", memory.actor, path=first.path))
    for entry in entries:
        if entry.pin == "changed":
            pin_entry(memory, entry)
    return {"status": "reviewed", "path": memory.ref(layout, first.path)}


def pin(memory: Memory, ref: str) -> Result:
    entry = _single(memory, ref)
    if entry.forgotten or entry.flagged or entry.kind == "candidate":
        step = "Restore" if entry.forgotten else "Release"
        raise Refusal("cannot_pin", f"it is not live. {step} it first.")
    if entry.kind != "curated" or entry.visibility != "project":
        raise Refusal("cannot_pin", "recall never draws on that file. Save its text as a note, and pin that.")
    pin_entry(memory, entry)
    if entry.automatic and not entry.is_part:
        release(memory, memory.ref_of(entry))  # a person who pins a note has approved it
    return {"status": "pinned", "path": memory.ref_of(entry)}


def pin_entry(memory: Memory, entry: Entry) -> None:
    require_within("a pinned note", entry.text, PINNED_CHARS)
    if entry.pin != "pinned":
        rule(memory, rulings.PINNED, [entry], textHash=entry.text_hash, wholeFile=not entry.is_part)


def unpin(memory: Memory, ref: str) -> Result:
    entries = memory.entries(ref)
    if not (pinned := [entry for entry in entries if entry.pin]):
        return {"status": "not-pinned", "path": memory.ref_of(entries[0])}
    rule(memory, rulings.UNPINNED, pinned)
    return {"status": "unpinned", "path": memory.ref_of(pinned[0])}


def _single(memory: Memory, ref: str) -> Entry:
    entries = memory.entries(ref)
    if len(entries) > 1:
        tags = ", ".join(entry.tag for entry in entries[:10])
        raise Refusal("ambiguous_reference", f"that file holds several notes. Give one of {tags}.")
    return entries[0]

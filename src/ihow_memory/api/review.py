"""What only a person does: reviewing, approving and pinning. Every screen for that is built on `Review`."""

from dataclasses import dataclass, replace

from ..errors import Refusal
from ..index.note import Note
from ..limits import PINNED_CHARS, require_within
from ..store import events
from ..store.files import read_text
from ..store.writer import writing
from ..text import sha256, to_json
from .forgetting import restore, retire
from .memory import Memory
from .notes import list_notes
from .promotion import plan_promotion, replaced_by
from .results import Outcome, Summary, summary_now, summary_of
from .rulings import rule
from .sharing import outdated_copy


@dataclass
class NoteText:
    title: str
    body: str
    keywords: str
    metadata: str


@dataclass
class Review:
    """All that a person would approve by approving a note."""

    note: Summary
    texts: list[NoteText]  # more than one if the approval would cover other notes in its file
    reason: str  # what is dangerous in it, if anything is
    replaces: list[Summary]  # notes that the approval retires
    digest: str  # of the above. Given to `approve`, it ensures that nothing has changed since
    outdated_copy: str = ""  # the team's file, if it holds another version


def review_of(memory: Memory, ref: str) -> Review:
    """Open a note for review."""
    note = memory.notes(ref)[0]
    copy = None if note.forgotten else outdated_copy(memory, note)
    return replace(_review(memory, note, _covered(memory, note)), outdated_copy=copy.path if copy else "")


def waiting(memory: Memory, limit: int) -> list[Review]:
    """The newest notes that wait for a person."""
    return [review_of(memory, note.path) for note in list_notes(memory, "review", limit).notes]


def _covered(memory: Memory, note: Note) -> list[Note]:
    """What approving a note approves: its whole file, if the file's front matter has to change."""
    is_marked = note.kind == "candidate" or (note.kind != "journal" and (note.automatic or note.flag))
    return memory.notes(memory.file_ref(note)) if is_marked else [note]


def _review(memory: Memory, note: Note, covered: list[Note]) -> Review:
    texts = [NoteText(each.title, each.body, each.keywords.strip(), each.metadata) for each in covered]
    reason = next((each.danger for each in covered if each.danger), note.flag) if note.is_held else ""
    old = replaced_by(memory, covered) if note.is_held else []
    digest = sha256(to_json([(n.text_hash, n.keywords, n.metadata, n.actor) for n in (*covered, *old)]))
    return Review(summary_of(memory, note), texts, reason, [summary_of(memory, n) for n in old], digest)


def approve(memory: Memory, ref: str, seen: str = "") -> Outcome:
    """Make a note reviewed: a candidate, a flagged or unverified note, or a pinned one that waits.

    `seen` is the digest of the `Review` that the person read.
    """
    with writing(memory.notes(ref)[0].layout) as writer:
        named = memory.notes(ref)
        note, covered = named[0], _covered(memory, named[0])
        require_unchanged(memory, note, seen)
        if all(each.forgotten for each in named):
            undo = memory.caller.host.command("remember", note.tag)
            advice = f"it is forgotten, so it would stay hidden. Restore it first: {undo}"
            raise Refusal("note_is_forgotten", advice)
        if note.kind == "journal":
            raise Refusal("journal_is_not_reviewed", "journal entries are never recalled. Save it as a note.")
        if len(named) < len(covered) and not seen:
            advice = f"its file has one standing. Read all of {memory.file_ref(note)}, and approve that."
            raise Refusal("shares_a_file", advice)
        covered = max(covered, named, key=len)  # a path with no #id approves the whole file
        old = replaced_by(memory, [each for each in covered if each.is_held])
        if not seen and (pins := [each.tag for each in old if each.pin]):
            advice = f"it would retire the pinned note {pins[0]}. Read both in review first, or unpin that."
            raise Refusal("replaces_a_pin", advice)
        outcome = Outcome("reviewed", memory.file_ref(note))
        if note.kind == "candidate":
            promoted = plan_promotion(memory, note, {}, is_durable=False)
            event = writer.promote(promoted.plan, memory.caller.actor)
            outcome = Outcome("promoted", promoted.path, event.id, "reviewed", candidate_id=note.key)
        elif note.automatic or any(each.is_flagged for each in covered):
            if (note.automatic or note.flag) and not note.is_team:
                writer.mark_reviewed(note.path, read_text(note.layout.path(note.path)))
            rule(memory, events.REVIEWED, covered)
    for each in covered:
        if each.pin == "changed":
            pin_note(memory, each)
        if each.pin in ("changed", "contested") and not each.forgotten:
            restore(memory, [each])  # so that a program which forgot it shows it again too
    for each in old:
        retire(memory, [each], {"supersededBy": outcome.path}, is_confirmed=True)
    if any(each.pin for each in old) and len(note.text) <= PINNED_CHARS and note.visibility == "project":
        pin_note(memory, memory.notes(f"{outcome.path}{note.tag}")[0])  # it takes the pinned one's place
    outcome.replaced = [summary_of(memory, each) for each in old] or None
    outcome.note = summary_of(memory, memory.notes(f"{outcome.path}{note.tag}")[0])
    return outcome


def require_unchanged(memory: Memory, note: Note, seen: str) -> None:
    if seen and seen != _review(memory, note, _covered(memory, note)).digest:
        raise Refusal("note_changed", "it has changed since you opened it. Read it again.")


def vouch_for(memory: Memory, note: Note) -> None:
    """Give a stored note the user's standing, since they have just typed the same words."""
    if note.is_vouched:
        return
    if memory.caller.is_person and not note.is_part:
        approve(memory, memory.file_ref(note))
    else:
        rule(memory, events.STATED, [note], textHash=note.text_hash)


def pin(memory: Memory, ref: str, seen: str = "") -> Outcome:
    """Open every session with a note. This approves it too; `seen` is as for `approve`."""
    note = memory.note(ref)
    require_unchanged(memory, note, seen)
    if note.forgotten or note.is_held:
        raise Refusal("cannot_pin", f"it is not live. {'Restore' if note.forgotten else 'Approve'} it first.")
    if note.kind != "curated" or note.visibility != "project":
        raise Refusal("cannot_pin", "recall never draws on that file. Save its text as a note, and pin that.")
    pin_note(memory, note)
    if (note.automatic and not note.is_part) or note.pin == "contested":
        approve(memory, memory.note_ref(note))
    return Outcome("pinned", memory.note_ref(note), note=summary_now(memory, note))


def pin_note(memory: Memory, note: Note) -> None:
    """Log a pin, which holds until the note's text changes. It does not check who is asking."""
    require_within("a pinned note", note.text, PINNED_CHARS)
    if note.pin in ("", "changed"):
        rule(memory, events.PINNED, [note], textHash=note.text_hash, wholeFile=not note.is_part)


def unpin(memory: Memory, ref: str) -> Outcome:
    """Make a pinned note an ordinary one."""
    notes = memory.notes(ref)
    if not (pinned := [note for note in notes if note.pin]):
        return Outcome("not-pinned", memory.note_ref(notes[0]), note=summary_of(memory, notes[0]))
    rule(memory, events.UNPINNED, pinned, wholeFile=not pinned[0].is_part)
    return Outcome("unpinned", memory.note_ref(pinned[0]), note=summary_now(memory, pinned[0]))

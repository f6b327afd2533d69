"""`/memory` in a host's chat. The user types it, so it acts as a person."""

from collections.abc import Callable
from dataclasses import replace

from ... import COMMAND
from ...api import forgetting, handoffs, history, linking, notes, past, review, saving, sharing, status
from ...api.handoffs import sessions_of
from ...api.memory import Memory, reference
from ...api.results import Outcome, Summary, summary_of
from ...api.withheld import withheld
from ...errors import Refusal
from ...recall.composing import quoted
from ...sessions.records import Context
from ...text import sha256
from ..review_text import review_lines

_REVIEWED_CHARS = 1500
_USAGE = """/memory: what was recalled in this session and why, and what was noted
/memory status
/memory search WORDS
/memory save TEXT
/memory forget|remember #ID or WORDS
/memory pin|unpin #ID
/memory share #ID: copy a note into the repository, for your team
/memory done WORDS: close the open task with these words
/memory private: take this session off the record
/memory review: what waits for you; then /memory release #ID or /memory forget #ID"""


def command(memory: Memory, line: str = "") -> str:
    """Run what the user typed after /memory, and return the text to show them."""
    verb, rest = [*line.split(None, 1), "", ""][:2]
    action, needs_text = _ACTIONS.get(verb.lower(), (None, False))
    if not action or (needs_text and not rest.strip()):
        return _USAGE
    if verb.lower() not in ("save", "search", "done"):
        rest = reference(rest.strip())
    result = action(replace(memory, caller=replace(memory.caller, kind="person")), rest.strip())
    return result if isinstance(result, str) else _report(result)


def _recalled(memory: Memory, _: str) -> str:
    context = sessions_of(memory).context(memory.caller.session) or Context()
    lines = []
    if (turn := context.sent.get("handoff")) and context.handoff:
        lines.append(f"Turn {turn}: {withheld(memory).text(context.handoff)}")
    if turn := context.sent.get("brief"):
        lines.append(f"Turn {turn}: the brief, a list of the notes that the model can look up.")
    for shown in context.shown[-30:]:
        try:
            is_turn = shown.ref.startswith("history/")
            found = None if is_turn else _line(summary_of(memory, memory.notes(shown.ref)[0]))
            text = found or f"{shown.ref} (a past turn) {quoted(past.read(memory, shown.ref).snippet)}"
        except Refusal:
            text = f"{quoted(shown.ref)} (since removed)"
        lines.append(f"Turn {shown.turn}: {text}\n  why: {quoted(shown.why)}")
    if not (context.shown or context.given):
        lines.append("No note has been recalled in this session.")
    for ref in sessions_of(memory).for_person(memory.caller.session).noted:
        for note in (note for note in memory.lookup(ref) if not note.forgotten):
            noted = _line(summary_of(memory, note))
            lines.append(f"Noted from your words: {noted}\n  undo: /memory forget {note.tag}")
    lines += (f"Kept apart: {quoted(each.in_words())}" for each in linking.links(memory).unsure)
    return "\n".join([*lines, "More: /memory help"])


def _status(memory: Memory, _: str) -> str:
    return "\n".join(f"{name}: {quoted(value)}" for name, value in status.status(memory).in_words())


def _search(memory: Memory, words: str) -> str:
    return "\n".join(_line(hit.note) for hit in notes.search(memory, words, limit=10)) or "No note matches."


def _review(memory: Memory, _: str) -> str:
    if not (waiting := review.waiting(memory, limit=20)):
        return "Nothing waits for review."
    shown = []
    for each in waiting:
        text = "\n  ".join(map(quoted, review_lines(each)))
        if len(text) > _REVIEWED_CHARS:  # nobody should approve what they were not shown
            text = f"{text[:_REVIEWED_CHARS]}… CUT SHORT. To read it all, run: {COMMAND} review"
        shown.append(f"{each.note.id} ({each.note.date}, {each.note.waiting}) {text}")
    digests = {each.note.id: each.digest for each in waiting}
    sessions_of(memory).save_for_person(memory.caller.session, reviewed=digests)
    closing = "/memory release #ID approves one; /memory forget #ID rejects it."
    return "\n".join([*shown, f"{notes.count(memory, 'review')} waiting. {closing}"])


def _seen(memory: Memory, ref: str) -> str:
    """The digest of what `/memory review` showed of this note in this chat, if it showed it."""
    return sessions_of(memory).for_person(memory.caller.session).reviewed.get(memory.notes(ref)[0].tag, "")


def _save(memory: Memory, text: str) -> str:
    tag = saving.save(memory, text).tag
    return f"Saved as {tag}. To open every session with it: /memory pin {tag}"


def _share(memory: Memory, ref: str) -> str:
    shared = sharing.share(memory, ref)
    return f"{shared.status.replace('-', ' ').capitalize()} as {quoted(shared.path)}. {shared.hint}"


def _private(memory: Memory, _: str) -> str:
    history.take_off_the_record(memory, [sha256(memory.caller.session)])
    return (
        "This session is off the record: its turns and saved work are deleted, and no more are kept.\n"
        "Notes already saved stay, and the agent can still save one. DSH keeps its own log."
    )


def _report(result: Outcome) -> str:
    if result.matches:
        return "\n".join(["Several notes match. Give one #id:", *map(_line, result.matches)])
    if result == Outcome("not-forgotten"):
        return "No forgotten note matches. To save a new one: /memory save TEXT"
    done = result.status.replace("-", " ").capitalize() + (f": {quoted(result.path)}" if result.path else ".")
    return "\n".join([done, *(f"It replaces {_line(old)}" for old in result.replaced or ())])


def _line(note: Summary) -> str:
    return f"{note.id} ({note.date}, {note.standing}) {quoted(note.told)}"


# Each verb's action, and whether it needs text after it.
_ACTIONS: dict[str, tuple[Callable[[Memory, str], str | Outcome], bool]] = {
    "": (_recalled, False),
    "status": (_status, False),
    "review": (_review, False),
    "search": (_search, True),
    "private": (_private, False),
    "done": (lambda memory, words: f"Closed: {quoted(handoffs.close_task(memory, words).objective)}", True),
    "save": (_save, True),
    "forget": (lambda memory, needle: forgetting.forget(memory, needle, yes=True), True),
    "remember": (forgetting.remember, True),
    "pin": (review.pin, True),
    "share": (_share, True),
    "unpin": (review.unpin, True),
    "release": (lambda memory, ref: review.approve(memory, ref, _seen(memory, ref)), True),
}

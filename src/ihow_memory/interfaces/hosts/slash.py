"""`/memory` in a host's chat. The user types it, so it acts as a person."""

from collections.abc import Callable
from itertools import groupby

from ...api import (
    editing,
    forgetting,
    handoffs,
    history,
    linking,
    notes,
    past,
    review,
    saving,
    sharing,
    status,
)
from ...api.handoffs import sessions_of
from ...api.memory import Memory, reference
from ...api.recap import recap
from ...api.results import Outcome, summary_of
from ...errors import Refusal
from ...recall.composing import quoted
from ...text import sha256
from .markdown import entry_item, in_full, item, quote

_REVIEWED_CHARS, _PAGE, _ENTRIES = 1500, 20, 50
_USAGE = """- `/memory` · what this session was given and why, and what was noted
- `/memory list` · the newest notes
- `/memory search WORDS` · the ten that match best
- `/memory read ID` · a whole note
- `/memory save TEXT` · a new note
- `/memory edit ID TEXT` · replace a note's text
- `/memory move ID user|project` · keep it for every project, or for this one
- `/memory forget|remember ID or WORDS` · hide or restore it
- `/memory pin|unpin ID` · open every session with it, or stop
- `/memory share ID` · copy it into the repository, for your team
- `/memory review` · what waits for you
- `/memory release ID` · approve a note that waits
- `/memory done WORDS` · close the open task with these words
- `/memory private` · take this session off the record
- `/memory status` · where memory is kept, and its health"""
_NO_NOTE = {
    "no-match": "No note matches. Nothing was forgotten.",
    "not-forgotten": "No forgotten note matches. Nothing was saved.\nTo save a note: `/memory save TEXT`",
}


def command(memory: Memory, line: str = "") -> str:
    """Run what the user typed after /memory, and return the text to show them."""
    verb, rest = _first_word(line)
    action, words = _ACTIONS.get(verb.lower(), (None, 0))
    if not action or len(rest.split()) < words:
        return _USAGE if verb.lower() == "help" else f"Nothing was done. The commands are:\n{_USAGE}"
    result = action(memory, rest if verb.lower() in ("save", "search", "done", "list") else reference(rest))
    return result if isinstance(result, str) else _report(memory, result)


def _first_word(text: str) -> tuple[str, str]:
    first, rest = [*text.split(None, 1), "", ""][:2]
    return first, rest.strip()


def _recalled(memory: Memory, _: str) -> str:
    done, lines = recap(memory), list[str]()
    for turn, entries in groupby(done.entries[-_ENTRIES:], lambda entry: entry.turn):
        lines += [f"## Turn {turn}" if turn else "## In this session", *map(entry_item, entries)]
    if not any(entry.kind in ("recalled", "past", "brief") for entry in done.entries):
        lines.append("No note has been recalled in this session.")
    lines += (f"Kept apart: {quoted(each.in_words())}" for each in linking.links(memory).unsure)
    undo = ["To undo a note: `/memory forget ID`"] * any(entry.kind == "noted" for entry in done.entries)
    return "\n".join([*lines, *_waiting(done.waiting), " · ".join([*undo, "More: `/memory help`"])])


def _waiting(count: int) -> list[str]:
    return [f"{count} waiting for review: `/memory review`"] if count else []


def _status(memory: Memory, _: str) -> str:
    return "\n".join(f"- {name}: {quoted(value)}" for name, value in status.status(memory).in_words())


def _list(memory: Memory, page: str) -> str:
    if page and not (page.isdecimal() and len(page) < 7 and int(page)):
        return _search(memory, page)
    start = (int(page or 1) - 1) * _PAGE
    listing = notes.list_notes(memory, "live", _PAGE, start)
    end = start + len(listing.notes)
    older = f" · Older: `/memory list {end // _PAGE + 1}`" * (end < listing.total)
    closing = f"Notes {start + 1}–{end} of {listing.total}{older}"
    closing = closing if listing.notes else "No notes here. To save one: `/memory save TEXT`"
    return "\n".join([*map(item, listing.notes), closing, *_waiting(notes.count(memory, "review"))])


def _search(memory: Memory, words: str) -> str:
    return "\n".join(item(hit.note) for hit in notes.search(memory, words, limit=10)) or "No note matches."


def _read(memory: Memory, ref: str) -> str:
    if ref.startswith("history/"):
        return quote(past.read(memory, ref, "full").content)
    opened = [review.review_of(memory, memory.note_ref(note)) for note in memory.notes(ref)]
    _remember_shown(memory, opened)
    return "\n".join(
        [*map(in_full, opened), *(_choices(each.note.id) for each in opened if each.note.waiting)]
    )


def _review(memory: Memory, _: str) -> str:
    if not (waiting := review.waiting(memory, limit=_PAGE)):
        return "Nothing waits for review."
    # Nobody should approve what they were not shown.
    _remember_shown(memory, whole := [each for each in waiting if len(in_full(each)) <= _REVIEWED_CHARS])
    shown = (
        in_full(each)
        if each in whole
        else f"{item(each.note)}\n  CUT SHORT. Read it all: `/memory read {each.note.id}`"
        for each in waiting
    )
    return "\n".join([*shown, f"{notes.count(memory, 'review')} waiting · {_choices('ID')}"])


def _choices(tag: str) -> str:
    return f"To approve: `/memory release {tag}` · To reject: `/memory forget {tag}`"


def _remember_shown(memory: Memory, shown: list[review.Review]) -> None:
    sessions, session = sessions_of(memory), memory.caller.session
    digests = {each.note.id: each.digest for each in shown}
    sessions.save_for_person(session, reviewed=sessions.for_person(session).reviewed | digests)


def _release(memory: Memory, ref: str) -> str | Outcome:
    named, seen = memory.notes(ref), sessions_of(memory).for_person(memory.caller.session).reviewed
    if any(note.waiting and note.tag not in seen for note in named):
        return f"Not approved yet. Read it first:\n{_read(memory, ref)}"
    return review.approve(memory, ref, seen.get(named[0].tag, ""))


def _save(memory: Memory, text: str) -> str:
    saved = saving.save(memory, text)
    told = quote(summary_of(memory, memory.notes(saved.path + saved.tag)[0]).told)
    pin = f"To open every session with it: `/memory pin {saved.tag}`"
    if not saved.event_id:
        return f"Already saved as `{saved.tag}`\n{told}\n{pin}"
    return f"Saved as `{saved.tag}`\n{told}\nTo undo: `/memory forget {saved.tag}` · {pin}"


def _edit(memory: Memory, line: str) -> Outcome:
    ref, text = _first_word(line)
    return editing.edit(memory, reference(ref), text)


def _move(memory: Memory, line: str) -> Outcome:
    ref, to = _first_word(line)
    if to.lower() not in ("user", "project"):
        raise Refusal("invalid_argument", "give user, for every project, or project, for this one.")
    return editing.move(memory, reference(ref), "user" if to.lower() == "user" else "project")


def _share(memory: Memory, ref: str) -> str:
    shared, told = sharing.share(memory, ref), quote(summary_of(memory, memory.note(ref)).told)
    done = f"{shared.status.replace('-', ' ').capitalize()} as `{quoted(shared.path)}`"
    undo = "" if shared.status == "updated" else "\nTo undo, delete that file."
    return f"{done}\n{told}\n{shared.hint}{undo}"


def _private(memory: Memory, _: str) -> str:
    history.take_off_the_record(memory, [sha256(memory.caller.session)])
    return (
        "This session is off the record: its turns and saved work are deleted, and no more are kept.\n"
        "Notes already saved stay, and the agent can still save one. DSH keeps its own log."
    )


def _report(memory: Memory, result: Outcome) -> str:
    if result.matches:
        return "\n".join(["Several notes match. Give one id:", *map(item, result.matches)])
    if not (note := result.note):
        return _NO_NOTE[result.status]
    done = "approved" if result.status in ("reviewed", "promoted") else result.status.replace("-", " ")
    done += {"user": " to every project"}.get(note.scope, " to this project") * (result.status == "moved")
    lines = [f"{done.capitalize()} `{note.id}`", quote(note.told)]
    lines += (item(old, "It replaces") for old in result.replaced or () if result.status != "moved")
    if result.hint and result.replaced:
        lines += map(quoted, result.hint.splitlines())
    if result.undone_by:
        verb, ref = result.undone_by
        is_file = result.path and len(memory.lookup(result.path)) > 1  # an id would undo it for one note
        lines.append(f"To undo: `/memory {verb} {quoted(str(result.path)) if is_file else ref}`")
    elif done == "approved":
        lines.append(f"To take it out again: `/memory forget {note.id}`")
    return "\n".join(lines)


# Each verb's action, and how many words it needs after it.
_ACTIONS: dict[str, tuple[Callable[[Memory, str], str | Outcome], int]] = {
    "": (_recalled, 0),
    "status": (_status, 0),
    "list": (_list, 0),
    "review": (_review, 0),
    "search": (_search, 1),
    "read": (_read, 1),
    "private": (_private, 0),
    "done": (lambda memory, words: f"Closed\n{quote(handoffs.close_task(memory, words).objective)}", 1),
    "save": (_save, 1),
    "edit": (_edit, 2),
    "move": (_move, 2),
    "forget": (lambda memory, needle: forgetting.forget(memory, needle, yes=True), 1),
    "remember": (forgetting.remember, 1),
    "pin": (review.pin, 1),
    "share": (_share, 1),
    "unpin": (review.unpin, 1),
    "release": (_release, 1),
}

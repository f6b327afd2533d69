"""Sharing a note with the team, as a file in the repository."""

from dataclasses import dataclass

from ..errors import Refusal
from ..git import DEADLINE_SECONDS, Reader
from ..index.note import Note
from ..store.files import read_text
from ..store.front_matter import FrontMatter
from ..store.layout import TEAM, confined
from ..text import readable_name
from .exporting import as_file
from .memory import Memory
from .rulings import versions_of

OUTDATED_COPY = "The team's copy has other text: {}"


@dataclass
class Shared:
    status: str  # shared, updated or already-shared
    path: str  # from the checkout's root
    hint: str = "Commit it, and your teammates' agents will recall it."


def share(memory: Memory, ref: str) -> Shared:
    """Copy a note to the checkout's team folder. Only a person's commands call this."""
    note, root = memory.note(ref), memory.checkout.root
    if note.forgotten or note.is_held:
        raise Refusal(
            "cannot_share", f"it is not live. {'Restore' if note.forgotten else 'Approve'} it first."
        )
    if note.visibility != "project":
        raise Refusal("cannot_share", f"it is marked {note.visibility}. Save what may be shared as a note.")
    if copies := memory.team_copies(note):
        return Shared("already-shared", copies[0].path)
    if old := outdated_copy(memory, note):  # a second file would give teammates both versions
        file = confined(root, old.path)
        fields: dict[str, object] = dict(FrontMatter(read_text(file), is_trusted=False).values)
        file.write_text(as_file(note, fields), "utf-8", newline="\n")
        memory.index(old.layout).refresh([old.path])
        return Shared("updated", old.path)
    # With the id in the name, two people who choose the same title still make two files.
    words = readable_name(note.title or note.body).lower().split()[:8]
    path = f"{TEAM}/{'-'.join(words)}-{note.key[:6]}.md"
    file = confined(root, path)
    file.parent.mkdir(exist_ok=True)  # with the usual permissions, like the rest of the checkout
    try:
        with file.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(as_file(note, {}))
    except FileExistsError:
        raise Refusal(
            "target_exists", f"it was shared as {path}, which has changed since. Edit that."
        ) from None
    if Reader(root, DEADLINE_SECONDS)("check-ignore", "--", path):
        return Shared("shared", path, f"git ignores it. Take {TEAM} out of .gitignore, then commit it.")
    return Shared("shared", path)


def outdated_copy(memory: Memory, note: Note) -> Note | None:
    """The team's copy of another version of this note, unless the team has this one too."""
    if not any(each.layout.checkout for each in memory.indexes) or memory.team_copies(note):
        return None
    return next((copy for each in versions_of(memory, note) for copy in memory.team_copies(each)), None)


def advice_on_copy(memory: Memory, note: Note) -> str | None:
    if not (copy := outdated_copy(memory, note)):
        return None
    update = memory.caller.host.command("share", note.tag)
    return f"{OUTDATED_COPY.format(copy.path)}\nTo update it: {update}"

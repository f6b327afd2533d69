"""Sharing a note with the team, as a file in the repository."""

from dataclasses import dataclass

from ..errors import Refusal
from ..git import DEADLINE_SECONDS, Reader
from ..store.layout import TEAM, confined
from ..text import readable_name
from .exporting import as_file
from .memory import Memory


@dataclass
class Shared:
    status: str  # shared, or already-shared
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

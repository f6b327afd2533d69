"""Writing the live notes out as a plain vault."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import Refusal
from ..index.note import Note
from ..model import Progress
from ..store.files import write_text
from ..store.front_matter import field_lines
from ..text import present, readable_name
from .memory import USER_SPACE, Memory


@dataclass
class Exported:
    folder: str
    notes: int
    status: str = "exported"


def export_notes(memory: Memory, folder: Path, progress: Progress, *, with_user: bool) -> Exported:
    """Write the project's live notes, redacted, to a new or empty folder."""
    folder = folder.expanduser().resolve()
    if any(folder.is_relative_to(index.layout.memory) for index in memory.indexes):
        raise Refusal("export_target_is_memory", "choose a folder outside the memory folder.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal("export_target_not_empty", f"{folder} is in use. Choose a new or empty folder.")
    own = (index for index in memory.indexes if not index.layout.checkout)
    wanted = (index for index in own if with_user or index.layout.space != USER_SPACE)
    live = [note for index in wanted for note in reversed(index.newest("live"))]
    names: set[str] = set()
    for done, note in enumerate(live, 1):
        name = readable_name(note.title or note.body)
        while name.casefold() in names:
            name = f"{name} {done}"
        names.add(name.casefold())
        fields = present(
            standing=note.standing,
            reviewed=False if note.automatic else None,  # or a store on this folder would trust it
            visibility=None if note.visibility == "project" else note.visibility,
        )
        write_text(folder / f"{name}.md", as_file(note, note.fields | fields), durable=False)
        progress(done, len(live))
    return Exported(str(folder), len(live))


def as_file(note: Note, fields: dict[str, object]) -> str:
    """A note as a file that stands alone, with its date, its keywords and these fields."""
    own = present(created=note.at, date=note.date, keywords=note.keywords_beside(fields) or None)
    heading = f"# {note.title}\n\n" if note.title else ""
    return f"---\n{field_lines(fields | own)}---\n\n{heading}{note.body}\n"

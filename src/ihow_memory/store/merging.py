"""Rewriting a file whole: from two machines' versions of it, or for a purge."""

import uuid
from collections.abc import Collection

from . import events, notes
from .files import decoded
from .front_matter import FrontMatter, field_lines
from .layout import kind_of

_EDITED_TWICE = "was edited on two machines, and this is the other version"


def _distinct_lines(log: bytes) -> dict[object, tuple[str, bytes]]:
    """Each event's time and line, by what tells it from other events."""
    lines: dict[object, tuple[str, bytes]] = {}
    for line in filter(bytes.strip, log.split(b"\n")):
        event = events.parse(line)
        name = (event.id, event.at, event.type, event.path) if event and event.id else line
        if name not in lines or len(line) < len(lines[name][1]):  # the shorter has had its reason purged
            lines[name] = event.at if event else "", line
    return lines


def merged_log(ours: bytes, theirs: bytes) -> bytes:
    """Every event once, in order of time, since iHow Memory takes the last ruling that it reads."""
    lines = _distinct_lines(theirs + b"\n" + ours).values()
    return b"".join(line + b"\n" for _, line in sorted(lines, key=lambda each: each[0]))


def lacks_events(log: bytes, earlier: bytes) -> bool:
    return bool(_distinct_lines(earlier).keys() - _distinct_lines(log).keys())


def without_reasons(log: bytes, path: str, keys: Collection[str]) -> bytes:
    """A log less the reasons that were given for forgetting these notes, which may quote them."""

    def cleaned(line: bytes) -> bytes:
        if b'"reason"' in line and (event := events.parse(line)):
            is_about = not set(keys).isdisjoint(event.keys) if event.keys else event.path == path
            if is_about and event.metadata.pop("reason", None):
                return event.line().rstrip().encode(errors="replace")
        return line

    return b"\n".join(map(cleaned, log.split(b"\n")))


def merged_entries(path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """For a journal, or a file that a tool added notes to. None if a person must choose between versions."""
    texts = list(map(decoded, (base, ours, theirs)))
    files = [notes.parse(path, text) for text in texts]
    was, mine, other = map(_entries, texts, files, strict=False)
    deleted = was.keys() - (mine.keys() & other.keys())
    kept = {note: entry for note, entry in (mine | other).items() if note not in deleted}
    sections = (note for file in files for note in file.sections)
    is_by_hand = kind_of(path) != "journal" and any(note.is_by_hand for note in sections)
    # A file has one standing, which a note that is merged in would take on.
    if is_by_hand or files[1][1:] != files[2][1:] or not 0 < len(kept) == len({key for key, *_ in kept}):
        return None
    opening = texts[2][: files[2].sections[0].span[0]] if files[2].sections else texts[2]
    return (opening + "\n\n".join(text for _, text in sorted(kept.values())) + "\n").encode()


def _entries(text: str, file: notes.NoteFile) -> dict[tuple[str, str, str], tuple[str, str]]:
    """Each note's time and its share of the file, by its key and its words."""
    return {(n.key, n.text, n.keywords): (n.at or "", text[slice(*n.span)].strip()) for n in file.sections}


def as_other_version(path: str, data: bytes) -> tuple[str, str]:
    """The path and text of a file as a new note, which waits for review."""
    fields = FrontMatter(text := decoded(data))
    key = str(uuid.uuid5(uuid.NAMESPACE_OID, text))
    rest = fields.without("candidate_id") if fields.end else ""
    body = text[fields.end :].replace(f"# Candidate {fields.get('candidate_id')}\n", "", 1)
    renamed = f"---\n{field_lines({'candidate_id': key})}{rest}---\n{body}"
    return f"{other_version_prefix(path)}{key[:8]}.md", notes.promoted_text(renamed, "flagged", _EDITED_TWICE)


def other_version_prefix(path: str) -> str:
    return f"{path.rpartition('.')[0]}.other-version-"

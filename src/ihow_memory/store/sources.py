"""What other tools keep, read for import: Markdown files, and the graph of the server-memory package."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from .. import clock
from ..errors import Refusal, cause_of
from ..text import present, well_formed
from . import notes
from .files import read_text
from .front_matter import FrontMatter, is_reserved
from .layout import walk

_GRAPH_BYTES = 64 * 2**20
_INDEX_LINE = re.compile(r"(?:#.*|[-*] \[.*\]\(.*\.md\).*)?")
_NOT_COPIED = ("standing", "imported_from", "import_source", "visibility")  # they describe the old copy


class Item(NamedTuple):
    """One note to be, or else why there is none."""

    origin: str  # its file's path within the source
    title: str = ""
    text: str = ""
    at: str = ""
    keywords: str = ""
    fields: Mapping[str, object] = {}
    fault: str = ""
    is_redacted: bool = False


def items_in(source: Path, apart_from: Path) -> Iterator[tuple[Path, list[Item]]]:
    """Each file under a source, with what it holds."""
    if source.is_file():
        is_graph = source.suffix.lower() in (".jsonl", ".json")
        yield source, list(_graph(source)) if is_graph else _markdown(source, well_formed(source.name))
        return
    unusable: dict[str, str] = {}
    for name in sorted(name[1:] for name, _ in walk(str(source), "", unusable)):
        if not (source / name).is_relative_to(apart_from):
            yield source / name, _markdown(source / name, name)
    yield from ((source / name[1:], [Item(name[1:], fault=why)]) for name, why in unusable.items())


def _markdown(file: Path, origin: str) -> list[Item]:
    try:
        text, modified = read_text(file), clock.instant_of(file.stat().st_mtime)
    except (OSError, Refusal) as error:
        return [Item(origin, fault=cause_of(error))]
    if file.name == "MEMORY.md" and all(_INDEX_LINE.fullmatch(line.strip()) for line in text.split("\n")):
        return []  # Claude Code's list of links to the files beside it
    parsed, items = notes.parse(f"import/{origin}", text), []
    for note in parsed.sections:
        front = FrontMatter(text, note.span[0])
        name = Path(origin).stem if note.is_by_hand and not front.get("standing") else ""  # else we chose it
        title = note.title or front.words("title") or front.words("name") or name
        fields = {key: value for key, value in front.values.items() if value and not is_reserved(key)}
        fields = {key: value for key, value in fields.items() if key not in _NOT_COPIED}
        own = present(date=note.day or None, visibility=parsed.visibility.replace("project", "") or None)
        keywords = f"{front.words('keywords')} {name * (name != title)}".strip()
        items.append(Item(origin, title, note.body, note.at or modified, keywords, fields | own))
    return items or [Item(origin, fault="file_empty: it holds no text.")]


def _graph(source: Path) -> Iterator[Item]:
    """A note for each observation and each relation."""
    for number, line in enumerate(read_text(source, _GRAPH_BYTES).split("\n"), 1):
        origin = f"{source.name}:{number}"
        try:
            yield from _graph_items(origin, json.loads(line)) if line.strip() else ()
        except ValueError, LookupError, TypeError, RecursionError:
            yield Item(origin, fault="unreadable: the line is not an entity or a relation of server-memory.")


def _graph_items(origin: str, record: dict[str, Any]) -> list[Item]:
    is_relation = record["type"] == "relation"
    keys = ("from", "relationType", "to") if is_relation else ("name", "entityType")
    names = [record[key] for key in keys]
    facts = [] if is_relation else record["observations"]
    if not isinstance(facts, list) or not all(isinstance(part, str) for part in names + facts):
        raise TypeError
    if is_relation:
        return [Item(origin, text=f"{names[0]} {names[1].replace('_', ' ')} {names[2]}")]
    subject = f"{names[0]} ({names[1]})"
    return [Item(origin, subject, fact) for fact in facts] or [Item(origin, text=subject)]

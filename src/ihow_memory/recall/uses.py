"""How often each note has lately been recalled or read, which earns it a place in the brief."""

from collections import Counter
from contextlib import suppress

from ..store.files import append_lines, write_text
from ..store.layout import Layout

_FILE, _KEPT = "uses.txt", 500  # in the state folder: a line with the note's `#id` for each use


def count_uses(layout: Layout, tags: list[str]) -> None:
    with suppress(OSError):
        if tags and layout.state.is_dir():
            append_lines(layout.state / _FILE, "\n".join([*tags, ""]), durable=False)


def latest_uses(layout: Layout) -> Counter[str]:
    tags: list[str] = []
    with suppress(OSError):
        if len(tags := (layout.state / _FILE).read_text("ascii", "replace").split()) > 2 * _KEPT:
            write_text(layout.state / _FILE, "\n".join([*tags[-_KEPT:], ""]), durable=False)
    return Counter(tags[-_KEPT:])

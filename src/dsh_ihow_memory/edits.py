"""Changing other programs' files: atomically, in their own layout, and so that it can be undone."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dsh_ihow_memory.launcher import SetupError

Json = dict[str, Any]


def replace(path: Path, data: bytes | None) -> None:
    """Replace the file, keeping its permissions; None deletes it. For a symlink, this goes for its target."""
    path = path.resolve()
    staged = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        if data is None:
            return path.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        with staged.open("wb") as file:
            if path.exists():
                shutil.copymode(path, staged)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            staged.unlink()
        raise SetupError(f"cannot write {path}: {error.strerror}. Nothing was changed.") from None


def contents(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def write(path: Path, data: bytes | None, undo: contextlib.ExitStack) -> bool:
    """Write the file if it differs, add the reverse step to `undo`, and return whether it changed."""
    if (before := contents(path)) == data:
        return False
    replace(path, data)
    undo.callback(replace, path, before)
    return True


def json_bytes(path: Path, value: Any) -> bytes:
    """The value with the indentation and line ends that the file has now."""
    layout = re.search(rb'(\r?\n)([ \t]+)"', contents(path) or b"")
    newline, indent = layout.groups() if layout else (b"\n", b"  ")
    text = json.dumps(value, indent=indent.decode(), ensure_ascii=False) + "\n"
    return text.encode().replace(b"\n", newline)


@contextlib.contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Name the file if it, or its shape, is wrong. A parser's own message may quote a key."""
    try:
        yield
    except (ValueError, TypeError, AttributeError) as error:
        line = getattr(error, "lineno", 0) or getattr(error, "line", 0)
        fault = f"{path} is not valid{f' at line {line}' if line else ''}, so nothing was changed"
        raise SetupError(fault, "correct that file") from None


def read_json(path: Path) -> Json:
    with parsing(path):
        return {**json.loads((contents(path) or b"").strip() or b"{}")}


def changed_json(path: Path, value: Json) -> bytes | None:
    """The file's own bytes if nothing in it has changed, and no file if only ours was in it."""
    if value == read_json(path):
        return contents(path)
    return json_bytes(path, value) if value or path.is_symlink() else None


def set_item(document: Json, section: str, key: str, item: Any, is_ours: Callable[[Any], bool]) -> int | None:
    """Put our item in a list, or with None take it out. Returns the place that it had.

    It keeps its place, or goes last, since Codex ties its approval of a hook to the hook's place.
    """
    items = document.get(section, {}).get(key, [])
    place = next((place for place, each in enumerate(items) if is_ours(each)), None)
    if item or place is not None:
        at = len(items) if place is None else place
        document.setdefault(section, {})[key] = items[:at] + [item] * bool(item) + items[at + 1 :]
        for parent, name in ((document[section], key), (document, section)):
            if not parent[name]:
                del parent[name]
    return place

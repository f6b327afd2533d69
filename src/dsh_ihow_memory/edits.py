"""Changing other programs' files: atomically, in their own layout, and so that it can be undone."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from dsh_ihow_memory.launcher import SetupError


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

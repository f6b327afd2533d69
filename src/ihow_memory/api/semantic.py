"""Turning search by meaning on and off, and saying how it is doing."""

import os
import shlex
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .. import COMMAND
from ..errors import Refusal
from ..model import Progress
from ..search.semantic import choice_file, running_engine
from ..store.files import make_folder, write_text
from ..text import to_json
from .memory import Memory

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
_REVISIONS = {DEFAULT_MODEL: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"}  # the one that was measured


@dataclass
class SemanticStatus:
    state: Literal["off", "loading", "embedding", "ready", "broken"]
    model: str | None
    detail: str
    waiting: int = 0  # notes that have no vectors yet
    remedy: str | None = None


def enable(memory: Memory, model: str, progress: Progress) -> SemanticStatus:
    """Fetch a model and embed this project's notes. If the model cannot be used, nothing changes."""
    from ..search.semantic.engine import explain

    model = model or DEFAULT_MODEL
    if os.path.isdir(folder := os.path.abspath(os.path.expanduser(model))):
        model = folder
    elif model[0] in ".~" or os.path.isabs(model) or os.path.exists(folder):  # never sent to the hub
        raise Refusal("invalid_model", f"{folder} is not a folder.")
    choice = choice_file(memory.settings.home)
    make_folder(choice.parent)
    try:
        from ..search.semantic.preparation import prepare

        prepared = prepare(model, _REVISIONS.get(model), choice.parent)
    except Exception as error:  # the hub and each file format have errors of their own
        raise Refusal("model_unavailable", f"cannot use {model}: {explain(error)}") from None
    write_text(choice, to_json({"model": model, "id": prepared.name}))
    _remove_models(choice.parent, but=prepared)
    total = (report := status(memory)).waiting
    while report.state in ("loading", "embedding"):
        time.sleep(0.2)
        report = status(memory)
        progress(total - report.waiting, total)
    return report


def disable(memory: Memory) -> SemanticStatus:
    """Go back to searching by words, and delete the model."""
    choice = choice_file(memory.settings.home)
    choice.unlink(missing_ok=True)
    _remove_models(choice.parent)
    return status(memory)


def _remove_models(models: Path, but: Path | None = None) -> None:
    for folder in models.glob("[0-9a-f]" * 12):
        if folder != but:
            shutil.rmtree(folder, ignore_errors=True)


def status(memory: Memory) -> SemanticStatus:
    """Whether search by meaning is on, and how far it has come."""
    if not (running := running_engine(memory.settings)):
        return SemanticStatus("off", None, f"by words; `{COMMAND} semantic enable` adds meaning")
    shelves = running.follow(memory.indexes, wait=True)
    if not running.is_serving:
        running.loading.join()
    model = running.model
    if running.loading.is_alive():
        return SemanticStatus("loading", model, "by words, while the model loads")
    if problem := running.problem or next(filter(None, (shelf.problem for shelf in shelves)), ""):
        option = f" --model {shlex.quote(model)}" if model not in ("", DEFAULT_MODEL) else ""
        detail = f"by words, since the model cannot be used: {problem}"
        return SemanticStatus("broken", model, detail, remedy=f"{COMMAND} semantic enable{option}")
    detail = f"by words and meaning, with {model}"
    if waiting := sum(shelf.waiting() for shelf in shelves):
        detail += f"; {waiting} notes have yet to be embedded"
        return SemanticStatus("embedding", model, detail, waiting)
    return SemanticStatus("ready", model, detail)

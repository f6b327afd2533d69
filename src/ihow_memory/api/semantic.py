"""Turning search by meaning on and off, and saying how it is doing."""

import os
import shlex
import shutil
import time
from pathlib import Path

from ..errors import Refusal
from ..product import COMMAND
from ..retrieval.index import Progress
from ..retrieval.semantic import choice_file, running_engine
from ..store.files import make_folder, write_text
from ..text import to_json
from .memory import Memory, Result

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
_REVISIONS = {DEFAULT_MODEL: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"}  # the one that was measured


def enable(memory: Memory, model: str, progress: Progress) -> Result:
    """If the model cannot be used, things stay as they were."""
    from ..retrieval.semantic.engine import explain

    model = model or DEFAULT_MODEL
    if os.path.isdir(folder := os.path.abspath(os.path.expanduser(model))):
        model = folder
    elif model[0] in ".~" or os.path.isabs(model) or os.path.exists(folder):  # never sent to the hub
        raise Refusal("invalid_model", f"{folder} is not a folder.")
    choice = choice_file(memory.settings.memory_home)
    make_folder(choice.parent)
    try:
        from ..retrieval.semantic.preparation import prepare

        prepared = prepare(model, _REVISIONS.get(model), choice.parent)
    except Exception as error:  # the hub and each file format have errors of their own
        raise Refusal("model_unavailable", f"cannot use {model}: {explain(error)}") from None
    write_text(choice, to_json({"model": model, "id": prepared.name}))
    _remove_models(choice.parent, but=prepared)
    total = (report := status(memory))["waiting"]
    while report["state"] in ("loading", "embedding"):
        time.sleep(0.2)
        report = status(memory)
        progress(total - report["waiting"], total)
    return report


def disable(memory: Memory) -> Result:
    choice = choice_file(memory.settings.memory_home)
    choice.unlink(missing_ok=True)
    _remove_models(choice.parent)
    return status(memory)


def _remove_models(models: Path, but: Path | None = None) -> None:
    for folder in models.glob("[0-9a-f]" * 12):
        if folder != but:
            shutil.rmtree(folder, ignore_errors=True)


def status(memory: Memory) -> Result:
    """`state` is off, loading, embedding, ready or broken; `waiting` counts the notes with no vectors."""

    def report(state: str, detail: str, waiting: int = 0) -> Result:
        return {"state": state, "model": running and running.model, "waiting": waiting, "detail": detail}

    if not (running := running_engine(memory.settings)):
        return report("off", f"by words; `{COMMAND} semantic enable` adds meaning")
    shelves = running.follow(memory.indexes, wait=True)
    if not running.is_serving:
        running.loading.join()
    if running.loading.is_alive():
        return report("loading", "by words, while the model loads")
    if problem := running.problem or next(filter(None, (shelf.problem for shelf in shelves)), ""):
        option = f" --model {shlex.quote(running.model)}" if running.model not in ("", DEFAULT_MODEL) else ""
        remedy = {"remedy": f"{COMMAND} semantic enable{option}"}
        return report("broken", f"by words, since the model cannot be used: {problem}") | remedy
    detail = f"by words and meaning, with {running.model}"
    if waiting := sum(shelf.waiting() for shelf in shelves):
        return report("embedding", f"{detail}; {waiting} notes have yet to be embedded", waiting)
    return report("ready", detail)

"""What the console's page may ask for."""

from functools import partial

from ...api import acting, audit, forgetting, handoffs, review, saving
from ...api.memory import USER_SPACE, Memory
from ...api.results import summary_of
from ...api.rulings import versions_of
from ...errors import Refusal
from .. import wire
from ..calls import Call
from ..wire import Json
from .pages import note_row, page
from .projects import projects


def _open_note(memory: Memory, ref: str) -> Json:
    note = memory.notes(ref)[0]
    versions = sorted(versions_of(memory, note), key=lambda each: each.at, reverse=True)
    rows = {"note": note_row(memory, note), "versions": [note_row(memory, each) for each in versions]}
    return {**wire.plain(review.review_of(memory, ref)), **rows, "body": note.body}


def _add(memory: Memory, text: str, title: str = "", pin: bool = False, user: bool = False) -> acting.Acted:
    is_for_all = user or memory.layout.space == USER_SPACE
    saved = saving.save(memory, text, title, pin=pin, scope="user" if is_for_all else "project")
    forget = partial(forgetting.forget, memory, ref := saved.path + saved.tag, yes=True)
    undo = acting.undoable(memory, forget) if saved.event_id else ""  # else it was there before
    return acting.Acted(summary_of(memory, memory.note(ref)), undo)


def _close_task(memory: Memory, key: str) -> acting.Acted:
    if not (task := next((each for each in handoffs.open_tasks_of(memory) if each.task_id == key), None)):
        raise Refusal("task_not_found", "that task is no longer open.")
    handoffs.set_closed(memory, task, is_closed=True)
    return acting.Acted(
        None, acting.undoable(memory, lambda: handoffs.set_closed(memory, task, is_closed=False))
    )


def _listed(items: list[object]) -> Json:
    return {"items": wire.plain(items)}


CALLS = {
    "/api/projects": Call(projects, _listed),
    "/api/page": Call(page, dict),
    "/api/open_note": Call(_open_note, dict),
    "/api/story": Call(audit.story_of, _listed),
    "/api/act": Call(acting.act, wire.plain),
    "/api/add": Call(_add, wire.plain),
    "/api/close_task": Call(_close_task, wire.plain),
    "/api/undo": Call(acting.undo, lambda _: {}),
}

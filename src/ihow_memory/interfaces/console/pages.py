"""The JSON that the console's page asks for."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal, get_args

from pydantic import Field

from ...api import audit, forgetting, handoffs, notes, review
from ...api.memory import Memory
from ...api.results import summary_of
from ...errors import Refusal
from ...index.queries import View
from ...policy.secrets import redact
from ...recall.handoff import NEXT_STEP
from .. import wire
from ..calls import Call
from ..wire import Json

PAGE = 50


def in_space(memory: Memory, space: str) -> Memory:
    """Another store by name, or with no name the project's."""
    chosen = next((each for each in memory.every_layout()[1:] if each.space == space), None)
    if space and not chosen:
        raise Refusal("space_not_found", "that space is gone. Choose another.")
    return replace(memory, chosen=chosen)


def _spaces(memory: Memory) -> Json:
    others = [each.space for each in memory.every_layout()[1:]]
    return {"project": memory.checkout.main.name, "others": others}


def _page(
    memory: Memory,
    view: View | Literal["audit", "handoffs"] = "live",
    query: str = "",
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0,
) -> Json:
    """A page of one view, or of the best matches for a query, with the size of every view of notes."""
    if query:
        items = [wire.plain(hit.note) for hit in notes.search(memory, query, PAGE, include_flagged=True)]
    elif view == "audit":
        items = [_event(memory, event) for event in audit.audit(memory, offset + PAGE + 1)[offset:]]
    elif view == "handoffs":
        items = list(map(_handoff, handoffs.of_every_project(memory, PAGE + 1, offset)))
    else:
        items = wire.plain(notes.list_notes(memory, view, PAGE + 1, offset).notes)
    counts = {name: notes.count(memory, name) for name in get_args(View)}
    return {"items": items[:PAGE], "more": len(items) > PAGE, "size": PAGE, "counts": counts}


def _event(memory: Memory, event: audit.Logged) -> Json:
    """A file's name says little, so an event about one note also quotes it."""
    shown: Json = wire.plain(event)
    with suppress(Refusal):
        layout, path = memory.locate(event.path or "")
        if len(found := memory.index(layout).in_file(path, limit=2)) == 1:
            shown["note"] = found[0].title or summary_of(memory, found[0]).snippet
    return shown


def _handoff(handoff: handoffs.Handoff) -> Json:
    work, verdict = handoff.work, handoff.verdict
    return {
        **{"id": work.session, "at": work.saved_at, "actor": work.tool, "folder": redact(work.checkout)},
        "parts": {name: redact(text) for name, text in work.parts().items()},
        "verdict": verdict.state,
        "reason": f"{redact(verdict.reason)}. The agent is told: {NEXT_STEP[verdict.state]}",
    }


CALLS = {
    "/api/spaces": Call(_spaces, dict),
    "/api/page": Call(_page, dict),
    "/api/open_note": Call(review.review_of, wire.plain),
    "/api/approve": Call(review.approve, wire.outcome),
    "/api/pin": Call(review.pin, wire.outcome),
    "/api/unpin": Call(review.unpin, wire.outcome),
    "/api/forget": Call(forgetting.forget, wire.outcome),
    "/api/remember": Call(forgetting.remember, wire.outcome),
}

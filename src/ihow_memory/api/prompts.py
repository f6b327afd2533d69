"""What a session is given: before a prompt, the handoff, pins, brief and recall; in mid-turn, recall."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..index.terms import terms
from ..limits import QUERY_CHARS, require_within
from ..policy.errors import complaints_in
from ..recall import composing
from ..recall.choosing import WHOLE, Chooser
from ..search.finding import Found
from ..sessions import activation
from ..sessions.records import Context, Shown
from ..text import clip, sha256
from .excerpts import Excerpt, excerpt_for, excerpt_for_error
from .handoffs import handoff_for, may_ask_for_task, sessions_of
from .history import history_of
from .memory import Memory
from .results import Summary, summary_of

_MID_TURN_ITEMS = 4
_REMEMBERED_RECALLS = 500


@dataclass
class RecalledNote:
    note: Summary
    why: str


@dataclass
class Recalled:
    text: str
    notes: list[RecalledNote]


def prompt(
    memory: Memory,
    text: str,
    turn: int,
    resumed: bool = False,
    compacted: bool = False,
    missed_turns: list[int] | None = None,
    parent: str = "",
) -> str:
    """The message to put before the model in this turn; empty if nothing is worth saying.

    `missed_turns` are those for which our answer never reached the host. What it held is sent again.
    `parent` is the session that this one was branched from, whose messages the model still sees.
    """
    sessions, session = sessions_of(memory), memory.caller.session
    context = sessions.context(session)
    before = context and context.model_dump_json()
    if not context and parent:
        if (history := history_of(memory)).is_private(sha256(parent)):
            history.make_private(sha256(session))
        context = (sessions.context(parent) or Context()).model_copy(update={"owed": []})
        context.task = work.task_id if (work := sessions.work(sha256(parent))) else ""
        context.task_prompt = sha256(text)
    context = context or (Context(owed=[]) if resumed else Context())
    if missed_turns:
        activation.record(memory.layout, "prompt", session, failed=True)
        context.owed += [part for part, sent_in in context.sent.items() if sent_in in missed_turns]
        context.sent = {part: sent_in for part, sent_in in context.sent.items() if part not in context.owed}
        context.shown = [shown for shown in context.shown if shown.turn not in missed_turns]
        context.task = "" if "handoff" in context.owed else context.task
    if compacted:
        context.forget_view()
    handoff, task, is_first = "", "", "handoff" in context.owed
    if text and (is_first or may_ask_for_task(memory, sessions, text)):
        handoff, task = handoff_for(memory, text, is_first=is_first, has=context.task)
    if task:
        context.task, context.task_prompt = task, sha256(text)
    if len(text) > QUERY_CHARS:  # the question is at one end of whatever was pasted
        text = f"{text[: QUERY_CHARS // 2]}\n{text[-QUERY_CHARS // 2 :]}"
    message = _compose(memory, context, text, turn, handoff)
    if context.model_dump_json() != before:
        with suppress(OSError):  # on a full disk, it is better to repeat a note later than to give none now
            sessions.save_context(session, context)
    return message


def opening(memory: Memory) -> str:
    """The pinned notes and the brief that a new session would be given."""
    for index in memory.indexes:
        index.catch_up()
    return _compose(memory, Context(owed=["brief"]), "", 1)


def _compose(memory: Memory, context: Context, text: str, turn: int, handoff: str = "") -> str:
    """Build the message, and note in `context` what it holds."""
    is_on, sessions = not memory.settings.recall_off, sessions_of(memory)
    is_briefing = is_on and "brief" in context.owed
    pins = _chooser(memory, context).pinned() if is_briefing else []
    past = _unseen(context, excerpt_for(memory, text) if is_on else None)
    if (
        past
        and len(past.turns) == 1
        and f"> Objective: {composing.quoted(past.turns[0].prompt)[:60]}" in handoff
    ):
        past = None  # the handoff says the same, and is newer
    limit = composing.MESSAGE_CHARS if handoff.startswith("Handoff") else composing.PLAIN_MESSAGE_CHARS
    told = past.text if past else ""
    room = min(composing.room_after(limit, handoff, told), composing.RECALL_CHARS)
    hits = _chooser(memory, context, pins).recall(text)
    recalled, hits = composing.recalled(composing.FOR_PROMPT, hits, text, room)
    room = composing.room_after(composing.MESSAGE_CHARS, handoff, recalled, told)
    rules, left_out = composing.pinned_in_full(pins, room)
    context.shown += [_shown(memory, turn, pin, "pinned") for pin in pins if pin not in left_out]
    _record(memory, context, turn, hits, past, lambda hit: _why_recalled(hit, text))
    brief = ""
    if is_briefing:
        others = _chooser(memory, context, hits).brief(text, Counter(sessions.uses()))
        room = min(room - len(rules) - 2, composing.room_after(limit, handoff, recalled, told))
        brief = composing.brief(left_out + others, room, memory.caller.host)
    context.sent |= {part: turn for part, sent in (("handoff", handoff), ("brief", rules + brief)) if sent}
    context.handoff, context.owed = handoff or context.handoff, []
    return composing.fenced(handoff, rules, brief, recalled, told)


def tool_result(memory: Memory, turn: int, path: str = "", output: str = "") -> str:
    """The message to add in mid-turn, after the agent touched a file or a command failed with this output."""
    if memory.settings.recall_off:
        return ""
    file = os.path.relpath(os.path.realpath(memory.workspace / path), os.path.realpath(memory.checkout.root))
    chooser, errors = Chooser(memory.indexes, memory.settings, memory.lost_paths), complaints_in(output)
    if not (errors or (path and not file.startswith("../") and chooser.is_cited(file))):
        return ""  # as most calls are
    sessions = sessions_of(memory)
    with sessions.showing:  # calls that run side by side must not each add the same note
        context = sessions.context(memory.caller.session) or Context()
        # One place is kept for an error, which matters more than a file.
        given = sum(each.is_mid_turn and each.turn == turn and each.is_in_view for each in context.shown)
        if (left := _MID_TURN_ITEMS - given - (not errors)) <= 0:
            return ""
        chooser, subject = _chooser(memory, context), "\n".join(errors)
        hits = chooser.knowing(errors, 1) if errors else chooser.citing(file, min(left, 2))
        heading = f"Notes that may bear on {'this failure' if errors else composing.quoted(clip(file, 200))}:"
        recalled, hits = composing.recalled(heading, hits, subject or file)
        past = _unseen(context, excerpt_for_error(memory, output)) if errors and not hits else None
        why = "it knows the error that a command gave" if errors else f"it cites {clip(file, 200)}"
        if hits or past:
            _record(memory, context, turn, hits, past, lambda _: why, is_mid_turn=True)
            with suppress(OSError):
                sessions.save_context(memory.caller.session, context)
    return composing.fenced(recalled, past.text if past else "")


def recall_for(memory: Memory, prompt: str) -> Recalled:
    """The notes that this prompt would be given, and why. No session is affected."""
    require_within("the prompt", prompt, QUERY_CHARS)
    for index in memory.indexes:
        index.catch_up()  # no turn is waiting, so a first index may take its time
    text, hits = composing.recalled(composing.FOR_PROMPT, _chooser(memory, Context()).recall(prompt), prompt)
    notes = [RecalledNote(summary_of(memory, hit.note), _why_recalled(hit, prompt)) for hit in hits]
    past = None if memory.settings.recall_off else excerpt_for(memory, prompt)
    return Recalled(composing.fenced(text, past.text if past else ""), notes)


def _chooser(memory: Memory, context: Context, also_seen: Sequence[Found] = ()) -> Chooser:
    seen = {(shown.text_hash, shown.start) for shown in context.shown if shown.is_in_view}
    seen.update((hit.note.text_hash, WHOLE) for hit in also_seen)
    return Chooser(memory.indexes, memory.settings, memory.lost_paths, seen)


def _unseen(context: Context, past: Excerpt | None) -> Excerpt | None:
    is_seen = past and any(each.is_in_view and each.text_hash == past.turns[0].key for each in context.shown)
    return None if is_seen else past


def _shown(memory: Memory, turn: int, hit: Found, why: str) -> Shown:
    start = WHOLE if hit.passage == hit.note.text else hit.start
    return Shown(turn=turn, text_hash=hit.note.text_hash, start=start, ref=memory.note_ref(hit.note), why=why)


def _record(
    memory: Memory,
    context: Context,
    turn: int,
    hits: list[Found],
    past: Excerpt | None,
    why: Callable[[Found], str],
    *,
    is_mid_turn: bool = False,
) -> None:
    """Note in `context` what was recalled, and count it as a use."""
    added = [_shown(memory, turn, hit, why(hit)) for hit in hits]
    if past and (key := past.turns[0].key):
        added.append(Shown(turn=turn, text_hash=key, ref=f"history/{key[:8]}", why=past.why))
    for each in added:
        each.is_mid_turn = is_mid_turn
    context.shown = [*context.shown, *added][-_REMEMBERED_RECALLS:]
    if hits:
        sessions_of(memory).count_uses([hit.note.tag for hit in hits])


def _why_recalled(hit: Found, prompt: str) -> str:
    ends = prompt if len(prompt) < 4000 else f"{prompt[:2000]} {prompt[-2000:]}"
    held = hit.terms.union(terms(hit.note.keywords))
    shared = list(dict.fromkeys(term for term in terms(ends) if term in held))
    return f"shares {', '.join(shared[:8])} with the prompt" if shared else "close to the prompt in meaning"

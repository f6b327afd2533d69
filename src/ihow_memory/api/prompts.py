"""What a session is given before a prompt: the handoff, pinned notes, the brief and recalled notes."""

from contextlib import suppress
from dataclasses import dataclass

from ..index.terms import terms, words_for
from ..limits import QUERY_CHARS, require_within
from ..policy.secrets import redact
from ..recall import composing
from ..recall.uses import latest_uses
from ..search.finding import Found
from ..sessions import activation
from ..sessions.records import Context
from ..text import ends, sha256
from .corrections import corrections
from .excerpts import excerpt_for
from .handoffs import handoff_for, may_ask_for_task, sessions_of
from .history import history_of
from .memory import Memory
from .results import Summary, summary_of
from .telling import Telling

_PROMPT = "this prompt"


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
        context.given = context.given_before[1] if context.given_before[0] in missed_turns else context.given
        context.task = "" if "handoff" in context.owed else context.task
    if compacted:
        context.forget_view()
    handoff, task, is_first = "", "", "handoff" in context.owed
    if text and (is_first or may_ask_for_task(memory, sessions, text)):
        handoff, task = handoff_for(memory, text, is_first=is_first, has=context.task)
    if task:
        context.task, context.task_prompt = task, sha256(text)
    message = _compose(Telling(memory, context, turn), ends(text, QUERY_CHARS), handoff)
    if context.model_dump_json() != before:
        with suppress(OSError):  # on a full disk, it is better to repeat a note later than to give none now
            sessions.save_context(session, context)
    return message


def opening(memory: Memory) -> str:
    """The pinned notes and the brief that a new session would be given."""
    for index in memory.indexes:
        index.catch_up()
    return _compose(Telling(memory, Context(owed=["brief"])), "")


def _compose(telling: Telling, text: str, handoff: str = "") -> str:
    """Build the message, and note in the session's context what it holds."""
    memory, context, is_on = telling.memory, telling.context, not telling.memory.settings.recall_off
    is_briefing = is_on and "brief" in context.owed
    past = excerpt_for(memory, text) if is_on else None
    is_in_handoff = past and len(past.turns) == 1 and composing.quoted(past.turns[0].prompt)[:60] in handoff
    excerpt = "" if is_in_handoff and handoff.startswith("Handoff") else telling.excerpt(past)
    limit = composing.MESSAGE_CHARS if handoff.startswith("Handoff") else composing.PLAIN_MESSAGE_CHARS
    changes, pins = corrections(telling) if is_on else ("", [])
    pins, limit = telling.chooser().pinned() if is_briefing else pins, limit - len(changes)
    hits = telling.chooser(pins).recall(text)
    recalled, hits = composing.recalled(_PROMPT, hits, text, composing.room_after(limit, handoff, excerpt))
    room = composing.room_after(composing.MESSAGE_CHARS, changes, handoff, recalled, excerpt)
    rules, left_out = composing.pinned_in_full(pins, room)
    for hit in (hit for hit in pins + hits if hit not in left_out):
        telling.note(hit, _why_recalled(hit, text) if hit in hits else "pinned")
    others = telling.chooser(hits).brief(text, latest_uses(memory.layout)) if is_briefing else []
    room = min(room - len(rules) - 2, composing.room_after(limit, handoff, recalled, excerpt))
    brief = composing.brief(left_out + others, room, memory.caller.host)
    listed = [hit for hit in left_out + others if f"\n{hit.note.tag} " in brief]
    telling.given(listed + left_out)
    context.brief = [hit.note.tag for hit in listed] if is_briefing else context.brief
    parts = {"handoff": handoff, "brief": (rules + brief) * is_briefing}
    context.sent |= {part: telling.turn for part, sent in parts.items() if sent}
    context.handoff, context.owed = handoff or context.handoff, []
    return composing.fenced(changes, handoff, rules, brief, recalled, excerpt)


def recall_for(memory: Memory, prompt: str) -> Recalled:
    """The notes that this prompt would be given, and why. No session is affected."""
    require_within("the prompt", prompt, QUERY_CHARS)
    for index in memory.indexes:
        index.catch_up()  # no turn is waiting, so a first index may take its time
    text, hits = composing.recalled(_PROMPT, Telling(memory, Context()).chooser().recall(prompt), prompt)
    notes = [RecalledNote(summary_of(memory, hit.note), _why_recalled(hit, prompt)) for hit in hits]
    past = None if memory.settings.recall_off else excerpt_for(memory, prompt)
    return Recalled(composing.fenced(text, past.text if past else ""), notes)


def _why_recalled(hit: Found, prompt: str) -> str:
    # A reason is kept and shown, and part of a secret in the prompt may be one of the note's words.
    shared = words_for(hit.terms.union(terms(hit.note.keywords)), redact(ends(prompt, 4000)))
    return f"shares {', '.join(shared[:8])} with the prompt" if shared else "close to the prompt in meaning"

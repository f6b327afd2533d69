"""What a session is given before a prompt: the handoff, pinned notes, the brief and recalled notes."""

from contextlib import suppress
from dataclasses import dataclass

from ..index.note import Note
from ..index.terms import terms
from ..limits import QUERY_CHARS, require_within
from ..recall import choosing, composing
from ..search.finding import Found
from ..sessions import activation
from ..sessions.records import Context, Shown
from ..text import sha256
from .handoffs import handoff_for, may_ask_for_task, sessions_of
from .history import history_of
from .memory import Memory
from .past import excerpt_for
from .results import Summary, summary_of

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

    def show(note: Note, why: str) -> None:
        context.shown.append(Shown(turn=turn, text_hash=note.text_hash, ref=memory.note_ref(note), why=why))

    indexes, settings = memory.indexes, memory.settings
    is_briefing = "brief" in context.owed and not settings.recall_off
    pinned = choosing.pinned(indexes) if is_briefing else []
    seen = {shown.text_hash for shown in context.shown if shown.is_in_view} | {n.text_hash for n in pinned}
    hits = choosing.recall(indexes, settings, text, seen)
    recalled = _recalled_section(memory, hits, text)
    if past := None if settings.recall_off else excerpt_for(memory, text, seen):
        recalled = f"{recalled}\n\n{past.text}".lstrip()
        context.shown.append(
            Shown(turn=turn, text_hash=past.key, ref=f"history/{past.key[:8]}", why=past.why)
        )
    rules, left_out = composing.pinned_in_full(pinned, composing.room_after(handoff, recalled))
    for note in pinned:
        if note not in left_out:
            show(note, "pinned")
    for hit in hits:
        show(hit.note, _why_recalled(hit, text))
    brief = ""
    if is_briefing:
        seen |= {hit.note.text_hash for hit in hits}
        others = [
            note for note in choosing.most_useful(indexes, settings, text) if note.text_hash not in seen
        ]
        room = composing.room_after(handoff, rules, recalled)
        brief = composing.brief(left_out + others, room, memory.caller.host)
    context.sent |= {part: turn for part, sent in (("handoff", handoff), ("brief", rules + brief)) if sent}
    context.handoff = handoff or context.handoff
    context.owed, context.shown = [], context.shown[-_REMEMBERED_RECALLS:]
    return composing.fenced(handoff, rules, brief, recalled)


def recall_for(memory: Memory, prompt: str) -> Recalled:
    """The notes that this prompt would be given, and why. No session is affected."""
    require_within("the prompt", prompt, QUERY_CHARS)
    for index in memory.indexes:
        index.catch_up()  # no turn is waiting, so a first index may take its time
    hits = choosing.recall(memory.indexes, memory.settings, prompt)
    notes = [RecalledNote(summary_of(memory, hit.note), _why_recalled(hit, prompt)) for hit in hits]
    past = None if memory.settings.recall_off else excerpt_for(memory, prompt, ())
    return Recalled(
        composing.fenced(_recalled_section(memory, hits, prompt), past.text if past else ""), notes
    )


def _recalled_section(memory: Memory, hits: list[Found], prompt: str) -> str:
    return composing.recalled(hits, [memory.note_ref(hit.note) for hit in hits], prompt)


def _why_recalled(hit: Found, prompt: str) -> str:
    ends = prompt if len(prompt) < 4000 else f"{prompt[:2000]} {prompt[-2000:]}"
    held = hit.terms.union(terms(hit.note.keywords))
    shared = list(dict.fromkeys(term for term in terms(ends) if term in held))
    return f"shares {', '.join(shared[:8])} with the prompt" if shared else "close to the prompt in meaning"

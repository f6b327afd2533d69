"""What a host's session is given before a prompt: the handoff, the brief and recalled notes."""

from contextlib import suppress

from ..continuity import activation
from ..continuity.sessions import Context, Shown
from ..limits import QUERY_CHARS
from ..retrieval import injection, recall
from ..retrieval.catalogue import Entry
from ..text import sha256
from .finding import recalled_section, why_recalled
from .memory import Memory, Result
from .resuming import opening_handoff, sessions_of

_REMEMBERED_RECALLS = 500


def prompt(
    memory: Memory,
    text: str,
    turn: int,
    resumed: bool = False,
    compacted: bool = False,
    missed_turns: list[int] | None = None,
) -> Result:
    """`missed_turns` are those whose answer never reached the host, so that what it held is owed again."""
    sessions, session = sessions_of(memory), sha256(memory.session)
    context = sessions.context(session) or (Context(owed=[]) if resumed else Context())
    before = context.model_dump()
    if missed_turns:
        activation.record(memory.layout, "prompt", memory.session, failed=True)
        context.owed += [part for part, sent_in in context.sent.items() if sent_in in missed_turns]
        context.sent = {part: sent_in for part, sent_in in context.sent.items() if part not in context.owed}
        context.shown = [shown for shown in context.shown if shown.turn not in missed_turns]
    if compacted:
        forget_view(context)
    if len(text) > QUERY_CHARS:  # a question is at one end of what was pasted
        text = f"{text[: QUERY_CHARS // 2]}\n{text[-QUERY_CHARS // 2 :]}"

    def show(entry: Entry, why: str) -> None:
        context.shown.append(Shown(turn=turn, text_hash=entry.text_hash, ref=memory.ref_of(entry), why=why))

    indexes, settings = memory.indexes, memory.settings
    is_briefing = "brief" in context.owed and not settings.recall_off
    handoff = opening_handoff(memory) if "handoff" in context.owed else ""
    pinned = recall.pinned(indexes) if is_briefing else []
    seen = {shown.text_hash for shown in context.shown if shown.is_in_view} | {e.text_hash for e in pinned}
    hits = recall.recall(indexes, settings, text, seen)
    recalled = recalled_section(memory, hits, text)
    rules, left_out = injection.pinned_in_full(pinned, injection.room_after(handoff, recalled))
    for entry in pinned:
        if entry not in left_out:
            show(entry, "pinned")
    for hit in hits:
        show(hit.entry, why_recalled(hit, text))
    brief = ""
    if is_briefing:
        seen |= {hit.entry.text_hash for hit in hits}
        others = [
            entry for entry in recall.most_useful(indexes, settings, text) if entry.text_hash not in seen
        ]
        brief = injection.brief(left_out + others, injection.room_after(handoff, rules, recalled))
    context.sent |= {part: turn for part, sent in (("handoff", handoff), ("brief", rules + brief)) if sent}
    context.handoff = handoff or context.handoff
    context.owed, context.shown = [], context.shown[-_REMEMBERED_RECALLS:]
    if context.model_dump() != before:
        with suppress(OSError):  # on a full disk, better a note twice than none
            sessions.save_context(session, context)
    return {"text": injection.fenced(handoff, rules, brief, recalled)}


def forget_view(context: Context) -> None:
    """A compaction drops our messages from the model's view."""
    context.owed = [*{*context.owed, "brief"}]
    for shown in context.shown:
        shown.is_in_view = False


def shown_so_far(memory: Memory) -> Context:
    return sessions_of(memory).context(sha256(memory.session)) or Context()

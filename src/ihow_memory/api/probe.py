"""memory.context_probe: the opening and recall, for a client that has no hooks and must ask for them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from .. import clock
from ..policy.inputs import actor_id, label
from ..store import writer
from ..store.events import Event
from ..text import present, sha256
from .handoffs import Continuation, continue_work
from .memory import Memory
from .prompts import opening, recall_for

_STALE_SECONDS = 30 * 60


@dataclass
class Probe:
    event: str
    transcript_source: str  # which of the caller's own transcripts `memory.continue` can read
    is_stale: bool  # the last probe was long ago
    verdict: str = "NONE"
    action: str = "none"
    text: str = ""  # to put before the model
    citations: list[str] | None = None
    continuation: Continuation | None = None
    event_id: str = ""


def context_probe(
    memory: Memory,
    event_hint: Literal["session_start", "prompt", "session_end", "tick"],
    cwd: str | None = None,
    runtime: str = "",
    session_hint: str = "",
    prompt_digest: str = "",
) -> Probe:
    """Answer as the hook for that event would. It logs hashes, and writes no note."""
    runtime, last = actor_id(label("runtime", runtime)), writer.last_probe(memory.layout)
    transcripts = {"claude-code": "claude", "codex": "codex"}.get(runtime, "none")
    probe = Probe(event_hint, transcripts, bool(last and clock.age_seconds(last) > _STALE_SECONDS))
    if event_hint == "prompt":
        recalled = recall_for(memory, prompt_digest)
        probe.event, probe.text = "prompt_recall", recalled.text
        probe.citations = [each.note.path for each in recalled.notes]
        probe.verdict = "GREEN" if probe.citations else "NONE"
    elif event_hint == "session_start":
        found = continue_work(memory, cwd, limit=3, exclude_session_id=session_hint)
        probe.text = opening(memory)
        probe.citations = [f"{each.work.source}:{each.work.session}" for each in found.handoffs]
        if found.handoffs:
            state = found.handoffs[0].verdict.state
            probe.verdict = "YELLOW" if probe.is_stale and state == "GREEN" else state
            probe.action, probe.continuation = "verify_anchors", found
    elif event_hint == "session_end" and transcripts == "none":
        probe.action = "journal"
    cwd_hash = sha256(cwd or str(memory.workspace))[:16]
    facts = {"runtime": runtime, "eventHint": event_hint, "cwdHash": cwd_hash}
    outcome = present(event=probe.event, action=probe.action, verdict=probe.verdict)
    outcome |= present(promptDigestHash=sha256(prompt_digest)[:16] if prompt_digest else None)
    event = Event("memory.context_probe", f"context-probe:{runtime}", {**facts, **outcome})
    with suppress(OSError):  # a store that cannot be written can still be probed
        writer.log_probe(memory.layout, event, facts)
    probe.event_id = event.id
    return probe

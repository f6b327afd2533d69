"""The tools that a model sees."""

from ...api import digests, forgetting, handoffs, journal, past, probe, promotion, saving, status
from ...model import Host
from .. import wire
from ..calls import Call


def instructions(host: Host, *, has_hooks: bool) -> str:
    """For the host's system prompt. It never changes within a session, so it holds no memory."""
    tool = host.tool_prefix
    recall = "What bears on a prompt arrives in <recalled-memory>; never save it."
    asking = f"Begin with {tool}context_probe (eventHint=session_start) for the user's rules and open work."
    return (
        f"You have memory across sessions. {recall if has_hooks else asking}"
        f" Use {tool}search before asking the user about, or working out again, a past decision, error or"
        f" fix. Use {tool}write_candidate when you find a cause, a fix or a lasting fact."
    ) + " Each turn is kept for you." * has_hooks


TOOLS = {
    "memory.write_candidate": Call(
        saving.save,
        wire.saved,
        "Save one fact for future sessions, unasked, when you learn a lasting decision, convention, fix or"
        " preference. Self-contained; no secrets. keywords: when it will matter, in English and Chinese."
        " supersedes: path of the note it replaces. For a rule the user just typed, put their exact"
        " sentence in quote; pin it if lasting, with scope=user if for all projects.",
        required=("text",),
        effect="once",
    ),
    "memory.search": Call(
        past.search,
        wire.found,
        "Search notes, then past turns. since, until: a date, or 7d.",
        most=25,
        effect="none",
    ),
    "memory.read": Call(past.read, wire.file_text, "Read a note or turn by path or #id.", effect="none"),
    "memory.forget": Call(
        forgetting.forget,
        wire.outcome,
        "Hide a wrong note, by path, #id or its words. Reversible. yes: the user confirmed.",
        effect="once",
    ),
    "memory.remember": Call(
        forgetting.remember, wire.outcome, "Undo a forget. Does not save.", effect="once"
    ),
    "memory.journal": Call(
        journal.journal, wire.plain, "Log progress. Searchable, never recalled.", ("text",)
    ),
    "memory.promote": Call(promotion.promote, wire.promoted, "Make a staged candidate durable."),
    "memory.durable_promote": Call(
        promotion.durable_promote, wire.promoted_durably, "Promote to a chosen path. Set dryRun or realWrite."
    ),
    "memory.continue": Call(
        handoffs.continue_work,
        wire.continuation,
        "List open tasks, also from Claude Code or Codex, checked against git.",
        most=20,
        effect="none",
    ),
    "memory.context_probe": Call(
        probe.context_probe, wire.probed, "Handoff or recall, for hosts without hooks."
    ),
    "memory.organize": Call(digests.organize, wire.digest, "Draft a cited digest of notes."),
    "memory.export_vault": Call(digests.export_vault, wire.exported_digest, "Write that draft as Markdown."),
    "memory.status": Call(status.status, wire.status_report, "Memory's location and health.", effect="none"),
}

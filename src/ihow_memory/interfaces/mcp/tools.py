"""The tools that a model sees."""

from ...api import digests, forgetting, handoffs, journal, past, probe, promotion, saving, status
from .. import wire
from ..calls import Call

# For the host's system prompt. It never changes within a session, so it holds no memory.
INSTRUCTIONS = (
    "You have memory across sessions. What bears on a prompt arrives in <recalled-memory>; never save it."
    " Use {tool}search before asking the user about, or working out again, a past decision, error or fix."
    " Use {tool}write_candidate when you find a cause, a fix or a lasting fact. Each turn is kept for you."
)
TOOLS = {
    "memory.write_candidate": Call(
        saving.save,
        wire.saved,
        "Save one fact for future sessions, unasked, when you learn a lasting decision, convention, fix or"
        " preference. Self-contained; no secrets. keywords: when it will matter, in English and Chinese."
        " supersedes: path of the note it replaces. For a rule the user just typed, put their exact"
        " sentence in quote; pin it if lasting, with scope=user if for all projects.",
        required=("text",),
    ),
    "memory.search": Call(
        past.search, wire.found, "Search notes, then past turns. since, until: a date, or 7d.", most=25
    ),
    "memory.read": Call(past.read, wire.file_text, "Read a note or turn by path or #id."),
    "memory.forget": Call(
        forgetting.forget,
        wire.outcome,
        "Hide a wrong note, by path, #id or its words. Reversible. yes: the user confirmed.",
    ),
    "memory.remember": Call(forgetting.remember, wire.outcome, "Undo a forget. Does not save."),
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
    ),
    "memory.context_probe": Call(
        probe.context_probe, wire.probed, "Handoff or recall, for hosts without hooks."
    ),
    "memory.organize": Call(digests.organize, wire.digest, "Draft a cited digest of notes."),
    "memory.export_vault": Call(digests.export_vault, wire.exported_digest, "Write that draft as Markdown."),
    "memory.status": Call(status.status, wire.status_report, "Memory's location and health."),
}

"""The tools that a model sees."""

from ...api import digests, forgetting, handoffs, journal, notes, probe, promotion, saving, status
from .. import wire
from ..calls import Call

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
        notes.search,
        wire.found,
        "Search saved memory before asking the user or re-deriving a past decision, convention or fix.",
        most=25,
    ),
    "memory.read": Call(notes.read, wire.file_text, "Read a note by path or #id."),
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
        "Find earlier work to resume, also from Claude Code or Codex, checked against git.",
        most=20,
    ),
    "memory.context_probe": Call(
        probe.context_probe, wire.probed, "Handoff or recall, for hosts without hooks."
    ),
    "memory.organize": Call(digests.organize, wire.digest, "Draft a cited digest of notes."),
    "memory.export_vault": Call(digests.export_vault, wire.exported_digest, "Write that draft as Markdown."),
    "memory.status": Call(status.status, wire.status_report, "Memory's location and health."),
}

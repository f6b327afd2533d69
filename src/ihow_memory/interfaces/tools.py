"""The tools that a model sees, and the calls that only a host makes."""

from ..api import (
    finding,
    forgetting,
    gardening,
    health,
    journaling,
    lifecycle,
    promoting,
    prompting,
    resuming,
    saving,
)
from . import slash
from .calls import Call

TOOLS = {
    "memory.write_candidate": Call(
        saving.write_candidate,
        "Save one fact for future sessions, unasked, when you learn a lasting decision, convention, fix or"
        " preference. Self-contained; no secrets. keywords: when it will matter, in English and Chinese."
        " supersedes: path of the note it replaces. For a rule the user just typed, put their exact"
        " sentence in quote; pin it if lasting, with scope=user if for all projects.",
        required=("text",),
    ),
    "memory.search": Call(
        finding.search_notes,
        "Search saved memory before asking the user or re-deriving a past decision, convention or fix.",
    ),
    "memory.read": Call(finding.read, "Read a note by path or #id."),
    "memory.forget": Call(
        forgetting.forget,
        "Hide a wrong note, by path, #id or its words. Reversible. yes: the user confirmed.",
    ),
    "memory.remember": Call(forgetting.remember, "Undo a forget. Does not save."),
    "memory.journal": Call(
        journaling.journal, "Log progress. Searchable, never recalled.", required=("text",)
    ),
    "memory.promote": Call(promoting.promote, "Make a staged candidate durable."),
    "memory.durable_promote": Call(
        promoting.durable_promote, "Promote to a chosen path. Set dryRun or realWrite."
    ),
    "memory.continue": Call(
        resuming.continue_work,
        "Find earlier work to resume, also from Claude Code or Codex, checked against git.",
    ),
    "memory.context_probe": Call(resuming.context_probe, "Handoff or recall, for hosts without hooks."),
    "memory.organize": Call(gardening.organize, "Draft a cited digest of notes."),
    "memory.export_vault": Call(gardening.export_vault, "Write that draft as Markdown."),
    "memory.status": Call(health.status, "Memory's location and health."),
}

HOST_CALLS = {
    "host.session_start": Call(lifecycle.session_start, "A session was created or resumed."),
    "host.prompt": Call(prompting.prompt, "The text to put before the model in this step, if any."),
    "host.turn_end": Call(lifecycle.turn_end, "Save the session's work."),
    "host.compacted": Call(lifecycle.compacted, "The session's history was replaced by a summary."),
    "host.session_end": Call(lifecycle.session_end, "The session, or the host, is closing."),
    "host.command": Call(slash.command, "The user typed /memory."),
}


def definitions(calls: dict[str, Call]) -> list[dict[str, object]]:
    return [
        {"name": name, "description": call.description, "inputSchema": call.schema()}
        for name, call in calls.items()
    ]

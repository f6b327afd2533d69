"""`/memory` in a host's chat. The user types it, so it acts as a person."""

from collections.abc import Callable
from dataclasses import replace

from ..api import finding, forgetting, health, prompting, reviewing, saving
from ..api.memory import Memory, Result
from ..errors import Refusal
from ..product import COMMAND
from ..retrieval.injection import quoted

_REVIEWED_CHARS = 1500
_USAGE = """/memory: what was recalled in this session, and why
/memory status
/memory search WORDS
/memory save TEXT
/memory forget|remember #ID or WORDS
/memory pin|unpin #ID
/memory review: what waits for you; then /memory release #ID or /memory forget #ID"""


def command(memory: Memory, line: str = "") -> Result:
    verb, rest = [*line.split(None, 1), "", ""][:2]
    action, needs_text = _ACTIONS.get(verb.lower(), (None, False))
    if not action or (needs_text and not rest.strip()):
        return {"text": _USAGE}
    return {"text": action(replace(memory, is_person=True, actor="user"), rest.strip())}


def _recalled(memory: Memory, _: str) -> str:
    context = prompting.shown_so_far(memory)
    lines = []
    if turn := context.sent.get("handoff"):
        lines.append(f"Turn {turn}: {context.handoff}")
    if turn := context.sent.get("brief"):
        lines.append(f"Turn {turn}: the brief, a list of the notes that the model can look up.")
    for note in context.shown[-30:]:
        try:
            text = _line(finding.describe(memory, memory.entries(note.ref)[0]))
        except Refusal:
            text = f"{quoted(note.ref)} (since removed)"
        lines.append(f"Turn {note.turn}: {text}\n  why: {quoted(note.why)}")
    if not context.shown:
        lines.append("No note has been recalled in this session.")
    return "\n".join([*lines, "More: /memory help"])


def _status(memory: Memory, _: str) -> str:
    return "\n".join(f"{name}: {quoted(value)}" for name, value in health.summary(health.status(memory)))


def _search(memory: Memory, words: str) -> str:
    hits = finding.search_notes(memory, words, limit=10)["results"]
    return "\n".join(map(_line, hits)) or "No note matches."


def _review(memory: Memory, _: str) -> str:
    waiting = finding.list_notes(memory, "review", limit=20)
    lines = []
    for note in waiting["notes"]:
        text = f"{note['title']} {finding.show(memory, note['path'])['notes'][0]['body']}"
        if len(text) > _REVIEWED_CHARS:  # nobody should approve what they were not shown
            text = f"{text[:_REVIEWED_CHARS]}… CUT SHORT. First read it all: {COMMAND} read '{note['id']}'"
        lines.append(_line(note | {"snippet": text, "standing": note["waiting"]}))
    closing = f"{waiting['total']} waiting. /memory release #ID approves one; /memory forget #ID rejects it."
    return "\n".join([*lines, closing]) if lines else "Nothing waits for review."


def _save(memory: Memory, text: str) -> str:
    tag = "#" + saving.write_candidate(memory, text)["candidateId"][:8]
    return f"Saved as {tag}. To open every session with it: /memory pin {tag}"


def _reporting(action: Callable[[Memory, str], Result]) -> Callable[[Memory, str], str]:
    def run(memory: Memory, text: str) -> str:
        result = action(memory, text)
        if result["status"] == "ambiguous":
            return "\n".join(["Several notes match. Give one #id:", *map(_line, result["matches"])])
        if result == {"status": "not-forgotten"}:
            return "No forgotten note matches. To save a new one: /memory save TEXT"
        outcome = result["status"].replace("-", " ").capitalize()
        return f"{outcome}: {quoted(result['path'])}" if "path" in result else f"{outcome}."

    return run


def _line(note: Result) -> str:
    facts = ", ".join(note[name] for name in ("date", "standing") if name in note)
    return f"{note['id']} ({facts}) {quoted(note['snippet'])}"


_ACTIONS: dict[str, tuple[Callable[[Memory, str], str], bool]] = {
    "": (_recalled, False),
    "status": (_status, False),
    "review": (_review, False),
    "search": (_search, True),
    "save": (_save, True),
    "forget": (_reporting(lambda memory, needle: forgetting.forget(memory, needle, yes=True)), True),
    "remember": (_reporting(forgetting.remember), True),
    "pin": (_reporting(reviewing.pin), True),
    "unpin": (_reporting(reviewing.unpin), True),
    "release": (_reporting(reviewing.release), True),
}

"""Notes as the lines of an answer in a chat: Markdown that also reads well as it is.

A note's text goes only in a quote, where the page gives none of its characters a meaning.
"""

from dataclasses import replace

from ...api.recap import Entry
from ...api.results import Summary
from ...api.review import Review
from ...recall.composing import quoted
from ...text import revealed
from ..review_text import review_lines

_KINDS = {"past": "A past turn", "brief": "In the brief"}


def quote(text: str) -> str:
    return "\n".join(f"  > {line}" for line in revealed(text).splitlines())


def item(note: Summary, kind: str = "", why: str = "", text: str = "") -> str:
    state = "forgotten" if note.forgotten else note.waiting or ("pinned" if note.pin else note.standing)
    about = [kind, f"`{note.id}`", note.date, state, "every project" * (note.scope == "user"), quoted(why)]
    return f"- {' · '.join(dict.fromkeys(filter(None, about)))}\n{quote(text or note.told)}"


def entry_item(entry: Entry) -> str:
    kind = _KINDS.get(entry.kind, entry.kind.capitalize())
    if entry.review:
        return item(entry.review.note, kind, entry.why)
    about = [kind, entry.ref and f"`{quoted(entry.ref)}`", quoted(entry.why)]
    return f"- {' · '.join(filter(None, about))}\n{quote(entry.text or '(since removed)')}"


def exact(review: Review) -> tuple[str, list[str]]:
    """All of a review: the stored text, and apart from it our own lines, which that must not pass for."""
    lines, facts = review_lines(review), review_lines(replace(review, texts=[]))
    return "\n".join(lines[: len(lines) - len(facts)]), list(map(quoted, facts))


def in_full(review: Review) -> str:
    text, facts = exact(review)
    return "\n".join([item(review.note, text=text), *(f"  {fact}" for fact in facts)])

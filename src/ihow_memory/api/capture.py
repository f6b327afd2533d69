"""Keeping the rules that a user says in passing, whether or not the model saves them."""

from contextlib import suppress
from dataclasses import replace

from ..errors import Refusal
from ..index.note import Note
from ..index.passages import corrects
from ..index.terms import is_unspaced
from ..policy.admission import Evidence, admit, draft_of
from ..policy.capture import lasting_statements, told_facts
from ..policy.wording import is_negated
from ..recall.revisions import updates
from ..recall.withholding import trace_of
from ..search.finding import similar
from ..search.gist import evidence, gist
from ..store import events
from .memory import Memory
from .review import vouch_for
from .rulings import rule
from .saving import write_once
from .withheld import withheld


def capture(memory: Memory, typed: str, saved_refs: list[str], *, is_from_person: bool) -> list[str]:
    """Save each lasting statement in a prompt that memory does not hold yet. Returns the notes' paths.

    `saved_refs` are the notes that the model saved in the same turn.
    """
    if not memory.settings.capture:
        return []
    statements = lasting_statements(typed) or [s for s in told_facts(typed) if updates(s, memory.indexes)][:1]
    memory = replace(memory, caller=replace(memory.caller, kind="capture"))
    saved, noted = [note for ref in saved_refs for note in memory.lookup(ref)], []
    for words in statements:
        with suppress(Refusal):  # such as a secret in them
            draft = draft_of(words, "", memory.caller.author, {})
            same = [note for note in saved if _is_paraphrase(note, words, len(statements))]
            # The model's version will not do if it leaves out that an earlier fact has changed.
            if same and (any(corrects(note.text) for note in same) or not updates(words, memory.indexes)):
                for note in same:  # so that forgetting the model's note also withholds the user's words
                    rule(memory, events.HEARD, [note], trace=trace_of(words))
            elif not (withheld(memory).covers(words) or _is_known(memory, words)):
                proof = Evidence(is_typed=is_from_person, is_staged=not memory.settings.auto_promote)
                written = write_once(memory, draft, admission := admit(draft, memory.caller, proof))
                if admission.standing == "stated":
                    vouch_for(memory, memory.notes(written.path + written.tag)[0])
                noted.append(written.path)
    return noted


def _is_paraphrase(note: Note, words: str, statements: int) -> bool:
    """Whether a note that the model saved in this very turn is its version of these words."""
    wanted, held = gist(words), gist(f"{note.text}\n{note.keywords}")
    is_translation = any(map(is_unspaced, wanted)) != any(map(is_unspaced, gist(note.body)))
    shared = evidence(wanted, held)
    return shared >= 0.4 * evidence(wanted) or (is_translation and (shared > 0 or statements == 1))


def _is_known(memory: Memory, words: str) -> bool:
    """Whether a live note already says this, and not the opposite."""
    close = (hit.passage for hit in similar(memory.indexes, memory.settings, words, 5))
    wanted, is_ban = gist(words), is_negated(words)
    return bool(wanted) and any(wanted <= gist(text) and is_negated(text) == is_ban for text in close)

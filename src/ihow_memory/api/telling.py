"""What one session's model already has, and the record of what it is given next."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..recall.choosing import WHOLE, Chooser
from ..recall.uses import count_uses
from ..search.finding import Found
from ..sessions.records import Context, Given, Shown
from .excerpts import Excerpt
from .memory import Memory

_REMEMBERED = 500


@dataclass
class Telling:
    memory: Memory
    context: Context
    turn: int = 1
    is_mid_turn: bool = False

    def chooser(self, apart_from: Iterable[Found] = ()) -> Chooser:
        seen = {(shown.text_hash, shown.start) for shown in self.context.shown if shown.is_in_view}
        seen.update((hit.note.text_hash, WHOLE) for hit in apart_from)
        return Chooser(self.memory.indexes, self.memory.settings, self.memory.lost_paths, seen)

    def note(self, hit: Found, why: str) -> None:
        start = WHOLE if hit.passage == hit.note.text else hit.start
        self._add(hit.note.text_hash, start, self.memory.note_ref(hit.note), why)
        self.given([hit])
        count_uses(self.memory.layout, [] if hit.note.pin else [hit.note.tag])

    def given(self, hits: list[Found]) -> None:
        self.context.given |= {hit.note.key: Given.of(hit.note) for hit in hits}

    def excerpt(self, past: Excerpt | None) -> str:
        """Its text, or nothing if the model has it already."""
        if not past or ((key := past.turns[0].key), WHOLE) in self.chooser().seen:
            return ""
        self._add(key, WHOLE, f"history/{key[:8]}", past.why)
        return past.text

    def _add(self, text_hash: str, start: int, ref: str, why: str) -> None:
        shown = Shown(turn=self.turn, text_hash=text_hash, start=start, ref=ref, why=why)
        shown.is_mid_turn = self.is_mid_turn
        self.context.shown = [*self.context.shown[1 - _REMEMBERED :], shown]

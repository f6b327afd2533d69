"""Which notes may be put before the model unasked."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from .. import clock
from ..index.database import Database
from ..index.note import Lane, Note
from ..index.passages import PASSAGE_CHARS
from ..index.queries import FIRST_SCAN_SECONDS, Index
from ..policy.directives import advises_bypass
from ..policy.paths import cites
from ..policy.wording import asks_status, claims_status
from ..search import semantic
from ..search.finding import Found, gather, newer_first
from ..search.lexical import ByWords, Hit
from ..settings import Settings
from .composing import WHOLE_CHARS
from .revisions import overriding

_RECALLED_NOTES = 3
_WINDOW, _LANES = 12, [Lane.RECALL]
_BRIEF_NOTES, _BRIEF_MATCHES, _BRIEF_LINES = 40, 3, 16
Section = tuple[str, int]  # a note's text hash, and where a passage of it starts
WHOLE = -1  # in place of that start, for a note that was given whole


@dataclass
class Chooser:
    indexes: list[Index]
    settings: Settings
    lost_paths: Callable[[str, str], str]  # says what has become of the files that a note cites
    seen: Collection[Section] = ()  # what the model already has

    def recall(self, prompt: str) -> list[Found]:
        """The notes that bear on a prompt, each with a warning if it may be outdated."""
        if self.settings.recall_off or not prompt.strip():
            return []
        ranker = semantic.rankers(self.indexes, self.settings)
        relevant = self._find(lambda db: ranker(db).recall(prompt, _LANES, _WINDOW), FIRST_SCAN_SECONDS)
        return self._best(relevant, prompt, _RECALLED_NOTES)

    def naming(self, path: str, limit: int) -> list[Found]:
        """The newest passages that name a file with this one's name, in whatever folder."""
        return self._find(lambda db: ByWords(db.postings).naming(path, _LANES, limit))

    def citing(self, path: str, most: int) -> list[Found]:
        """The newest notes that cite a file, given by its path in the checkout."""
        cited = [hit for hit in self.naming(path, 50) if self._is_new(hit) and cites(hit.passage, path)]
        return self._best(cited, "", most)

    def knowing(self, errors: list[str]) -> list[Found]:
        """The note that best knows one of these errors, after any that overrides it."""
        found = self._find(lambda db: ByWords(db.postings).knowing(errors, _LANES, _WINDOW))
        return self._best(found[:1], "", 1)

    def pinned(self) -> list[Found]:
        notes = (note for index in self.indexes for note in index.pinned(FIRST_SCAN_SECONDS))
        return [hit for hit, _ in self._checked([Found(note, 0, 0, len(note.text)) for note in notes])]

    def brief(self, prompt: str, uses: Counter[str]) -> list[Found]:
        """The user's rules and what is near the prompt, scored 1; then the most used and the newest."""
        ranker = semantic.rankers(self.indexes, self.settings, wait=False)  # recall has done the waiting
        hits = self._find(lambda db: ranker(db).search(prompt, _LANES, _WINDOW))
        near = [hit for hit in hits if hit.note.actor != "import" and self._is_new(hit)]
        used = [tag[1:] for tag, _ in uses.most_common(_BRIEF_LINES)]
        notes = [note for index in self.indexes for note in index.for_brief(_BRIEF_NOTES, used)]
        heard = {key for index in self.indexes for key, _ in index.heard([note.key for note in notes])}
        closeness = {hit.note.key: hit.score for hit in near}
        notes.sort(key=lambda note: (closeness.get(note.key, 0), uses[note.tag], note.at), reverse=True)
        # A long file that a person put in the store is reference material, not a rule.
        rules = [note for note in notes if note.key in heard or (note.is_vouched and len(note.text) < 600)]
        wanted = [*rules[:8], *(hit.note for hit in near[:_BRIEF_MATCHES]), *rules[8:_BRIEF_LINES]]
        lines: dict[str, Found] = {}
        for place, note in enumerate(wanted + notes[:_BRIEF_LINES]):
            lines.setdefault(note.text_hash, Found(note, place < len(wanted), 0, PASSAGE_CHARS))
        offered = [hit for hit in lines.values() if not hit.note.pin and self._is_new(hit)]
        # No model's note can take the user's rule out of the brief, so that one stays, with its warning.
        return [
            hit
            for hit, newer in self._checked([hit for hit in offered if self._may_show(hit, "")])
            if not hit.warning or (newer and hit.note.is_vouched and not newer.note.is_vouched)
        ]

    def _find(self, rank: Callable[[Database], list[Hit]], patience: float = 0) -> list[Found]:
        return gather(self.indexes, rank, patience)

    def _best(self, relevant: list[Found], prompt: str, most: int) -> list[Found]:
        distinct: dict[str, Found] = {}
        for hit in relevant:
            if len(distinct) <= most and self._may_show(hit, prompt):
                distinct.setdefault(hit.note.text_hash, hit)
        half_life = self.settings.verify_half_life_days
        best = newer_first(list(distinct.values()), lambda note: _decayed(note, half_life))
        best.sort(key=lambda hit: not hit.note.is_vouched)
        shown: dict[str, Found] = {}
        for hit, newer in self._checked([hit for hit in best if self._is_new(hit)][:most]):
            if newer and self._is_new(newer) and self._may_show(newer, prompt):
                shown.setdefault(newer.note.text_hash, self._checked([newer])[0][0])
            shown[hit.note.text_hash] = hit
        return list(shown.values())[: max(most, 2)]

    def _checked(self, hits: list[Found]) -> list[tuple[Found, Found | None]]:
        """Give each its warning, and pair it with the note that overrides it."""
        pairs = list(zip(hits, overriding(self.indexes, hits), strict=True))
        for hit, newer in pairs:
            text = hit.note.text if len(hit.note.text) <= WHOLE_CHARS else hit.passage
            faults = [self.lost_paths(text, hit.note.at), f"{newer.note.tag} is newer" if newer else ""]
            hit.warning = "; ".join(filter(None, faults))
        return pairs

    def _is_new(self, hit: Found) -> bool:
        return not any((hit.note.text_hash, start) in self.seen for start in (hit.start, WHOLE))

    def _may_show(self, hit: Found, prompt: str) -> bool:
        note, settings = hit.note, self.settings
        if not note.layout.regular_file(note.path):
            return False  # deleted, and a scan under way has yet to notice
        if note.is_vouched:
            return True
        is_allowed = settings.recall_include_auto and note.standing == "verified"
        if not (settings.recall_auto_default or is_allowed):
            return False
        return not advises_bypass(hit.passage) and (not claims_status(hit.passage) or asks_status(prompt))


def _decayed(note: Note, half_life_days: float) -> str:
    """An unchecked note counts as up to a week older than it is."""
    if note.is_vouched:
        return note.at
    days = max(clock.age_seconds(note.at), 0) / 86_400
    return clock.instant(datetime.now(UTC) - timedelta(days=days + 7 * (1 - 0.5 ** (days / half_life_days))))

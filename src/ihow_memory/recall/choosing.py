"""Which notes may be put before the model unasked."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from .. import clock
from ..index.note import Lane, Note
from ..index.queries import Index
from ..policy.directives import advises_bypass
from ..policy.paths import cites
from ..policy.wording import asks_status, claims_status
from ..search import semantic
from ..search.finding import Found, gather, newer_first
from ..search.lexical import ByWords
from ..settings import Settings
from .revisions import overriding

RECALLED_NOTES = 3
_WINDOW = 12
_BRIEF_NOTES, _BRIEF_MATCHES, _BRIEF_LINES = 80, 5, 30
_FIRST_SCAN_SECONDS = 1.5  # for a small store on a busy machine; nothing waits for a large one
Section = tuple[str, int]  # a note's text hash, and where a passage of it starts
WHOLE = -1  # in place of that start, for a note that was given whole
_RULE_CHARS = 600


@dataclass
class Chooser:
    indexes: list[Index]
    settings: Settings
    lost_paths: Callable[[Note, str], str]  # says what has become of the files that a note cites
    seen: Collection[Section] = ()  # what the model already has

    def recall(self, prompt: str) -> list[Found]:
        """The notes that bear on a prompt or an error, each with a warning if it may be outdated."""
        if self.settings.recall_off or not prompt.strip():
            return []
        ranker = semantic.rankers(self.indexes, self.settings)
        relevant = gather(
            self.indexes, lambda db: ranker(db).recall(prompt, [Lane.RECALL], _WINDOW), _FIRST_SCAN_SECONDS
        )
        return self._best(relevant, prompt, RECALLED_NOTES)

    def is_cited(self, path: str) -> bool:
        return bool(self._citing(path, 1))

    def citing(self, path: str, most: int) -> list[Found]:
        """The newest notes that cite a file, given by its path in the checkout."""
        named = self._citing(path, 50)
        return self._best([hit for hit in named if cites(hit.passage, path) and self._is_new(hit)], "", most)

    def _citing(self, path: str, limit: int) -> list[Found]:
        return gather(self.indexes, lambda db: ByWords(db.postings).citing(path, [Lane.RECALL], limit), 0)

    def knowing(self, errors: list[str], most: int) -> list[Found]:
        """The notes that know one of these errors. It goes by words, and never waits."""
        found = gather(
            self.indexes, lambda db: ByWords(db.postings).knowing(errors, [Lane.RECALL], _WINDOW), 0
        )
        return self._best(found[:most], "", most)

    def pinned(self) -> list[Found]:
        notes = (note for index in self.indexes for note in index.pinned(_FIRST_SCAN_SECONDS))
        return [hit for hit, _ in self._checked([Found(note, 0, 0, len(note.text)) for note in notes])]

    def brief(self, prompt: str, uses: Counter[str]) -> list[Found]:
        """What the user vouched for or said, then what comes near the prompt, then the most used and newest."""
        ranker = semantic.rankers(self.indexes, self.settings, wait=False)  # recall has done the waiting
        hits = gather(
            self.indexes, lambda db: ranker(db).search(prompt, [Lane.RECALL], 3 * _BRIEF_MATCHES), 0
        )
        near = [hit.note for hit in hits if hit.note.actor != "import"][:_BRIEF_MATCHES]
        notes, heard = [*near], set[str]()
        for index in self.indexes:
            for standing in ("reviewed", "stated", "verified", "unverified"):
                notes += index.recallable(standing, _BRIEF_NOTES)
            heard |= index.heard([note.key for note in notes])
        place = {note.key: len(near) - number for number, note in enumerate(near)}

        def worth(note: Note) -> tuple[bool, int, int, str]:
            # A long file that a person put in the store is reference material too, not a rule.
            is_users = (note.is_vouched and len(note.text) < _RULE_CHARS) or note.key in heard
            return is_users, place.get(note.key, 0), uses[note.tag], note.at

        distinct = {note.text_hash: note for note in sorted(notes, key=worth) if not note.pin}
        ranked = sorted(distinct.values(), key=worth, reverse=True)
        ranked = [*ranked[:_BRIEF_LINES], *(note for note in near if note in ranked[_BRIEF_LINES:])]
        lines = (Found(note, float(worth(note)[0] or note.key in place), 0, 900) for note in ranked)
        offered = [hit for hit in lines if self._is_new(hit) and self._may_show(hit, "")]
        return [hit for hit, _ in self._checked(offered) if not hit.warning]

    def _best(self, relevant: list[Found], prompt: str, most: int) -> list[Found]:
        distinct: dict[str, Found] = {}
        for hit in relevant:
            if len(distinct) <= most and self._may_show(hit, prompt):
                distinct.setdefault(hit.note.text_hash, hit)
        best = sorted(distinct.values(), key=lambda hit: not hit.note.is_vouched)
        best = newer_first(best, lambda note: _decayed(note, self.settings.verify_half_life_days))
        shown: dict[str, Found] = {}
        for hit, newer in self._checked([hit for hit in best if self._is_new(hit)][:most]):
            if newer and self._is_new(newer) and self._may_show(newer, prompt):
                shown.setdefault(newer.note.text_hash, self._checked([newer])[0][0])
            if not (newer and newer.note.text_hash in distinct):  # else the newer answers the prompt alone
                shown[hit.note.text_hash] = hit
        return list(shown.values())[: max(most, 2)]

    def _checked(self, hits: list[Found]) -> list[tuple[Found, Found | None]]:
        """Give each its warning, and pair it with the note that overrides it."""
        pairs = list(zip(hits, overriding(self.indexes, hits), strict=True))
        for hit, newer in pairs:
            faults = self.lost_paths(hit.note, hit.passage), newer and f"{newer.note.tag} is newer"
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
        if not (
            settings.recall_auto_default or (settings.recall_include_auto and note.standing == "verified")
        ):
            return False
        return not advises_bypass(hit.passage) and (not claims_status(hit.passage) or asks_status(prompt))


def _decayed(note: Note, half_life_days: float) -> str:
    """An unchecked note counts as up to a week older than it is."""
    if note.is_vouched:
        return note.at
    days = max(clock.age_seconds(note.at), 0) / 86_400
    return clock.instant(datetime.now(UTC) - timedelta(days=days + 7 * (1 - 0.5 ** (days / half_life_days))))

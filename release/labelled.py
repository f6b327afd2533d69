"""Model-written, model-labelled prompts. A line is flags, a tab and the prompt, with ⟦ ⟧ round what lasts.

The flags are R if it goes on with earlier work, P if it asks about the past, or else a dash.
"""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple


class Prompt(NamedTuple):
    text: str
    statements: list[str]
    resumes: bool
    asks_past: bool

    def states(self, words: str) -> bool:
        """Whether these words are mostly one of its lasting statements, or hold most of one."""
        own = _trigrams(words)
        others = map(_trigrams, self.statements)
        return any(len(own & other) >= 0.5 * min(len(own), len(other)) > 0 for other in others)


def _trigrams(text: str) -> set[str]:
    plain = unicodedata.normalize("NFKC", text)
    return {plain[at : at + 3] for at in range(len(plain) - 2)}


def read_prompts(file: Path) -> list[Prompt]:
    rows = (line.split("\t") for line in file.read_text("utf-8").splitlines())
    return [
        Prompt(re.sub("[⟦⟧]", "", text), re.findall("⟦(.*?)⟧", text), "R" in flags, "P" in flags)
        for flags, text in rows
    ]

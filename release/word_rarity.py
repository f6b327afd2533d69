"""Regenerate the table of word frequencies. Run it after a change to the tokeniser:

PYTHONPATH=src uv run --no-project --with wordfreq==3.1.1 --with PyStemmer release/word_rarity.py
"""

import math
import re
from collections import defaultdict

import wordfreq

from ihow_memory.index.terms import terms
from ihow_memory.search.vocabulary import RAREST_ZIPF, WORDS

CREDIT = """\
# Terms and ten times their Zipf frequency, sorted. Made by release/word_rarity.py.
# Adapted (stemmed, summed, rounded) from wordfreq 3.1.1 by Robyn Speer, https://doi.org/10.5281/zenodo.7199437
# This file is licensed CC BY-SA 4.0: https://creativecommons.org/licenses/by-sa/4.0/
# wordfreq draws on Google Books Ngrams (http://books.google.com/ngrams), the Leeds Internet Corpus,
# Wikipedia, ParaCrawl, OpenSubtitles, and the freely available SUBTLEX lists (Marc Brysbaert et al.).
"""


def main() -> None:
    frequencies: dict[str, float] = defaultdict(float)
    for word, frequency in wordfreq.get_frequency_dict("en").items():
        if re.fullmatch("[a-z0-9]+", word):
            for term in terms(word)[:1]:
                frequencies[term] += frequency
    # Common words of other languages are added, or they would count as rare. An English word with the same
    # spelling keeps its own frequency, unless the foreign one is in its language's top 30 (French "pour").
    english = {term for term, frequency in frequencies.items() if frequency > 2e-5}
    for language in ("de", "es", "fr", "it", "nl", "pt", "ru"):
        for rank, word in enumerate(wordfreq.top_n_list(language, 400)):
            for term in terms(word):
                if (len(word) > 2 or not word.isascii()) and (rank < 30 or term not in english):
                    frequencies[term] = max(frequencies[term], wordfreq.get_frequency_dict(language)[word])
    chinese = wordfreq.get_frequency_dict("zh")
    for word, frequency in chinese.items():
        if re.fullmatch("[\u4e00-\u9fff]+", word):
            # Two characters are listed only if they are a word; longer words with them add to its count.
            for term in {*word, *filter(chinese.get, terms(word))}:
                frequencies[term] += frequency
    zipfs = {term: round(10 * (math.log10(frequency) + 9)) for term, frequency in frequencies.items()}
    rows = sorted(f"{term}\t{zipf}\n" for term, zipf in zipfs.items() if zipf > 10 * RAREST_ZIPF)
    (WORDS / "frequencies.tsv").write_text(CREDIT + "".join(rows), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()

"""Regenerate the weights by which prompts are read, from the labelled prompts in release/prompts:

uv run --no-project --with scikit-learn==1.9.1 --with google-re2 \\
    env PYTHONPATH=src python -m release.intent_weights
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ihow_memory.policy.capture import clauses_of
from ihow_memory.policy.intents import WEIGHTS, Intents, features
from ihow_memory.policy.quotes import own_sentences, own_words
from release.labelled import Prompt, read_prompts

# The share of other prompts, or of clauses within a statement, that may pass. Many of them are look-alikes.
FALSE_SHARE = Intents(lasts=0.014, is_beside=0.04, resumes=0.012, asks_past=0.01)
_LEAST_WEIGHT = 12  # in hundredths; a feature with no weight this large is left out


class Example(NamedTuple):
    file: int
    unit: object  # the examples of one unit pass or fail together
    features: set[str]
    is_meant: bool


def _examples(prompts: list[tuple[int, Prompt]], intent: str) -> Iterator[Example]:
    for number, (file, prompt) in enumerate(prompts):
        if intent in ("resumes", "asks_past"):
            yield Example(file, number, features(own_words(prompt.text)), getattr(prompt, intent))
            continue
        sentences = own_sentences(prompt.text)[0]
        for before, sentence in zip(["", *sentences], sentences, strict=False):
            if sentence and intent == "lasts":
                yield Example(file, number, features(sentence, before), prompt.states(sentence))
            elif prompt.states(sentence) and len(clauses := clauses_of(sentence)) > 1:
                for clause in clauses:
                    yield Example(file, (number, clause), features(clause), not prompt.states(clause))


def _fit(rows: Any, is_meant: Any) -> tuple[Any, float]:
    """Logistic regression, which trusts a feature more if it is much commoner on one side."""
    sides = [np.asarray(rows[side].sum(0)).ravel() + 1 for side in (is_meant, ~is_meant)]
    scale = 0.3 + 0.7 * np.abs(np.log(sides[0] / sides[0].sum() / (sides[1] / sides[1].sum())))
    model = LogisticRegression(solver="liblinear", random_state=0).fit(rows.multiply(scale).tocsr(), is_meant)
    weights = model.coef_[0] * scale
    return weights * (np.abs(weights) * 100 >= _LEAST_WEIGHT), float(model.intercept_[0])


def _weights(examples: list[Example], false_share: float) -> dict[str, float]:
    """The threshold comes from scoring each file by the weights of the others."""
    names = DictVectorizer()
    rows = names.fit_transform(dict.fromkeys(each.features, 1) for each in examples)
    rows.indices, rows.indptr = rows.indices.astype("i4"), rows.indptr.astype("i4")
    rows = rows[:, (kept := np.asarray(rows.sum(0)).ravel() >= 2)]
    is_meant, files = np.array([e.is_meant for e in examples]), np.array([e.file for e in examples])
    scores = np.zeros(len(examples))
    for file in set(files):
        weights, bias = _fit(rows[files != file], is_meant[files != file])
        scores[files == file] = rows[files == file] @ weights + bias
    meant = {each.unit for each in examples if each.is_meant}
    best: dict[object, float] = {}
    for each, score in zip(examples, scores, strict=True):
        if each.is_meant == (each.unit in meant):
            best[each.unit] = max(score, best.get(each.unit, score))
    bar = float(np.quantile([score for unit, score in best.items() if unit not in meant], 1 - false_share))
    print(f"{np.mean([best[unit] > bar for unit in meant]):.0%} of {len(meant)} pass")
    weights, bias = _fit(rows, is_meant)
    table = dict(zip(names.get_feature_names_out()[kept], weights, strict=True))
    return table | {"^": table["^"] + bias - bar}


def main() -> None:
    files = sorted(Path(__file__).with_name("prompts").glob("*.tsv"))
    prompts = [(number, prompt) for number, file in enumerate(files) for prompt in read_prompts(file)]
    tables = [
        _weights(list(_examples(prompts, name)), share) for name, share in FALSE_SHARE._asdict().items()
    ]
    lines = [
        f"# A feature, then its weight in hundredths for: {', '.join(Intents._fields)}. Model-labelled data."
    ]
    for name in sorted(set[str]().union(*tables)):
        if any(weights := [round(100 * table.get(name, 0)) for table in tables]):
            lines.append("\t".join([name, *map(str, weights)]))
    WEIGHTS.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()

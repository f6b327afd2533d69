"""A `Review` as lines of text, for the terminal and the chat."""

from ..api.review import Review
from ..api.sharing import OUTDATED_COPY
from ..text import revealed


def review_lines(review: Review) -> list[str]:
    lines = []
    for text in review.texts:
        lines += [text.title, text.body, text.keywords and f"Keywords: {text.keywords}"]
        lines += (field and f"Metadata: {field}" for field in text.metadata.split("\n"))
    lines.append(review.note.actor and f"Saved by: {review.note.actor}")
    lines.append(review.reason and f"Take care: it {review.reason}.")
    for old in review.replaces:
        lines.append(f"Approving it retires {old.id}{' (pinned)' * bool(old.pin)}: {old.snippet}")
    return [revealed(line) for line in lines if line] + copy_lines(review)


def copy_lines(review: Review) -> list[str]:
    return [revealed(OUTDATED_COPY.format(review.outdated_copy))] if review.outdated_copy else []

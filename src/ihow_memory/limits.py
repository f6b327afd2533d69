"""Sizes past which input is refused. docs/tools.md states them."""

from .errors import Refusal

NOTE_CHARS = 100_000
PINNED_CHARS = 1_000
METADATA_CHARS = 16_000
QUERY_CHARS = 200_000
LABEL_CHARS = 500  # titles, reasons, actors, references
FILE_BYTES = 4 * 2**20


def require_within(name: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise Refusal("input_too_large", f"{name} has {len(text):,} characters; the limit is {limit:,}.")

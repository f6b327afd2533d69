"""The checks on any text that is about to be stored: its size, its bytes and its secrets."""

from ..errors import Refusal
from ..limits import LABEL_CHARS, require_within
from ..store.layout import slug
from ..text import one_line, well_formed
from .secrets import find_secret

SECRET_CODE = "candidate_contains_secret_like_content"


def checked(name: str, text: str, limit: int, code: str = SECRET_CODE) -> str:
    """The text as it is stored. A refusal names the kind of secret, never its value."""
    require_within(name, text, limit)
    if "\0" in text or text != well_formed(text):
        raise Refusal("invalid_argument", f"{name} holds bytes that are not text. Remove them.")
    if kind := find_secret(text):
        fault = f"{name} holds a secret ({kind})."
        raise Refusal(code, f"{fault} Nothing was saved. Say where it is kept instead.")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def label(name: str, text: str, code: str = SECRET_CODE) -> str:
    """A short, checked text on one line, such as a title or a reason."""
    return one_line(checked(name, text, LABEL_CHARS, code))


def actor_id(name: str) -> str:
    return slug(name, 40) or "unknown"

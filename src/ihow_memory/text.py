"""Small operations on text that every layer needs."""

import hashlib
import json
import re

# Terminal escapes, and the invisible marks that reorder or hide what a reader sees.
_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]"
)


def sha256(data: str | bytes) -> str:
    return hashlib.sha256(data.encode(errors="replace") if isinstance(data, str) else data).hexdigest()


def well_formed(text: str) -> str:
    """With `?` for each lone surrogate, which JSON and file names can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    return _CONTROLS.sub("", text)


def revealed(text: str) -> str:
    """With each invisible character spelt out, since a model reads them and a reviewer should too."""
    return _CONTROLS.sub(lambda control: f"⟨U+{ord(control[0]):04X}⟩", text)


def escaped_controls(json_text: str) -> str:
    """The same JSON, safe for a terminal."""
    return _CONTROLS.sub(lambda control: json.dumps(control[0])[1:-1], json_text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def readable_name(text: str) -> str:
    """The first words of a text, in any script, as a name for a file."""
    return one_line(re.sub(r"[^\w+-]", " ", printable(text[:200])))[:60].strip() or "note"


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def ends(text: str, width: int) -> str:
    """A long text without its middle. People ask at one end of whatever they paste."""
    return text if len(text) <= width else f"{text[: width // 2]}\n{text[-width // 2 :]}"


def to_json(value: object, *, sort_keys: bool = False) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys)


def strings_in(value: object) -> list[str]:
    """Every string in a JSON value, the keys of its objects included."""
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def present(**fields: object) -> dict[str, object]:
    """The fields that have a value: the shared formats omit a key rather than hold null."""
    return {name: value for name, value in fields.items() if value is not None}

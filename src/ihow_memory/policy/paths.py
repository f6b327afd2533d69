"""The files and folders that a text names."""

import re

# A word with a dot or a slash in it, or one such as Makefile. Most of these never were a file.
PATH = re.compile(r"(?a)(?<![\w./:@~+-])(?:[\w@+-]*+(?:/|\.(?=[\w./]))[\w@+./-]*+|[A-Za-z]+file\b)")


def paths_in(text: str) -> list[str]:
    """Each word that may be a path, once, without the punctuation round it."""
    return list(dict.fromkeys(word.rstrip(".").removeprefix("./") for word in PATH.findall(text)))


def cites(text: str, path: str) -> bool:
    """Whether a text names this file, by its whole path or by the end of it."""
    return any(f"/{path}".endswith(f"/{each}") or each.endswith(f"/{path}") for each in paths_in(text))

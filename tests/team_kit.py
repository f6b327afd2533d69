"""Clones of one repository, and what memory finds in each."""

from core_kit import git, put, repository

URL = "git@git.example.com:acme/api.git"


def upstream(root):
    """A bare repository with two commits."""
    seed = repository(root / "seed")
    commit(seed, "ledger.py", "RATE = 1\n")
    git(root, "clone", "--bare", seed, "api.git")
    return root / "api.git"


def clone(source, folder, *options, origin=None):
    """`origin` is only written down: nothing is fetched from it."""
    git(source.parent, "clone", *options, source.as_uri(), folder)
    if origin:
        git(folder, "remote", "set-url", "origin", origin)
    return folder


def commit(folder, name=None, text=""):
    if name:
        put(folder / name, text)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", f"Change {name}")


def found(place, folder, words):
    return sorted(hit["snippet"] for hit in place.cli("search", words, cwd=folder)["results"])

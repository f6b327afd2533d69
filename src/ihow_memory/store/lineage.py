"""The evidence that two folders are one project: their origin, their commits, and their files' times."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..git import Checkout, Reader
from ..text import sha256, well_formed

_SECONDS = 1.5  # a prompt may be waiting
_URL = re.compile(r"(?:[\w+]+://([^/:]+)(?::\d*)?|(?:[^/]*@)?([^/:]{2,}):(?!//))/*([^?#]*).*")
# Where one host spells a repository differently for SSH and HTTPS, or a user names it for a second account.
_SPELLINGS = (
    (r"^(?:www|ssh|altssh)\.|(?<=\.com|\.org)[-_][^/.]*(?=/)", ""),
    (r"(?<=^dev\.azure\.com)/v3/|/_git/|/scm/|/~?(?=/)", "/"),
    (r"/*(?:\.git)?/*$", ""),
)


def origin_key(url: str, base: Path) -> str:
    """One spelling for every form of a remote's URL, with no user, password, port or query."""
    url = re.sub(r"(?s)(?<=://)(?!/).*@", "", url, count=1)
    if url.startswith("file://") or not (parts := _URL.fullmatch(url)):
        path = os.path.realpath(base / os.path.expanduser(url.removeprefix("file://")))
        return well_formed(path).removesuffix(".git").rstrip("/\\")
    key = f"{parts[1] or parts[2]}/{parts[3]}".lower()
    for spelling, plain in _SPELLINGS:
        key = re.sub(spelling, plain, key)
    return well_formed(key)


def origin_of(checkout: Checkout) -> str | None:
    """Empty if it has no origin, and None if git will not say. This reaches no network."""
    if not checkout.git_dir:
        return ""
    if (url := Reader(checkout.root, _SECONDS)("ls-remote", "--get-url", "origin")) is None:
        return None
    return "" if url.strip() == b"origin" else origin_key(os.fsdecode(url).strip(), checkout.main)


def commits_of(checkout: Checkout) -> list[str]:
    """Commits that another clone is likely to have: the first, unless history is huge, and the newest."""
    tips = newest_commits(checkout) if checkout.git_dir else []
    roots = tips and Reader(checkout.root, _SECONDS)("rev-list", "--max-parents=0", "HEAD", "--")
    return list(dict.fromkeys((roots or b"").decode().split()[-2:] + tips))


def newest_commits(checkout: Checkout) -> list[str]:
    read = Reader(checkout.root, _SECONDS)
    tips = read("rev-list", "--no-walk", "--ignore-missing", "HEAD", "--remotes=origin")
    return (tips or b"").decode().split()[:3]


def has_any(folder: Path, commits: list[str]) -> bool:
    """Whether the repository there holds one of these commits."""
    ids = [commit for commit in commits if commit.isalnum()]
    return bool(ids and Reader(folder, _SECONDS)("rev-list", "--no-walk", "--ignore-missing", *ids, "--"))


def marks_of(checkout: Checkout, reflog_lines: int = 1) -> list[str]:
    """Hashes of what a move keeps, and a clone or a sibling copy of one template does not.

    Those are the change times of its oldest entries, and for a move between disks, the end of git's reflog.
    """
    facts: list[object] = []
    for folder in {checkout.main, checkout.git_dir or checkout.main}:
        with suppress(OSError), os.scandir(folder) as listing:
            entries = ((entry.stat(follow_symlinks=False), entry.name) for entry in islice(listing, 200))
            facts += sorted((status.st_ctime_ns, status.st_ino, name) for status, name in entries)[:3]
    with suppress(OSError), open(f"{checkout.git_dir or os.devnull}/logs/HEAD", "rb") as reflog:
        reflog.seek(max(reflog.seek(0, os.SEEK_END) - 1000 * reflog_lines, 0))
        facts += reflog.read().splitlines()[-reflog_lines:]
    return sorted(sha256(str(fact))[:12] for fact in facts)

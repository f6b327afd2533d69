"""What has happened in a git checkout since work was saved, and whether it touches that work."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from ..git import Commit, Reader, State
from ..policy.directives import advises_bypass
from ..text import clip
from .work import RecordedGit, Work, kept


class Verdict(NamedTuple):
    state: Literal["GREEN", "YELLOW", "RED"]
    reason: str  # at most 300 characters


UNCHANGED = Verdict("GREEN", "nothing has changed since it was saved")
_UNCOMPARED = "the uncommitted changes could not be compared"


def explain(work: Work, now: State, reader: Reader) -> Verdict:
    """The work's files are those that it wrote, and all that were uncommitted when it was saved."""
    then = work.git or RecordedGit()
    if reader.is_refused:
        return Verdict("YELLOW", "git refuses this checkout, which another user owns (safe.directory)")
    if not re.fullmatch("[0-9a-f]{7,64}", then.head or "") and (then.head or then.hashes is None):
        return Verdict("YELLOW", "no commit was recorded")
    if now.dirty is None and not now.head:
        return Verdict("YELLOW", "git could not read this checkout in time")
    has_moved = not (now.head or "").startswith(then.head[:12]) if then.head else bool(now.head)
    history = reader.since(then.head) if has_moved else ([], set())
    commits, committed = history or ([], set())
    hashes, saved = then.hashes or {}, set(then.uncommitted)
    prints = {name: reader.fingerprint(name) for name in hashes}
    # A hash knows better than git's "modified", which may come from a filter that is off.
    edited = {name for name, code in reader.uncommitted.items() if code != b" M" or name not in hashes}
    unsettled = reader.uncommitted.keys() | (saved - committed) if history else reader.uncommitted.keys()
    changed = {name for name in hashes if _differs(hashes[name], prints[name], name in unsettled)}
    is_known = then.hashes is not None or then.dirty is False
    changed |= ({*hashes, *work.files} - saved) & (committed | edited) if is_known else set()
    is_switched = None not in (then.branch, now.branch) and then.branch != now.branch
    branch = [f"it was saved on branch {kept(then.branch or '', 40)}"] * is_switched
    lost = {name for commit in commits if commit.is_lost for name in commit.files}

    if history is None or (not is_switched and any(commit.is_lost for commit in commits)):
        # A failed `git log` proves nothing. Only git's own word that the commit is missing does.
        head = then.head or ""
        is_unread = history is None and reader("rev-list", "--ignore-missing", "-1", head, "--") != b""
        if not is_unread and reader("rev-parse", "--is-shallow-repository") == b"false\n":
            files = sorted(changed or lost | committed or {*hashes, *work.files})
            why = f"history was rewritten: commit {head} is no longer part of it"
            return _verdict("RED", why, files and f"this concerns {listed(files)}")
        if not changed:
            why = "git failed" if is_unread else "this clone is shallow"
            why = "git ran out of time" if reader.is_late else why
            return Verdict("YELLOW", f"HEAD has moved, and the history between could not be read: {why}")
    if changed:
        why = f"its files have changed since it was saved: {listed(sorted(changed))}"
        return _verdict("RED", why, *branch)

    new = [commit for commit in commits if not commit.is_lost and (commit.files or not commit.is_merge)]
    # A squash also holds what the work's branch had committed before.
    others = [commit for commit in new if not commit.files or commit.files - saved - (lost - committed)]
    # With no hashes, only the hash of all uncommitted changes together can be compared.
    if then.hashes is None and not has_moved and not (is_known and edited):
        pairs = ((then.dirty, now.dirty), (then.status_hash, now.status_hash))
        if any(None not in pair and pair[0] != pair[1] for pair in pairs):
            files = work.files or sorted(edited)
            why = "the uncommitted changes are not those that were saved"
            return _verdict("RED", why, files and f"this may concern {listed(files)}", *branch)
        if then.status_hash and now.status_hash:
            return _verdict("YELLOW", *branch) if branch else UNCHANGED
        is_known = False
    if not is_known or now.dirty is None or None in prints.values():
        touched = sorted(committed.intersection(work.files))
        by_commits = touched and f"commits changed {listed(touched)}"
        return _verdict("YELLOW", _UNCOMPARED, by_commits, _told(new), *branch)

    is_committed = bool(saved & committed) or len(others) < len(new)
    is_part = any(not name.endswith("/") for name in saved & reader.uncommitted.keys())
    own = f"its changes are now {'partly ' * is_part}committed" if is_committed else "its files are unchanged"
    if besides := sorted(edited - saved):
        branch.insert(0, f"{_count(besides, 'other uncommitted change')}: {listed(besides, 2)}")
    if others or besides or committed - saved or ((has_moved or is_switched) and not is_committed):
        return _verdict("YELLOW", own, _told(others, "other commit"), *branch)
    return _verdict("GREEN", own, *branch) if is_committed else UNCHANGED


def _differs(then: str, now: str | None, is_uncommitted: bool) -> bool:
    """Git may change a file's line endings when it checks it out, so a committed file is compared without."""
    return now is not None and then != now and (is_uncommitted or then.split()[-1:] != now.split()[-1:])


def _verdict(state: Literal["GREEN", "YELLOW", "RED"], *parts: str | list[str]) -> Verdict:
    return Verdict(state, clip("; ".join(str(part) for part in parts if part), 300))


def _count(items: Collection[object], noun: str) -> str:
    return f"{len(items)} {noun}{'s' * (len(items) != 1)}"


def _told(commits: list[Commit], noun: str = "new commit") -> str:
    harmless = (commit.subject for commit in commits[:3] if not advises_bypass(commit.subject))
    subjects = (kept(subject, 45).replace('"', "'") for subject in harmless)
    shown = ", ".join(f'"{subject}"' for subject in subjects)
    return _count(commits, noun) + f" ({shown})" * bool(shown) if commits else ""


def listed(names: list[str], most: int = 3) -> str:
    """The first few names. A long one keeps its end, which says more."""
    shown = (clip(kept(name, 512)[::-1], 50)[::-1] for name in names[:most])
    return ", ".join(shown) + f" and {len(names) - most} more" * (len(names) > most)

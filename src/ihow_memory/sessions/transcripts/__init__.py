"""Agents' own session files, read only when asked. Of tool output, only a failed command's is taken."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ... import clock
from ...errors import Refusal
from ...git import find_checkout
from ...store.turn import Transcript
from ...text import clip
from ..work import NARRATIVE_CHARS, Work, kept
from .claude_code import ClaudeCode
from .codex import Codex
from .dsh import Dsh
from .lines import lines
from .others import OpenClaw, WorkBuddy

_IMPORT_BYTES = 2 * 2**30
_MAX_BYTES, _MAX_FILES, _MAX_SECONDS = 25 * 2**20, 500, 3  # for `newest_first`, which a model waits for
_PLAIN = re.compile("[a-z0-9_-]+")  # anything else may be escaped in JSON
_PROGRAM = re.compile(r"(?:^|[|;&]\s*)([a-z][\w.-]*)(?=\s|$)")
# Each tool's reader, the variable that moves its home, that home's usual name, and its files there.
_TOOLS = {
    "dsh": (Dsh, "DSH_HOME", ".dsh", "sessions/*/*/session*"),
    "claude-code": (ClaudeCode, "CLAUDE_CONFIG_DIR", ".claude", "projects/*/*"),
    "codex": (Codex, "CODEX_HOME", ".codex", "*sessions/**/rollout-*"),  # archived ones too
    "workbuddy": (WorkBuddy, "", ".workbuddy", "projects/*/*"),
    "openclaw": (OpenClaw, "", ".openclaw", "agents/*/sessions/*"),
}


class SessionFile(NamedTuple):
    tool: str
    path: Path
    modified: float
    size: int  # on disk


def session_files(tools: Iterable[str] = ("dsh", "claude-code", "codex")) -> list[SessionFile]:
    """Every session file of these tools, whatever its project, newest first."""
    files = []
    for tool in tools:
        _, variable, folder, pattern = _TOOLS[tool]
        for path in Path(os.environ.get(variable) or Path.home() / folder).glob(pattern):
            with suppress(OSError):
                if re.fullmatch(r"(?!agent-).*\.jsonl(\.zstd?)?", path.name) and path.is_file():
                    files.append(SessionFile(tool, path, (status := path.stat()).st_mtime, status.st_size))
    return sorted(files, key=lambda file: (-file.modified, file.path))


def read(file: SessionFile, is_wanted: Callable[[str], bool]) -> Transcript | None:
    """A session's turns. None if it has none, is a subagent's, or ran in a folder that is not wanted."""
    try:
        transcript = _read(file, is_wanted, _IMPORT_BYTES)
    except OSError as error:
        raise Refusal("transcript_unreadable", f"{file.path} cannot be read: {error.strerror}.") from error
    if transcript and not transcript.cwd:
        raise Refusal("transcript_unreadable", f"{file.path} has no readable line that names its folder.")
    return transcript


def _read(file: SessionFile, is_wanted: Callable[[str], bool], most_bytes: int) -> Transcript | None:
    reader = _TOOLS[file.tool][0](file.tool, file.path.stem)
    transcript, is_damaged = reader.transcript, False
    for line in filter(bytes.strip, lines(file.path, most_bytes)):
        had_cwd = transcript.cwd
        try:
            record = json.loads(line)
        except ValueError, RecursionError:
            is_damaged = True
            if reader.turn.outcome != "interrupted":  # a lost prompt's answer must not replace the last one
                reader.begin()
            continue
        with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError, OSError):
            reader.take(record)
        reader.turn.at = reader.turn.at or reader.now
        if reader.is_subagent or (transcript.cwd and not had_cwd and not is_wanted(transcript.cwd)):
            return None
    transcript.turns = [turn for turn in transcript.turns if turn.prompt or turn.answer or turn.tool_calls]
    if is_damaged and not transcript.cwd and not transcript.turns:
        raise Refusal("transcript_unreadable", f"{file.path} is damaged, or is not JSON lines in UTF-8.")
    return transcript if transcript.turns else None


def newest_first(mentioning: Iterable[str]) -> Iterator[Work]:
    """Other agents' work. Only a file that holds one of the given texts, in either case, is worth parsing."""
    files = [file for file in session_files(_TOOLS.keys() - {"dsh"}) if file.size <= _MAX_BYTES]
    needles = {max(_PLAIN.findall(text.lower()), key=len, default="").encode() for text in mentioning}
    deadline = time.monotonic() + _MAX_SECONDS
    for file in files[:_MAX_FILES]:
        if time.monotonic() > deadline:
            return
        with suppress(OSError, Refusal, ValueError):  # the last for a path that no file system has
            lowered = map(bytes.lower, lines(file.path, _MAX_BYTES))
            if any(needle in line for line in lowered for needle in needles):
                session = _read(file, lambda _: True, _MAX_BYTES)
                if session and any(turn.answer or turn.tool_calls for turn in session.turns):
                    yield _work(session, file.modified)


def _work(session: Transcript, modified: float) -> Work:
    paths = list(dict.fromkeys(path for turn in session.turns for path in turn.files))
    checkouts = (find_checkout(Path(path).parent) for path in paths[:100] if os.path.isabs(path))
    roots = Counter(checkout.root for checkout in checkouts if checkout)
    root = max(roots, key=roots.__getitem__, default=None)
    if not root and os.path.isabs(session.cwd):
        root = checkout.root if (checkout := find_checkout(Path(session.cwd))) else Path(session.cwd)
    recent = [turn.answer for turn in session.turns if turn.answer][-8:]
    summary = next((text for text in reversed(recent) if len(text) >= 160), max(recent, key=len, default=""))
    programs = (name for line in session.commands for name in _PROGRAM.findall(line[:500]) if name != "cd")
    did = f"{len(session.commands)} shell commands ({', '.join(list(dict.fromkeys(programs))[:10])})"
    parts = {
        "Topic": kept(next((turn.prompt for turn in session.turns if turn.prompt), ""), 200),
        "Files": kept(", ".join(path.removeprefix(f"{root}{os.sep}") for path in paths[:12]), 600),
        "Did": kept(did, 200) if session.commands else "",
        "Summary": kept(summary, 500),
    }
    return Work(
        tool=session.tool,
        source=f"{session.tool}-transcript",
        session=kept(session.session, 100),
        saved_at=clock.instant_of(modified),
        checkout=str(root or ""),
        narrative=clip("\n".join(f"{name}: {text}" for name, text in parts.items() if text), NARRATIVE_CHARS),
    )

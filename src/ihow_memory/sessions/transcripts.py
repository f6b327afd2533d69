"""Other agents' session files, read only when asked. Tool output is never taken from them."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import clock
from ..git import find_checkout
from ..text import clip
from .work import NARRATIVE_CHARS, Work, kept

_MAX_BYTES, _MAX_FILES, _MAX_SECONDS = 25 * 2**20, 500, 3
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_PROGRAM = re.compile(r"(?:^|[|;&]\s*)([a-z][\w.-]*)(?=\s|$)")


@dataclass
class _Session:
    id: str
    cwd: str = ""
    records: int = 0
    prompts: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)

    def hear(self, role: str, content: str | list[dict[str, Any]]) -> None:
        self.records += 1
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for text in (block["text"].strip() for block in blocks if block.get("type", "text").endswith("text")):
            if role == "assistant" and text:
                self.answers.append(text)
            elif role == "user" and text and not text.startswith(("<", "# AGENTS.md")):  # injected, not typed
                self.prompts.append(text)


def _claude_code(session: _Session, record: dict[str, Any]) -> None:
    if record["type"] in ("user", "assistant") and not (record.get("isMeta") or record.get("isSidechain")):
        session.cwd = session.cwd or str(record.get("cwd", ""))
        session.hear(record["type"], content := record["message"]["content"])
        for use in () if isinstance(content, str) else (b for b in content if b["type"] == "tool_use"):
            if use["name"] in ("Write", "Edit", "NotebookEdit"):
                session.files.append(str(use["input"].get("file_path") or use["input"]["notebook_path"]))
            elif "command" in use["input"]:
                session.commands.append(str(use["input"]["command"]))


def _codex(session: _Session, record: dict[str, Any]) -> None:
    payload = record["payload"]
    if record["type"] == "session_meta":  # the last one counts
        vars(session).update(vars(_Session(str(payload["id"]), str(payload.get("cwd", "")))))
    elif record["type"] == "response_item" and payload["type"] == "message":
        session.hear(payload["role"], payload["content"])
    elif record["type"] == "response_item" and payload["type"].endswith("_call"):
        # A patch is a tool's whole input, or sits in the JSON arguments of a shell call.
        session.files += _PATCHED_FILE.findall(
            payload.get("input") or payload["arguments"].replace("\\n", "\n")
        )


def _workbuddy(session: _Session, record: dict[str, Any]) -> None:
    if record["type"] == "message":
        session.id, session.cwd = (
            str(record.get("sessionId", session.id)),
            str(record.get("cwd", session.cwd)),
        )
        session.hear(record["role"], record["content"])


def _openclaw(session: _Session, record: dict[str, Any]) -> None:
    session.cwd = str(record.get("workspaceDir", session.cwd))
    if record["type"] == "prompt.submitted":
        session.hear("user", record["data"]["prompt"])
    elif record["type"] == "model.completed":
        session.hear("assistant", "\n".join(record["data"]["assistantTexts"]))


@dataclass(frozen=True)
class _Source:
    tool: str
    variable: str
    folder: str
    patterns: tuple[str, ...]
    take: Callable[[_Session, dict[str, Any]], None]
    least_records: int = 2


_SOURCES = (
    _Source("claude-code", "CLAUDE_CONFIG_DIR", ".claude", ("projects/*/*.jsonl",), _claude_code, 4),
    _Source(
        "codex",
        "CODEX_HOME",
        ".codex",
        ("sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl"),
        _codex,
    ),
    _Source("workbuddy", "", ".workbuddy", ("projects/*/*.jsonl",), _workbuddy),
    _Source("openclaw", "", ".openclaw", ("agents/*/sessions/*.jsonl",), _openclaw),
)


def newest_first(mentioning: Iterable[str]) -> Iterator[Work]:
    """Only a file that holds one of the given texts, in either case, is worth parsing."""
    files = []
    for source in _SOURCES:
        home = Path(os.environ.get(source.variable) or Path.home() / source.folder)
        for path in (path for pattern in source.patterns for path in home.glob(pattern)):
            with suppress(OSError):
                if path.is_file() and (status := path.stat()).st_size <= _MAX_BYTES:
                    files += [] if path.name.startswith("agent-") else [(status.st_mtime, path, source)]
    # Anything else may be escaped in JSON.
    needles = {
        max(re.findall("[a-z0-9_-]+", text.lower()), key=len, default="").encode() for text in mentioning
    }
    deadline = time.monotonic() + _MAX_SECONDS
    for modified, path, source in sorted(files, key=lambda file: -file[0])[:_MAX_FILES]:
        if time.monotonic() > deadline:
            return
        try:
            data = path.read_bytes()
        except OSError:
            continue
        session = _Session(path.stem)
        for line in data.splitlines() if any(map(data.lower().__contains__, needles)) else ():
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                source.take(session, json.loads(line))
        if session.records >= source.least_records:
            with suppress(ValueError):  # a path that no file system has
                yield _work(source.tool, session, modified)


def _work(tool: str, session: _Session, modified: float) -> Work:
    paths = [os.path.join(session.cwd, name) for name in dict.fromkeys(session.files)]
    checkouts = (find_checkout(Path(path).parent) for path in paths[:100] if os.path.isabs(path))
    root = next(iter(Counter(checkout.root for checkout in checkouts if checkout).most_common(1)), (None,))[0]
    if not root and os.path.isabs(session.cwd):
        root = checkout.root if (checkout := find_checkout(Path(session.cwd))) else Path(session.cwd)
    recent = session.answers[-8:]
    summary = next((text for text in reversed(recent) if len(text) >= 160), max(recent, key=len, default=""))
    programs = dict.fromkeys(
        name for line in session.commands for name in _PROGRAM.findall(line[:500]) if name != "cd"
    )
    did = f"{len(session.commands)} shell commands ({', '.join(list(programs)[:10])})"
    parts = {
        "Topic": kept(session.prompts[0], 200) if session.prompts else "",
        "Files": kept(", ".join(path.removeprefix(f"{root}{os.sep}") for path in paths[:12]), 600),
        "Did": kept(did, 200) if session.commands else "",
        "Summary": kept(summary, 500),
    }
    return Work(
        tool=tool,
        source=f"{tool}-transcript",
        session=kept(session.id, 100),
        saved_at=clock.instant_of(modified),
        checkout=str(root or ""),
        narrative=clip("\n".join(f"{name}: {text}" for name, text in parts.items() if text), NARRATIVE_CHARS),
    )

"""Running other programs, waiting for them, and how a check fails."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Failure(Exception):
    """A check or a step did not pass. The message names the cause."""


def expect(condition: object, claim: str, seen: object) -> None:
    if not condition:
        raise Failure(f"expected that {claim}, but got: {str(seen)[:1500] or 'nothing'}")


def wait_for[T](
    predicate: Callable[[], T], timeout: float = 30, what: str = "condition", pause: float = 0.02
) -> T:
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out waiting for {what}")
        time.sleep(pause)
    return value


def run(*argv: str | Path, **options: Any) -> str:
    """The program's output. If it fails, raise a Failure with the end of what it printed."""
    usual: Json = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 1800}
    result = subprocess.run(argv, stdin=subprocess.DEVNULL, encoding="utf-8", **usual | options)
    if result.returncode:
        words = f"{result.stdout or ''}{result.stderr or ''}".strip()[-2000:]
        raise Failure(f"`{' '.join(map(str, argv))}` ended with status {result.returncode}:\n{words}")
    return str(result.stdout or "").rstrip()


def uv(*args: str | Path) -> str:
    return run(sys.executable, "-m", "uv", *args)


def git(root: Path, *args: str | Path) -> str:
    return run("git", *args, cwd=root)

"""Running other programs, and how a check fails."""

import subprocess
import sys
from pathlib import Path
from typing import Any


class Failure(Exception):
    """A check or a step did not pass. The message names the cause."""


def expect(condition: object, claim: str, seen: object) -> None:
    if not condition:
        raise Failure(f"expected that {claim}, but got: {str(seen)[:1500] or 'nothing'}")


def run(*argv: str | Path, **options: Any) -> str:
    """The program's output. If it fails, so does the caller, with its last words."""
    result = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", **options)
    if result.returncode:
        words = (result.stdout + result.stderr).strip()[-2000:]
        raise Failure(f"`{' '.join(map(str, argv))}` ended with status {result.returncode}:\n{words}")
    return str(result.stdout).rstrip()


def uv(*args: str | Path) -> str:
    return run(sys.executable, "-m", "uv", *args)


def git(root: Path, *args: str | Path) -> str:
    return run("git", *args, cwd=root)

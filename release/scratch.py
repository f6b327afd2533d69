"""Throwaway homes, files and git repositories, for the gate, the tests and the benchmarks."""

import os
import subprocess
from pathlib import Path

_GIT_SETTINGS = ("user.name=Test", "user.email=test@example.com", "init.defaultBranch=main", "gc.auto=0")


def scratch_env(home: Path) -> dict[str, str]:
    """An environment with none of the user's settings, which could name a real store."""
    inherited = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return inherited | {"HOME": str(home), "LANG": "C.UTF-8", "TZ": "UTC"}


def put(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def files_holding(folder: Path, text: str) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def git(folder: Path, *args: object) -> bytes:
    """Git with a made-up author, and without the user's own settings."""
    settings = (word for setting in _GIT_SETTINGS for word in ("-c", setting))
    argv = ["git", *settings, "-C", str(folder), *map(str, args)]
    return subprocess.run(argv, env=scratch_env(Path(os.devnull)), check=True, capture_output=True).stdout


def repository(folder: Path) -> Path:
    """Make the folder a repository, with app.py and whatever else it holds in one commit."""
    put(folder / "app.py", "print(1)\n")
    for args in (["init"], ["add", "."], ["commit", "-m", "Add app"]):
        git(folder, *args)
    return folder


def head(folder: Path) -> str:
    return git(folder, "rev-parse", "HEAD").decode().strip()

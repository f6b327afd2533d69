"""The wheel in a scratch environment."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from release import ROOT
from release.commands import uv


@dataclass
class Installed:
    venv: Path

    @property
    def python(self) -> str:
        return str(self.venv / "bin" / "python")

    @property
    def command(self) -> str:
        return str(self.venv / "bin" / "dsh-ihow-memory")

    @property
    def site(self) -> Path:
        return next(self.venv.glob("lib/python*/site-packages"))

    @property
    def package(self) -> Path:
        return self.site / "dsh_ihow_memory"

    def launcher(self, *args: str) -> list[str]:
        return [self.python, "-I", str(self.package / "launcher.py"), *args]

    def clone(self, venv: Path, *install: str | Path) -> "Installed":
        """An environment to damage: this one's dependencies by link, and its own copy of the plugin."""
        uv("venv", "--python", self.python, venv)
        clone = Installed(venv)
        for entry in self.site.iterdir():
            if not entry.name.startswith(("dsh_ihow_memory", "_virtualenv", "__pycache__")):
                (clone.site / entry.name).symlink_to(entry)
        return clone.add(*install)

    def add(self, *install: str | Path) -> Self:
        # Copied, not linked to uv's cache, since tests damage these files.
        uv("pip", "install", "--python", self.venv, "--no-deps", "--link-mode", "copy", *install)
        return self

    def create(self, *install: str | Path, lock: Path = ROOT / "requirements.lock") -> Self:
        """Make the environment: the hashed lock, then what the arguments of `pip install` name."""
        uv("venv", "--clear", "--python", sys.executable, self.venv)
        uv("pip", "install", "--python", self.venv, "--require-hashes", "-r", lock)
        return self.add(*install)

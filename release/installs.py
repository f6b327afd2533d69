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

    @property
    def contract(self) -> Path:
        return self.package / "bundle" / "contract.json"

    def launcher(self, *args: str) -> list[str]:
        return [self.python, "-I", str(self.package / "launcher.py"), *args]

    def clone(self, venv: Path, *install: str | Path) -> Installed:
        """An environment that a test may damage: it links to these dependencies, but has its own plugin."""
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

    def create(
        self,
        wheel: Path,
        *options: str,
        lock: Path = ROOT / "requirements.lock",
        python: str = sys.executable,
    ) -> Self:
        """Make the environment from the hashed lock and the wheel. `options` go to `uv pip install`."""
        uv("venv", "--clear", "--python", python, self.venv)
        uv("pip", "install", "--python", self.venv, "--require-hashes", "-r", lock, *options)
        return self.add(wheel, *options)

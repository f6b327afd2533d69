"""Build the wheel and install it in scratch environments."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent


def uv(*args):
    result = subprocess.run([sys.executable, "-m", "uv", *map(str, args)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def build_wheel(project, folder):
    argv = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", str(folder)]
    result = subprocess.run(argv, cwd=project, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return next(folder.glob("*.whl"))


def copy_checkout(folder):
    """What a build needs of the checkout, for a test to change."""
    for name in ("src", "release", "vendor"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "_vendor"))
    for name in ("pyproject.toml", "requirements.lock", "LICENSE", "README.md", ".gitignore"):
        if (ROOT / name).exists():
            shutil.copy(ROOT / name, folder)
    return folder


@dataclass
class Installed:
    venv: Path

    @property
    def python(self):
        return str(self.venv / "bin" / "python")

    @property
    def command(self):
        return str(self.venv / "bin" / "dsh-ihow-memory")

    @property
    def site(self):
        return next(self.venv.glob("lib/python*/site-packages"))

    @property
    def package(self):
        return self.site / "dsh_ihow_memory"

    def clone(self, venv, *install):
        """An environment to damage: this one's dependencies by link, and its own copy of the plugin."""
        uv("venv", "--python", self.python, venv)
        clone = Installed(venv)
        for entry in self.site.iterdir():
            if not entry.name.startswith(("dsh_ihow_memory", "_virtualenv", "__pycache__")):
                (clone.site / entry.name).symlink_to(entry)
        return clone.add(*install)

    def add(self, *install):
        # Copied, not linked to uv's cache, since tests damage these files.
        uv("pip", "install", "--python", self.venv, "--no-deps", "--link-mode", "copy", *install)
        return self

    def create(self, *install):
        """Make the environment: the hashed lock, then what the arguments of `pip install` name."""
        uv("venv", "--clear", "--python", sys.executable, self.venv)
        uv("pip", "install", "--python", self.venv, "--require-hashes", "-r", ROOT / "requirements.lock")
        return self.add(*install)

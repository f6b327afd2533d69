"""Build the wheel and install it in scratch environments."""

import re
import shutil

from release import ROOT
from release.building import build
from release.commands import uv
from release.installs import Installed

__all__ = ["ROOT", "Installed", "build_wheel", "copy_checkout", "uv"]


def build_wheel(project, folder):
    return build(project, "wheel", folder)


def copy_checkout(folder):
    """What a build needs of the checkout, for a test to change."""
    for name in ("src", "release", "vendor"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "_vendor"))
    for name in ("pyproject.toml", "requirements.lock", "LICENSE", "README.md", ".gitignore"):
        if (ROOT / name).exists():
            shutil.copy(ROOT / name, folder)
    return folder


def set_core_version(checkout, version):
    file = checkout / "src/ihow_memory/__init__.py"
    file.write_text(re.sub('__version__ = ".*"', f'__version__ = "{version}"', file.read_text()))

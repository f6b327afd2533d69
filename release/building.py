"""Clean checkouts, and the wheel and sdist that are built from them."""

import hashlib
import os
import sys
import tomllib
import zipfile
from pathlib import Path
from typing import Any

from release.commands import git, run


def project(checkout: Path) -> dict[str, Any]:
    return dict(tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))["project"])


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def clean_checkout(root: Path, commit: str, folder: Path) -> Path:
    """That commit's files and no others, with the same line ends on every machine."""
    archive = folder.with_suffix(".zip")
    git(root, "-c", "core.autocrlf=false", "-c", "core.eol=lf", "archive", "-0", "-o", archive, commit)
    with zipfile.ZipFile(archive) as files:
        for member in files.infolist():
            path = Path(files.extract(member, folder))
            if member.external_attr >> 16 & 0o100:
                path.chmod(0o755)
    return folder


def build(checkout: Path, target: str, folder: Path) -> Path:
    """Build the "wheel" or the "sdist". Hatchling's default file dates make the bytes reproducible."""
    env = {name: value for name, value in os.environ.items() if name != "SOURCE_DATE_EPOCH"}
    run(sys.executable, "-m", "hatchling", "build", "-t", target, "-d", folder, cwd=checkout, env=env)
    return next(folder.glob("*.whl" if target == "wheel" else "*.tar.gz"))

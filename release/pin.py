"""The vendored Core: a wheel in vendor/, and core.lock, which gives its version and each file's SHA-256.

Standard library only, since the build hook and an editable install load this file by its path.
"""

import hashlib
import shutil
import zipfile
from pathlib import Path


class PinError(Exception):
    """The vendored Core is missing, damaged or out of step with the source."""


def wheel_files(wheel: Path) -> dict[str, bytes]:
    """The package's files, without the wheel's own metadata."""
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith("ihow_memory/")}


def digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())}


def differing(one: dict[str, str], other: dict[str, str]) -> str:
    return ", ".join(sorted({name for name, _ in one.items() ^ other.items()}))


def format_lock(version: str, files: dict[str, bytes]) -> bytes:
    """A line for the version, then `sha256sum` lines, so that the launcher needs no parser to read it."""
    lines = [f"# ihow-memory {version}", *(f"{digest}  {name}" for name, digest in digests(files).items())]
    return "".join(f"{line}\n" for line in lines).encode()


def read_lock(root: Path) -> tuple[str, dict[str, str]]:
    """The vendored Core's version, and each file's digest."""
    lock = root / "vendor" / "core.lock"
    if not lock.exists():
        raise PinError("vendor/core.lock is missing: run `nox -s vendor`")
    return parse_lock(lock)


def parse_lock(lock: Path) -> tuple[str, dict[str, str]]:
    header, *lines = lock.read_text(encoding="utf-8").splitlines()
    return header.split()[-1], {line[66:]: line[:64] for line in lines}


def pinned_files(root: Path) -> dict[str, bytes]:
    """The vendored wheel's files, checked against core.lock."""
    version, locked = read_lock(root)
    wheel = root / "vendor" / f"ihow_memory-{version}-py3-none-any.whl"
    try:
        files = wheel_files(wheel)
    except (OSError, zipfile.BadZipFile) as error:
        raise PinError(f"cannot read vendor/{wheel.name}: {error}") from None
    if names := differing(digests(files), locked):
        raise PinError(f"vendor/{wheel.name} does not match core.lock: {names}")
    return files


def unpack(root: Path, target: Path) -> None:
    """Make `target` hold the vendored Core and its lock, and nothing else."""
    files = pinned_files(root) | {"core.lock": (root / "vendor" / "core.lock").read_bytes()}
    shutil.rmtree(target, ignore_errors=True)
    for name, data in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(data)

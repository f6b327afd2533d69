"""Whether the hashed locks still match pyproject.toml."""

import re
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from release.building import project
from release.commands import Failure

BASE = "requirements.lock"


class Locked(NamedTuple):
    version: str
    is_hashed: bool
    is_direct: bool  # locked because pyproject.toml asked for it


def _packages(lock: Path) -> dict[str, Locked]:
    blocks = re.findall(
        r"^([\w.-]+)(?:\[.*\])?==([^\s;]+)(.*(?:\n .*)*)", lock.read_text(encoding="utf-8"), re.MULTILINE
    )
    return {
        canonicalize_name(name): Locked(version, "--hash=sha256:" in rest, "(pyproject.toml)" in rest)
        for name, version, rest in blocks
    }


def _faults(packages: dict[str, Locked], declared: list[str], base: dict[str, Locked]) -> list[str]:
    wanted: list[tuple[str, Requirement]] = [
        (canonicalize_name(each.name), each) for each in map(Requirement, declared)
    ]
    faults = []
    for name, requirement in wanted:
        if name in packages and not requirement.specifier.contains(packages[name].version, prereleases=True):
            faults.append(f"{name} {packages[name].version} is not {requirement.specifier}")
        elif name not in packages and (not requirement.marker or requirement.marker.evaluate()):
            faults.append(f"{name} is not locked")
    for name, locked in packages.items():
        if not locked.is_hashed:
            faults.append(f"{name} has no hash")
        if locked.is_direct and name not in dict(wanted):
            faults.append(f"{name} is no longer a dependency")
        if base.get(name, locked).version != locked.version:
            faults.append(f"{name} is {locked.version} here but {base[name].version} in {BASE}")
    return faults


def check(checkout: Path) -> str:
    """Check requirements.lock, and requirements-EXTRA.lock for each extra."""
    declared = project(checkout)
    extras: dict[str, list[str]] = declared.get("optional-dependencies", {})
    locks: dict[str, list[str]] = {BASE: []}
    locks |= {f"requirements-{extra}.lock": more for extra, more in extras.items()}
    for name, more in locks.items():
        if not (checkout / name).exists():
            raise Failure(f"{name} is missing: run `nox -s lock`")
        if faults := _faults(
            _packages(checkout / name), declared["dependencies"] + more, _packages(checkout / BASE)
        ):
            raise Failure(f"{name} does not match pyproject.toml: {'; '.join(faults)}. Run `nox -s lock`")
    return f"pyproject.toml is met by {' and '.join(locks)}"

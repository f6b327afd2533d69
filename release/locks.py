"""Whether the hashed locks still answer to pyproject.toml."""

import re
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from release.building import project
from release.commands import Failure

BASE = "requirements.lock"


class Pin(NamedTuple):
    version: str
    is_hashed: bool
    is_direct: bool  # locked because pyproject.toml asked for it


def _pins(lock: Path) -> dict[str, Pin]:
    blocks = re.findall(
        r"^([\w.-]+)==([^\s;]+)(.*(?:\n .*)*)", lock.read_text(encoding="utf-8"), re.MULTILINE
    )
    return {
        canonicalize_name(name): Pin(version, "--hash=sha256:" in rest, "(pyproject.toml)" in rest)
        for name, version, rest in blocks
    }


def _faults(pins: dict[str, Pin], declared: list[str], base: dict[str, Pin]) -> list[str]:
    wanted: list[tuple[str, Requirement]] = [
        (canonicalize_name(each.name), each) for each in map(Requirement, declared)
    ]
    faults = []
    for name, requirement in wanted:
        if name in pins and not requirement.specifier.contains(pins[name].version, prereleases=True):
            faults.append(f"{name} {pins[name].version} is not {requirement.specifier}")
        elif name not in pins and (not requirement.marker or requirement.marker.evaluate()):
            faults.append(f"{name} is not locked")
    for name, pin in pins.items():
        if not pin.is_hashed:
            faults.append(f"{name} has no hash")
        if pin.is_direct and name not in dict(wanted):
            faults.append(f"{name} is no longer a dependency")
        if base.get(name, pin).version != pin.version:
            faults.append(f"{name} is {pin.version} here but {base[name].version} in {BASE}")
    return faults


def check(checkout: Path) -> str:
    """requirements.lock, and requirements-EXTRA.lock for each extra."""
    declared = project(checkout)
    extras: dict[str, list[str]] = declared.get("optional-dependencies", {})
    locks: dict[str, list[str]] = {BASE: []}
    locks |= {f"requirements-{extra}.lock": more for extra, more in extras.items()}
    for name, more in locks.items():
        if not (checkout / name).exists():
            raise Failure(f"{name} is missing: run `nox -s lock`")
        if faults := _faults(_pins(checkout / name), declared["dependencies"] + more, _pins(checkout / BASE)):
            raise Failure(f"{name} does not match pyproject.toml: {'; '.join(faults)}. Run `nox -s lock`")
    return f"pyproject.toml is met by {' and '.join(locks)}"

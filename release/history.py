"""What has been released, and what the changelog says.

Each release leaves its contract and its core.lock in release/released/, and the next is compared with them.
They are files and not tags, so that the comparison also works in a shallow clone or one with no tags.
"""

import json
import re
from pathlib import Path

from release import contract, pin
from release.commands import Failure

RELEASED = contract.RELEASED.parent


def records(checkout: Path) -> dict[Path, bytes]:
    """The files that releasing this checkout writes in release/released/."""
    return {
        contract.RELEASED: f"{json.dumps(contract.current(checkout), indent=2)}\n".encode(),
        _core_record(pin.read_lock(checkout)[0]): (checkout / "vendor" / "core.lock").read_bytes(),
    }


def _core_record(version: str) -> Path:
    return RELEASED / f"core-{version}.lock"


def check_core(checkout: Path) -> str:
    version, vendored = pin.read_lock(checkout)
    record = checkout / _core_record(version)
    if not record.exists():
        return f"Core {version} has not been released before"
    if names := pin.differing(pin.parse_lock(record)[1], vendored):
        raise Failure(
            f"Core {version} is already released, and the vendored Core differs: {names}. "
            "Raise __version__ in src/ihow_memory/__init__.py, then run `nox -s vendor`"
        )
    return f"Core {version} is as it was released"


def _sections(text: str, marks: str) -> dict[str, str]:
    """The text under each heading of one level, by the heading's first word."""
    _, *parts = re.split(rf"^{marks} +(\S+).*$", text, flags=re.MULTILINE)
    return {word: body.strip() for word, body in zip(parts[::2], parts[1::2], strict=True)}


def changelog(checkout: Path) -> dict[str, str]:
    """Each version's entry, newest first."""
    path = checkout / "CHANGELOG.md"
    return _sections(path.read_text(encoding="utf-8-sig"), "##") if path.exists() else {}


def require_upgrade_step(changes: list[contract.Change], entry: str) -> None:
    named = {
        word.rstrip(".") for word in re.findall(r"[\w.-]+", _sections(entry, "###").get("Upgrading", ""))
    }
    if unexplained := [change for change in changes if change.is_breaking and change.name not in named]:
        raise Failure(
            f"a breaking contract change has no upgrade step:\n{contract.describe(unexplained)}\n"
            "Name each one, and say what to do, under `### Upgrading` in the new entry of CHANGELOG.md"
        )

"""`python -m release.vendoring move|check`: replace the vendored Core with the source, or check it."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from release import contract, pin
from release.commands import Json

PLUGIN = Path("src", "dsh_ihow_memory")
CONTRACT = contract.SNAPSHOT


def build_core(root: Path, folder: Path) -> tuple[str, Path]:
    """Build the Core's source into `folder`; return its version and wheel."""
    hatch = {"version": {"path": "src/ihow_memory/__init__.py"}, "build": {"packages": ["src/ihow_memory"]}}
    project = {"name": "ihow-memory", "dynamic": ["version"], "requires-python": ">=3.14"}
    builder = WheelBuilder(str(root), config={"project": project, "tool": {"hatch": hatch}})
    (wheel,) = builder.build(directory=str(folder), versions=["standard"])
    return builder.metadata.version, Path(wheel)


def vendored_contract(root: Path) -> str:
    """What the vendored Core says that it offers, formatted to diff well."""
    argv = [sys.executable, "-I", str(root / PLUGIN / "launcher.py"), "contract"]
    result = subprocess.run(argv, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise pin.PinError(f"the vendored Core cannot print its contract:\n{result.stderr}")
    return json.dumps(json.loads(result.stdout), indent=2, ensure_ascii=False) + "\n"


def move(root: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        version, wheel = build_core(root, Path(scratch))
        vendor = root / "vendor"
        vendor.mkdir(exist_ok=True)
        for old in vendor.glob("*.whl"):
            old.unlink()
        shutil.copyfile(wheel, vendor / wheel.name)
        (vendor / "core.lock").write_bytes(pin.format_lock(version, pin.wheel_files(wheel)))
    pin.unpack(root, root / PLUGIN / "_vendor")
    (root / CONTRACT).write_bytes(vendored_contract(root).encode())
    return f"Vendored Core {version}."


def check_source(root: Path) -> str:
    vendored_version, _ = pin.read_lock(root)
    vendored = pin.digests(pin.pinned_files(root))
    with tempfile.TemporaryDirectory() as scratch:
        version, wheel = build_core(root, Path(scratch))
        names = pin.differing(pin.digests(pin.wheel_files(wheel)), vendored)
    if names and version == vendored_version:
        raise pin.PinError(
            f"the source and the vendored Core are both {version} but differ: {names}. "
            "Raise __version__ in src/ihow_memory/__init__.py, or run `nox -s vendor`"
        )
    return f"The vendored Core is {vendored_version}; the source is {version}."


def check_contract(root: Path, offered: Json) -> None:
    if (snapshot := contract.read(root / CONTRACT)) != offered:
        changes = contract.describe(contract.diff(snapshot, offered))
        raise pin.PinError(f"{CONTRACT} is not the vendored Core's contract: run `nox -s vendor`\n{changes}")


def check(root: Path) -> str:
    verdict = check_source(root)
    check_contract(root, json.loads(vendored_contract(root)))
    return verdict


if __name__ == "__main__":
    try:
        print({"move": move, "check": check}[sys.argv[1]](Path.cwd()))
    except pin.PinError as error:
        sys.exit(f"error: {error}")

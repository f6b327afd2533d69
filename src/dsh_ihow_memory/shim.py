"""The shim: the small JavaScript package that `install` copies into a profile.

It only loads the plugin's real JavaScript, the bundle, from this Python installation. So a pip upgrade
reaches every profile without another copy.
"""

import atexit
import json
import shutil
import sys
import tempfile
from pathlib import Path

from importlib_resources import files

from dsh_ihow_memory import contract

BUNDLE = files("dsh_ihow_memory") / "bundle"
ROW_ID = "ihow-memory"


def runtime() -> dict[str, str]:
    return {"python": sys.executable, "bundle": str(BUNDLE)}


def contents() -> dict[str, bytes]:
    names = ("index.js", "client.js", "cordis.patch.yml", "package.json")  # the last one names the others
    copied = {name: (BUNDLE / name).read_bytes() for name in names}
    return {"runtime.json": json.dumps(runtime(), indent=2).encode() + b"\n", **copied}


def temporary_patch(config: dict[str, str]) -> Path:
    """A patch file that loads a shim from a private temporary folder."""
    if unknown := sorted(config.keys() - contract.SETTINGS.keys()):
        raise TypeError(f"unknown setting {unknown[0]!r}; the settings are {', '.join(contract.SETTINGS)}")
    folder = Path(tempfile.mkdtemp(prefix="dsh-ihow-memory-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, data in contents().items():
        (folder / name).write_bytes(data)
    # The profile may have the plugin too, so disable that row. Ours needs another id, because DSH 0.1.5
    # cannot boot when two rows share one.
    row = {"id": f"{ROW_ID}-sdk", "name": (folder / "index.js").as_uri(), "config": config}
    patch = folder / "sdk.patch.yml"
    patch.write_text(json.dumps([{"id": ROW_ID, "disabled": True}, {"insert": [row]}]), encoding="utf-8")
    return patch

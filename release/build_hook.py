"""Put the vendored Core, checked against core.lock, in the wheel's private folder."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class VendorHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.scratch = tempfile.TemporaryDirectory()
        target = Path(self.scratch.name, "_vendor")
        runpy.run_path(str(root / "release" / "pin.py"))["unpack"](root, target)
        if version != "editable":  # in an editable install the launcher unpacks it whenever it changes
            build_data["force_include"][str(target)] = "dsh_ihow_memory/_vendor"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

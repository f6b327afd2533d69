"""The real DSH, in a scratch home and with the features that use the network turned off."""

import json
import os
import subprocess
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

# Rows that can reach a host other than DEEPSEEK_BASE_URL. DSH skips the ids that a profile lacks.
OFFLINE_ROWS = (
    "session-telemetry-otel",
    "web-search-deepseek",
    "web-deepseek-api",
    "web-fetch-http",
    "llm-pi-ai",
    "deepseek-account",
    "llm-deepseek-account",
    "account-controller",
    "ui-settings-account",
    "ui-plugin-manager",
    # This one calls only the model, but it adds a request, and the 0.1.5 wheel cannot boot with it.
    "session-title-llm",
)


class Dsh:
    """A scratch HOME, DSH_HOME and workspace under `root`. Append to `rows` to change DSH's settings."""

    def __init__(
        self, root: Path, model_url: str, dsh: str | Path, env: dict[str, str] | None = None
    ) -> None:
        self.root, self.bin = root.resolve(), str(dsh)
        self.home, self.dsh_home, self.workspace = (self.root / n for n in ("home", "dsh-home", "workspace"))
        for folder in (self.home, self.dsh_home, self.workspace):
            folder.mkdir(parents=True, exist_ok=True)
        inherited = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "TEMP")
        self.env = {name: os.environ[name] for name in inherited if name in os.environ} | {
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "DSH_HOME": str(self.dsh_home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": model_url,
            "DEEPSEEK_API_KEY": "dummy",
            **(env or {}),
        }
        self.rows: list[dict[str, Any]] = [{"id": row, "disabled": True} for row in OFFLINE_ROWS]

    def argv(self, profile: str, *args: str) -> list[str]:
        overlay = self.root / "overlay.yml"
        overlay.write_text(json.dumps(self.rows), encoding="utf-8")  # JSON is YAML
        return [self.bin, "--profile", profile, "--patch", str(overlay), *args]

    def run(self, argv: list[str], cwd: Path | None = None, timeout: float = 90) -> CompletedProcess[str]:
        """Run any command in the scratch environment, in its own process group."""
        return subprocess.run(
            argv,
            cwd=cwd or self.workspace,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            start_new_session=True,
        )

    def headless(self, prompt: str, *args: str, cwd: Path | None = None) -> CompletedProcess[str]:
        """One turn in a new process; stdout is the final answer."""
        return self.run(self.argv("headless", *args, prompt), cwd)

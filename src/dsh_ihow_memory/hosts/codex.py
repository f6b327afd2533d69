"""Codex: entries in the user's two files. Approving the hooks is left to the user."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

import tomlkit

from dsh_ihow_memory import contract, edits
from dsh_ihow_memory.edits import Json
from dsh_ihow_memory.hosts.host import Files, Host
from dsh_ihow_memory.launcher import NAME

# Codex gives a server only the variables that its entry names.
_PASSED = [name for each in contract.SETTINGS.values() for name in each.variables]
_PASSED += [*contract.SWITCHES, "DSH_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"]
# Otherwise Codex gives a server about a second to start, and sends the first request without its tools.
_WAIT = "mcp_optional_startup_grace_ms"
_WAIT_LINE = f"{_WAIT} = 0  # added by {NAME}: wait for MCP servers to start"
_APPROVE = "Start codex and approve our hooks in /hooks. Until then, nothing is recalled or kept unasked."


class Codex(Host):
    name, home = "codex", ("CODEX_HOME", "~/.codex")

    def _config(self) -> Any:
        with edits.parsing(path := self.folder / "config.toml"):
            return tomlkit.parse((edits.contents(path) or b"").decode("utf-8-sig"))

    def server(self) -> Json | None:
        with edits.parsing(self.folder / "config.toml"):
            return dict(self._config().unwrap().get("mcp_servers", {}).get(NAME, {})) or None

    def files(self, server: Json | None) -> Files:
        with edits.parsing(hooks_file := self.folder / "hooks.json"):
            hooks, ours, gone = edits.read_json(hooks_file), self.hooks(NAME), []
            for event in {**hooks.get("hooks", {}), **ours}:
                place = edits.set_item(hooks, "hooks", event, server and ours.get(event), _is_ours)
                name = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
                gone += [] if server else [[hooks_file.resolve(), name, str(place), "0"]]
        with edits.parsing(path := self.folder / "config.toml"):
            config, before = self._config(), self.server() or {}
            was, approvals = tomlkit.dumps(config), config.get("hooks", {}).get("state", {})
            for key, (file, *rest) in [(key, key.rsplit(":", 3)) for key in approvals]:
                if [Path(file).resolve(), *rest] in gone:
                    del approvals[key]
            if server and (entry := before | server | {"env_vars": _PASSED}) != before:
                config.setdefault("mcp_servers", tomlkit.table(is_super_table=True))[NAME] = entry
            elif before and not server:
                del config["mcp_servers"][NAME]
        text, ending = tomlkit.dumps(config), was[len(was.rstrip()) :] or "\n"
        if not server:
            text = re.sub(rf"(?m)^{re.escape(_WAIT_LINE)}\r?\n", "", text)
        elif _WAIT not in config:
            text = _WAIT_LINE + ("\r\n" if "\r\n" in was else "\n") + text
        # A table that is taken out leaves a blank line behind.
        saved = (text.rstrip() + ending).encode() if text.strip() else None
        saved = edits.contents(path) if text == was else saved
        return {path: saved, hooks_file: edits.changed_json(hooks_file, hooks)}

    def still_to_approve(self) -> str | None:
        statuses = {hook.get("trustStatus") for hook in _listed_hooks() if hook.get("server") == NAME}
        return (
            None if statuses == {"trusted"} else _APPROVE if statuses else f"If you have not yet: {_APPROVE}"
        )


def _is_ours(entry: Json) -> bool:
    return any(hook.get("server") == NAME for hook in entry.get("hooks", ()))


def _listed_hooks() -> list[Json]:
    """As Codex itself sees them; none if it is not on PATH, or will not say."""
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": NAME, "version": "1"}}}
    question = {"id": 2, "method": "hooks/list", "params": {"cwds": [os.getcwd()]}}
    argv, pipe = [shutil.which("codex") or "codex", "app-server"], subprocess.PIPE
    with (
        contextlib.suppress(OSError, ValueError, LookupError, TypeError, StopIteration),
        subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, encoding="utf-8") as codex,
    ):
        timer = threading.Timer(10, codex.kill)
        timer.daemon = True
        timer.start()
        for message in (hello, {"method": "initialized"}, question):
            print(json.dumps(message), file=codex.stdin, flush=True)
        answer = next(each for each in map(json.loads, codex.stdout or ()) if each.get("id") == 2)
        return list(answer["result"]["data"][0]["hooks"])
    return []

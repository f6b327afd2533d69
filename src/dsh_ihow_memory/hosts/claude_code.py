"""Claude Code: a plugin in a folder of its own, and a line in the settings that lets its tools run."""

import contextlib

from dsh_ihow_memory import edits
from dsh_ihow_memory.edits import Json
from dsh_ihow_memory.hosts.host import Files, Host
from dsh_ihow_memory.launcher import NAME, SetupError

_PLUGIN, _PERMISSION = f"skills/{NAME}", f"mcp__plugin_{NAME}_memory"


class ClaudeCode(Host):
    name, home = "claude-code", ("CLAUDE_CONFIG_DIR", "~/.claude")

    def server(self) -> Json | None:
        with contextlib.suppress(SetupError, KeyError):
            return dict(edits.read_json(self.folder / _PLUGIN / ".mcp.json")["mcpServers"]["memory"])
        return {"damaged": True} if (self.folder / _PLUGIN).exists() else None

    def files(self, server: Json | None) -> Files:
        with edits.parsing(path := self.folder / "settings.json"):
            settings, wanted = edits.read_json(path), server and _PERMISSION
            edits.set_item(settings, "permissions", "allow", wanted, lambda each: each == _PERMISSION)
        hooks = {event: [entry] for event, entry in self.hooks(f"plugin:{NAME}:memory").items()}
        own = {  # the manifest comes last, since it makes the folder a plugin
            ".mcp.json": {"mcpServers": {"memory": {**(server or {}), "alwaysLoad": True}}},
            "hooks/hooks.json": {"hooks": hooks},
            ".claude-plugin/plugin.json": {"name": NAME, "description": "Memory shared with DSH and Codex"},
        }
        files = {path: edits.changed_json(path, settings)}
        for name, value in own.items():
            file = self.folder / _PLUGIN / name
            files[file] = edits.json_bytes(file, value) if server else None
        return files

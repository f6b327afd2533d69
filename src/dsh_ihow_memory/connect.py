"""The MCP configuration that gives another client the memory that DSH uses for this project."""

import json
import os
from typing import Any, Literal

from dsh_ihow_memory import client, contract, launcher
from dsh_ihow_memory.profiles import Profile, shared_environment
from dsh_ihow_memory.shim import ROW_ID

Client = Literal["claude-code", "codex", "cursor"]
# Each client's per-project file. The configuration names one project's store, so a global file won't do.
FILES = {"claude-code": ".mcp.json", "codex": ".codex/config.toml", "cursor": ".cursor/mcp.json"}
_WAIT_FOR_SERVERS = "mcp_optional_startup_grace_ms = 0"  # or the first request may go out without our tools


def configuration(target: Client, profile: Profile | None) -> dict[str, Any]:
    """The server entry for `target`, and the file that it belongs in.

    Flags name the store, so that it does not depend on the folder or environment that the client starts in.
    """
    env = shared_environment(profile)
    workspace = client.ask("status", env)["workspace"]
    home, shared_root = workspace["root"], None
    if workspace["mode"] == "existing-memory-root":
        # The home still holds the notes saved for every project.
        home = json.loads(env.get("IHOW_MEMORY_ROW", "{}")).get("home")
        home = home or os.environ.get(contract.SETTINGS["home"].variables[0])
        home, shared_root = home and os.path.abspath(os.path.expanduser(home)), workspace["memoryRoot"]
    store = contract.flags(home=home, memoryRoot=shared_root, space=workspace["space"])
    store += contract.flags(stateRoot=workspace["stateRoot"], workspace=workspace["project"])
    program, *args = launcher.command("serve", *store, *["--client", target] * (target == "cursor"))
    server = {"command": program, "args": args}
    if target == "codex":  # a JSON string or list of strings is valid TOML
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in server.items()]
        text = "\n".join([f"{_WAIT_FOR_SERVERS}\n\n[mcp_servers.{ROW_ID}]", *lines])
    else:
        entry = {"type": "stdio", **server, **({"alwaysLoad": True} if target == "claude-code" else {})}
        text = json.dumps({"mcpServers": {ROW_ID: entry}}, indent=2, ensure_ascii=False)
    result: dict[str, Any] = {"client": target, "file": FILES[target], "server": server, "text": text}
    if target == "claude-code":
        permission = json.dumps({"permissions": {"allow": [f"mcp__{ROW_ID}"]}}, indent=2)
        result["also"] = {"file": ".claude/settings.local.json", "text": permission}
    return result

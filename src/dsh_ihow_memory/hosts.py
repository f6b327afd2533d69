"""Setting memory up in Claude Code and Codex, for every project of the user's, and taking it out again."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

import tomlkit

from dsh_ihow_memory import contract, edits, launcher
from dsh_ihow_memory.installer import Outcome
from dsh_ihow_memory.launcher import NAME, SetupError
from dsh_ihow_memory.profiles import Profile, shared_environment

Files = dict[Path, bytes | None]  # what each file should hold; None if it should not exist
Json = dict[str, Any]


class HostName(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


class Host:
    name: ClassVar[HostName]
    folder: Path

    def server(self) -> Json | None:
        """Our server's entry, as it is installed."""
        raise NotImplementedError

    def files(self, server: Json | None) -> Files:
        """The host's files with this server and our hooks in them, or with neither."""
        raise NotImplementedError

    def still_to_approve(self) -> str | None:
        return None

    def wanted(self, profile: Profile | None = None) -> Files:
        """The files as they should be, on the store of this profile or else of those that have the plugin."""
        program, *args = launcher.command("serve", "--client", self.name.value)
        env = shared_environment(profile, (self.server() or {}).get("env"))
        return self.files({"command": program, "args": args, **({"env": env} if env else {})})

    def install(self, profile: Profile | None = None) -> Outcome:
        launcher.verify()
        outcome = self._apply(self.wanted(profile), "updated" if self.server() else "installed", "unchanged")
        outcome.messages += filter(None, [self.still_to_approve()])
        return outcome

    def update(self) -> Outcome:
        if not self.server():
            raise SetupError(f"{self.name} does not have memory", self.install_command)
        return self.install()

    @property
    def install_command(self) -> str:
        return f"{NAME} install --host {self.name}"

    def uninstall(self) -> Outcome:
        return self._apply(dict(reversed(self.files(None).items())), "removed", "absent")

    def _apply(self, files: Files, if_changed: str, otherwise: str) -> Outcome:
        with contextlib.ExitStack() as undo:
            changed = [path for path, data in files.items() if edits.write(path, data, undo)]
            undo.pop_all()
        for folder in (up for path in changed for up in path.parents if self.folder in up.parents):
            with contextlib.suppress(OSError):
                folder.rmdir()  # only if we have emptied it
        return Outcome(self.name, str(self.folder), if_changed if changed else otherwise)

    def _hooks(self, server_name: str) -> dict[str, Json]:
        return {
            event: entry | {"hooks": [hook | {"server": server_name} for hook in entry["hooks"]]}
            for event, entry in contract.HOOKS[self.name].items()
        }


class ClaudeCode(Host):
    """A plugin in a folder of its own, and a line in the settings that lets its tools run unasked."""

    name, _PERMISSION = HostName.CLAUDE_CODE, f"mcp__plugin_{NAME}_memory"

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()
        self._plugin = self.folder / "skills" / NAME

    def server(self) -> Json | None:
        with contextlib.suppress(SetupError, KeyError):
            return dict(_json(self._plugin / ".mcp.json")["mcpServers"]["memory"])
        return {"damaged": True} if self._plugin.exists() else None

    def files(self, server: Json | None) -> Files:
        with _editing(path := self.folder / "settings.json"):
            settings = _json(path)
            _set_item(
                settings,
                "permissions",
                "allow",
                server and self._PERMISSION,
                lambda each: each == self._PERMISSION,
            )
        hooks = {event: [entry] for event, entry in self._hooks(f"plugin:{NAME}:memory").items()}
        own = {  # the manifest comes last, since it makes the folder a plugin
            ".mcp.json": {"mcpServers": {"memory": {**(server or {}), "alwaysLoad": True}}},
            "hooks/hooks.json": {"hooks": hooks},
            ".claude-plugin/plugin.json": {"name": NAME, "description": "Memory shared with DSH and Codex"},
        }
        plugin = {
            self._plugin / name: edits.json_bytes(Path(os.devnull), value) if server else None
            for name, value in own.items()
        }
        return {path: _saved(path, settings)} | plugin


class Codex(Host):
    """Entries in the user's two files. Codex's own record of which hooks are approved is left to the user."""

    name = HostName.CODEX

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()
        self._config, self._hooks_file = self.folder / "config.toml", self.folder / "hooks.json"

    def _document(self) -> Any:
        with _editing(self._config):
            return tomlkit.parse((edits.contents(self._config) or b"").decode("utf-8-sig"))

    def server(self) -> Json | None:
        with _editing(self._config):
            return (
                dict(entry) if (entry := self._document().unwrap().get("mcp_servers", {}).get(NAME)) else None
            )

    def files(self, server: Json | None) -> Files:
        config, before, ours = self._document(), self.server() or {}, self._hooks(NAME)
        with _editing(self._hooks_file):
            hooks, gone = _json(self._hooks_file), []
            for event in {**hooks.get("hooks", {}), **ours}:
                place = _set_item(hooks, "hooks", event, server and ours.get(event), _is_ours)
                gone += [f":{_snake_case(event)}:{place}:0"] if place is not None and not server else []
        with _editing(self._config):
            state = config.get("hooks", {}).get("state", {})
            for key in [
                key
                for key in state
                if key.endswith(tuple(f"{self._hooks_file.name}{end}" for end in gone))
                and Path(key.rsplit(":", 3)[0]).resolve() == self._hooks_file.resolve()
            ]:
                del state[key]
            if server:  # Codex gives a server only the variables that its entry names
                passed = [name for each in contract.SETTINGS.values() for name in each.variables]
                entry = server | {"env_vars": [*passed, *contract.SWITCHES, *_HOMES]}
                if before | entry != before:  # what else the user has set on it stays
                    config.setdefault("mcp_servers", tomlkit.table(is_super_table=True))[NAME] = (
                        before | entry
                    )
            elif before:
                del config["mcp_servers"][NAME]
        text, was = tomlkit.dumps(config), tomlkit.dumps(self._document())
        ending = was[len(was.rstrip()) :] or "\n"  # a table that is taken out leaves a blank line
        saved = (text.rstrip() + ending).encode() if text.strip() else None
        saved = edits.contents(self._config) if text == was else saved
        return {self._config: saved, self._hooks_file: _saved(self._hooks_file, hooks)}

    def still_to_approve(self) -> str | None:
        remedy = (
            "Start codex and approve our hooks in /hooks. Until then, nothing is recalled or kept unasked."
        )
        statuses = [hook.get("trustStatus") for hook in self._listed_hooks() if hook.get("server") == NAME]
        return (
            None
            if statuses and set(statuses) == {"trusted"}
            else remedy
            if statuses
            else f"If you have not yet: {remedy}"
        )

    def _listed_hooks(self) -> list[Json]:
        """As Codex itself sees them; none if it is not on PATH, or will not say."""
        hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": NAME, "version": "1"}}}
        messages = [
            hello,
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [os.getcwd()]}},
        ]
        pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with (
            contextlib.suppress(OSError, ValueError, LookupError, TypeError, StopIteration),
            subprocess.Popen(
                [shutil.which("codex") or "codex", "app-server"], encoding="utf-8", **pipes
            ) as codex,
        ):
            timer = threading.Timer(10, codex.kill)
            timer.daemon = True
            timer.start()
            print(*map(json.dumps, messages), sep="\n", file=codex.stdin, flush=True)
            answer = next(each for each in map(json.loads, codex.stdout or ()) if each.get("id") == 2)
            return list(answer["result"]["data"][0]["hooks"])
        return []


HOSTS: dict[HostName, type[Host]] = {host.name: host for host in (ClaudeCode, Codex)}
_HOMES = ("DSH_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR")


def installed() -> list[Host]:
    """The hosts that have memory. One whose files cannot be read does not count."""
    found = []
    for host in (kind() for kind in HOSTS.values()):
        with contextlib.suppress(SetupError, OSError):
            found += [host] if host.server() else []
    return found


def _is_ours(entry: Json) -> bool:
    return any(hook.get("server") == NAME for hook in entry.get("hooks", ()))


def _snake_case(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()


@contextlib.contextmanager
def _editing(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError) as error:
        where = (
            f" at line {line}" if (line := getattr(error, "lineno", 0) or getattr(error, "line", 0)) else ""
        )
        raise SetupError(f"{path} is not valid{where}, so nothing was changed", "correct that file") from None


def _json(path: Path) -> Json:
    with _editing(path):
        return {**json.loads((edits.contents(path) or b"").strip() or b"{}")}


def _saved(path: Path, value: Json) -> bytes | None:
    """The file's own bytes if nothing in it has changed, and no file if only ours was in it."""
    if value == _json(path):
        return edits.contents(path)
    return edits.json_bytes(path, value) if value or path.is_symlink() else None


def _set_item(
    document: Json, section: str, key: str, item: Any, is_ours: Callable[[Any], bool]
) -> int | None:
    """Put our item in a list, or with None take it out. Returns the place that it had.

    It keeps its place, or goes last, since Codex ties its approval of a hook to the hook's place.
    """
    items = document.get(section, {}).get(key, [])
    place = next((place for place, each in enumerate(items) if is_ours(each)), None)
    if item or place is not None:
        at = len(items) if place is None else place
        document.setdefault(section, {})[key] = items[:at] + [item] * bool(item) + items[at + 1 :]
        for parent, name in ((document[section], key), (document, section)):
            if not parent[name]:
                del parent[name]
    return place

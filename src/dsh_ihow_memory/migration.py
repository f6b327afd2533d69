"""Find DSH rows that already run iHow Memory, disable them, and point the plugin at the same notes."""

import os
import re
from itertools import pairwise
from typing import Any

from dsh_ihow_memory import contract
from dsh_ihow_memory.launcher import NAME, SetupError
from dsh_ihow_memory.patches import Patch, Row, compose
from dsh_ihow_memory.shim import ROW_ID

MCP_CLIENT = "@deepseek-ai/dsh-mcp-client"
# Matches iHow Memory's package name or server script. It must not match a folder such as /src/ihow-memory,
# which may be an argument to an unrelated server.
PROGRAM = re.compile(r"(dsh[-_])?ihow[-_]memory(@\S+)?|.*ihow[-_]memory.*[/\\](launcher\.py|\w+\.m?js)")


def _is_rival(row: Row) -> bool:
    if row.fields.get("id") == ROW_ID or row.fields.get("name") == NAME:
        return True
    if row.fields.get("name") != MCP_CLIENT or not isinstance(row.fields.get("config"), dict):
        return False
    words = [os.path.basename(str(row.config.get("command"))), *map(str, _arguments(row))]
    return "ihow" in str(row.config.get("serverName")).lower() or any(map(PROGRAM.fullmatch, words))


def _arguments(row: Row) -> list[Any]:
    args = row.config.get("args")
    return args if isinstance(args, list) else []


def rivals(inserted: list[Row]) -> list[Row]:
    """The rows that would run iHow Memory beside the plugin, or that take its id."""
    return [row for row in inserted if _is_rival(row) and (row.enabled or row.fields.get("id") == ROW_ID)]


def _settings(row: Row) -> dict[str, Any]:
    """The plugin's settings that select the same store as this row. `!!js` values carry over as they are."""
    if row.fields.get("name") != MCP_CLIENT:
        return {name: row.config[name] for name in contract.SETTINGS if name in row.config}
    env = row.config.get("env") or {}
    if not isinstance(env, dict) or not isinstance(row.config.get("args") or [], list):
        raise SetupError(
            f"row {row.fields['id']} computes its env or args, so its store is unknown",
            f"write them out in {row.sources[-1][0].path}, or disable the row",
        )
    table = contract.SETTINGS.items()
    settings = {name: env[v] for name, each in table for v in reversed(each.variables) if env.get(v)}
    args: list[Any] = []
    for arg in _arguments(row):
        args += arg.split("=", 1) if isinstance(arg, str) and arg.startswith("--") else [arg]
    flags = {name: value for flag, value in pairwise(args) for name, each in table if flag == each.flag}
    if "home" in flags:  # --root beats MEMORY_ROOT
        settings.pop("memoryRoot", None)
    settings |= flags
    if isinstance(cwd := row.config.get("cwd"), str):
        for name, value in settings.items():
            if name != "space" and isinstance(value, str) and not value.startswith("~"):
                settings[name] = os.path.join(cwd, value)
        if not settings.keys() & {"memoryRoot", "space"}:  # without these, cwd decided which notes it used
            settings.setdefault("workspace", cwd)
    return settings


def _replaced_note(row_id: str) -> str:
    return f"Row {row_id} was replaced by {NAME}."


def _disable(row: Row, home: Patch) -> str:
    row_id, last = row.fields["id"], row.sources[-1][0]
    last.append({"id": row_id, "disabled": True}, _replaced_note(row_id))
    message = f"Disabled row {row_id} in {last.path}."
    carried = {variable for each in contract.SETTINGS.values() for variable in each.variables}
    if switches := [n for n in row.config.get("env") or {} if n.startswith("IHOW_") and n not in carried]:
        message += f" Set {', '.join(switches)} in DSH's own environment from now on."
    if last is home:
        message += " That file serves every profile: install the plugin in each one that needs memory."
    return message


def _free_the_id(rows: list[Row], patches: list[Patch]) -> list[str]:
    clashing, new_id = [row for row in rows if row.fields["id"] == ROW_ID], f"{ROW_ID}-old"
    for patch in patches:
        entries = [entry for row in clashing for owner, entry in row.sources if owner is patch]
        patch.rename(entries, ROW_ID, new_id)
    for row in clashing:
        row.fields["id"] = new_id
    return [f"Renamed row {ROW_ID} to {new_id}: the plugin needs that id."] if clashing else []


def take_over(patches: list[Patch], first_install: bool) -> list[str]:
    """Edit the patches so that only the plugin's row runs, on the same store; return what was done."""
    profile, home = patches
    ours, inserted = compose(patches)
    found = rivals(inserted)
    for row in found:
        if "id" not in row.fields:
            raise SetupError(f"an iHow row in {row.sources[0][0].path} has no id", "give it one")
    messages = _free_the_id(found, patches)
    if not ours.enabled:  # the user turned the plugin off, so leave their other memory rows running
        return [*messages, f"Row {ROW_ID} is disabled in cordis.patch.yml; the plugin is off while it is."]
    replaced = [row for row in found if row.enabled]
    # An install in another profile may have disabled a row in the home's file. That row served this
    # profile too, so its settings carry over here as well.
    if first_install:
        disabled = [row for row in inserted if not row.enabled]
        replaced += [row for row in disabled if _replaced_note(row.fields.get("id", "")) in home.text]

    config = dict(ours.config)
    for row in replaced:
        settings = _settings(row)
        if row.enabled:
            messages.append(_disable(row, home))
        for name, value in settings.items():
            if str(config.setdefault(name, value)) == str(value):
                messages.append(f"Carried over {name}: {value}")
            else:
                messages.append(f"Kept {name}: {config[name]}, though row {row.fields['id']} used {value}")
    if config != ours.config:
        # DSH uses only the last `config` given for a row, so append to the file that holds that one.
        configured = [profile, *(patch for patch, entry in ours.sources if "config" in entry)]
        configured[-1].append({"id": ROW_ID, "config": config}, "The store that the replaced row used.")
    return messages

"""What the vendored Core offers, from the contract that it printed when it was vendored."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from dsh_ihow_memory.launcher import CONTRACT


class Setting(NamedTuple):
    flag: str
    variables: list[str]  # strongest first


_CONTRACT = json.loads(Path(CONTRACT).read_bytes())
CORE_VERSION: str = _CONTRACT["core"]
COMMANDS: dict[str, str] = _CONTRACT["commands"]  # each of the Core's commands, with its line of help
# The settings that say where memory is, by the row's field names.
SETTINGS = {each["field"]: Setting(each["flag"], each["variables"]) for each in _CONTRACT["settings"]}
SWITCHES: list[str] = _CONTRACT["switches"]  # the variables of the other settings
# For each host and event, the entry that calls the Core.
HOOKS: dict[str, dict[str, Any]] = _CONTRACT["hooks"]


def flags(**values: object) -> list[str]:
    """These settings as the Core's command-line flags. One without a value is left out."""
    return [part for field, value in values.items() if value for part in (SETTINGS[field].flag, str(value))]

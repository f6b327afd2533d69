"""What the vendored Core offers, from the contract that it printed when it was vendored."""

import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from dsh_ihow_memory.launcher import CONTRACT


class Setting(NamedTuple):
    flag: str
    variables: list[str]  # strongest first


@cache
def _contract() -> Any:
    return json.loads(Path(CONTRACT).read_bytes())


def core_version() -> str:
    return str(_contract()["core"])


def commands() -> dict[str, str]:
    """Each of the Core's commands, with its line of help."""
    return dict(_contract()["commands"])


def settings() -> dict[str, Setting]:
    """The settings that say where memory is, by the row's field names."""
    return {each["field"]: Setting(each["flag"], each["variables"]) for each in _contract()["settings"]}


def flags(**values: object) -> list[str]:
    """These settings as the Core's command-line flags. One without a value is left out."""
    return [part for field, value in values.items() if value for part in (settings()[field].flag, str(value))]

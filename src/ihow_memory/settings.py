"""Settings. A flag beats the host's row, which beats the environment, which beats the default."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, AliasChoices, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from .errors import Refusal

ROW_VARIABLE = "IHOW_MEMORY_ROW"


class Location(NamedTuple):
    """One setting that says where memory is: its flag, its variables (strongest first) and its help."""

    flag: str
    variables: tuple[str, ...]
    help: str


# By the row's field names. The command line, the contract and the plugin all read this table.
LOCATIONS = {
    "home": Location("--root", ("IHOW_MEMORY_HOME",), "The folder of spaces. Default: ~/.ihow-memory."),
    "space": Location("--space", ("IHOW_MEMORY_SPACE",), "A space by name, in place of this project's."),
    "memoryRoot": Location(
        "--memory-root", ("MEMORY_ROOT", "IHOW_MEMORY_ROOT"), "A memory folder shared with other programs."
    ),
    "stateRoot": Location("--state-root", ("IHOW_MEMORY_STATE_ROOT",), "The folder for the index and state."),
    "workspace": Location("--cwd", ("IHOW_MEMORY_CWD",), "The project's folder. Default: the current one."),
}


def _usable_folder(path: Path) -> Path:
    # Symlinks are not resolved, since a space is named after the path as it was given.
    folder = Path(os.path.abspath(os.path.expanduser(path)))
    nearest = next((part for part in (folder, *folder.parents) if os.path.lexists(part)), folder)
    if "\0" in str(folder) or not nearest.is_dir():
        raise ValueError(f"{folder} is unusable, since {nearest} is not a folder")
    return folder


def _location(field: str, default: Path | None = None) -> Any:
    return Field(default, validation_alias=AliasChoices(*LOCATIONS[field].variables))


Folder = Annotated[Path, AfterValidator(_usable_folder)]


class Settings(BaseSettings):
    """The locations, then the switches. A switch is set by the variable IHOW_<ITS NAME>."""

    model_config = SettingsConfigDict(
        env_prefix="IHOW_", env_ignore_empty=True, coerce_numbers_to_str=True, frozen=True
    )

    home: Folder = _location("home", Path("~/.ihow-memory"))
    space: str | None = _location("space")
    memory_root: Folder | None = _location("memoryRoot")
    state_root: Folder | None = _location("stateRoot")
    workspace: Folder | None = _location("workspace")
    memory_tz: ZoneInfo | None = None
    auto_promote: bool = True
    history: bool = True
    capture: bool = True
    capture_floor: bool = True
    recall_off: str = ""
    recall_auto_default: bool = True
    recall_include_auto: bool = False
    verify_half_life_days: float = Field(90, gt=0)


def load_settings(**flags: object) -> Settings:
    """Read the settings. `flags` go by the row's field names."""
    given: dict[str, Any] = {}
    for layer in (_row(), flags):
        values = {field: value for field, value in layer.items() if value not in (None, "")}
        if "home" in values:
            given["memoryRoot"] = None  # a chosen home beats a shared root from a weaker layer
        given |= values
    try:
        return Settings(**{LOCATIONS[field].variables[0]: value for field, value in given.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        variable = name if name.isupper() else f"IHOW_{name.upper()}"
        name = next((field for field in given if variable in LOCATIONS[field].variables), variable)
        raise Refusal("invalid_setting", f"{name}: {fault['msg'].removeprefix('Value error, ')}.") from None


def _row() -> dict[str, object]:
    try:
        row = dict(json.loads(os.environ.get(ROW_VARIABLE) or "{}") or {})
    except ValueError, TypeError:
        raise Refusal("invalid_setting", "the row's config must map field names to values.") from None
    if unknown := sorted(row.keys() - LOCATIONS.keys()):
        known = ", ".join(LOCATIONS)
        raise Refusal("invalid_setting", f"the row has no field {unknown[0]!r}. Its fields are {known}.")
    return row

"""Settings: a flag, then the host's row, then the environment, then the default."""

import json
import os
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, AliasChoices, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from .errors import Refusal

ROW_VARIABLE = "IHOW_MEMORY_ROW"
_ROW_FIELDS = {
    "home": "memory_home",
    "memoryRoot": "MEMORY_ROOT",
    "stateRoot": "memory_state_root",
    "workspace": "memory_cwd",
    "space": "memory_space",
}


def _folder(path: Path) -> Path:
    # Not resolved: a space is named after the path as it was given.
    folder = Path(os.path.abspath(os.path.expanduser(path)))
    nearest = next((part for part in (folder, *folder.parents) if os.path.lexists(part)), folder)
    if "\0" in str(folder) or not nearest.is_dir():
        raise ValueError(f"{folder} is unusable, since {nearest} is not a folder")
    return folder


Folder = Annotated[Path, AfterValidator(_folder)]


class Settings(BaseSettings):
    """Each field is also the variable IHOW_<FIELD>."""

    model_config = SettingsConfigDict(
        env_prefix="IHOW_", env_ignore_empty=True, coerce_numbers_to_str=True, frozen=True
    )

    memory_home: Folder = Path("~/.ihow-memory")
    memory_root: Folder | None = Field(None, validation_alias=AliasChoices("MEMORY_ROOT", "IHOW_MEMORY_ROOT"))
    memory_state_root: Folder | None = None
    memory_cwd: Folder | None = None
    memory_space: str | None = None
    memory_tz: ZoneInfo | None = None
    auto_promote: bool = True
    capture_floor: bool = True
    recall_off: str = ""
    recall_auto_default: bool = True
    recall_include_auto: bool = False
    verify_half_life_days: float = Field(90, gt=0)


def load_settings(**flags: object) -> Settings:
    """Flags go by the row's field names."""
    given: dict[str, Any] = {}
    for layer in (_row(), flags):
        values = {_ROW_FIELDS[name]: value for name, value in layer.items() if value not in (None, "")}
        if "memory_home" in values:
            given["MEMORY_ROOT"] = None  # a chosen home beats a shared root from a weaker layer
        given |= values
    try:
        return Settings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        field = str(fault["loc"][0])
        variable = field if field.isupper() else f"IHOW_{field.upper()}"
        name = next((row for row, ours in _ROW_FIELDS.items() if ours == field and field in given), variable)
        raise Refusal("invalid_setting", f"{name}: {fault['msg'].removeprefix('Value error, ')}.") from None


def _row() -> dict[str, object]:
    try:
        row = dict(json.loads(os.environ.get(ROW_VARIABLE) or "{}") or {})
    except (ValueError, TypeError):
        raise Refusal("invalid_setting", "the row's config must map field names to values.") from None
    if unknown := sorted(row.keys() - _ROW_FIELDS.keys()):
        known = ", ".join(_ROW_FIELDS)
        raise Refusal("invalid_setting", f"the row has no field {unknown[0]!r}. Its fields are {known}.")
    return row

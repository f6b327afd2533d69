"""Calling an API function with JSON arguments, as tools and host calls do."""

import errno
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.alias_generators import to_camel

from ..api.memory import Memory, Result
from ..errors import Refusal
from ..governance.secrets import redact
from ..text import clip

_CONFIG = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True)
_CODES = {
    "mode": "memory_read_invalid_mode",
    "maxChars": "memory_read_invalid_max_chars",
    "eventHint": "context_probe_event_hint_required",
    "candidate": "candidate_ref_required",
}


@dataclass
class Call:
    """The function's own signature is the schema, with its arguments in camelCase."""

    function: Callable[..., Result]
    description: str
    required: tuple[str, ...] = ()  # beyond those with no default, whose absence has a code of its own

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            given.name: (given.annotation, ... if given.default is given.empty else given.default)
            for given in list(inspect.signature(self.function).parameters.values())[1:]
        }
        return create_model("Arguments", __config__=_CONFIG, **fields)

    def schema(self) -> dict[str, Any]:
        full = self._model.model_json_schema()
        schema = _lean(full, full.get("$defs", {}))
        required = [*full.get("required", ()), *self.required]
        return {"type": "object", "properties": schema["properties"]} | (
            {"required": required} if required else {}
        )

    def __call__(self, memory: Memory, arguments: dict[str, Any]) -> Result:
        try:  # models send null for an argument that they mean to leave out
            given = self._model.model_validate({name: v for name, v in arguments.items() if v is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            name, known = str(fault["loc"][0]), ", ".join(self.schema()["properties"])
            advice = f"{clip(name, 60)}: {fault['msg']}. The arguments are {known}."
            raise Refusal(_CODES.get(name, "invalid_argument"), advice) from None
        return self.function(memory, **dict(given))


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """A schema without what the model need not pay for."""
    schema = schema.get("anyOf", [schema])[0]
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    lean = {key: schema[key] for key in ("type", "enum", "required") if key in schema}
    if "properties" in schema:
        lean["properties"] = {name: _lean(part, definitions) for name, part in schema["properties"].items()}
    return lean | ({"items": _lean(schema["items"], definitions)} if "items" in schema else {})


def explain(error: Exception) -> str:
    """A failure as its code, then what to do next."""
    if isinstance(error, Refusal):
        return redact(str(error))
    if isinstance(error, UnicodeError):
        return "invalid_argument: it holds bytes that are not text. Give it as UTF-8."
    if isinstance(error, OSError):
        code = "disk_full" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "storage_error"
        where = f" at {error.filename}" if error.filename else ""
        return redact(
            f"{code}: {error.strerror or error}{where}. Mend that and try again; reading still works."
        )
    return f"internal_error: {type(error).__name__}. Nothing acknowledged is lost. Run the doctor command."

"""Calling an API function with JSON arguments, as tools and host calls do."""

import errno
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.alias_generators import to_camel

from ..api.memory import Memory
from ..errors import Refusal
from ..policy.secrets import redact
from ..text import clip, present
from .wire import Json

_CONFIG = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True)
_CODES = {
    "mode": "memory_read_invalid_mode",
    "maxChars": "memory_read_invalid_max_chars",
    "eventHint": "context_probe_event_hint_required",
    "candidate": "candidate_ref_required",
}


@dataclass
class Call:
    """A use case that takes JSON. Its signature is the schema, with the arguments' names in camelCase."""

    function: Callable[..., Any]
    shape: Callable[[Any], Json]  # turns its result into JSON
    description: str = ""
    # Arguments that the schema lists as required although the function has a default for them. The function
    # then refuses a missing one itself, with iHow Memory's error code.
    required: tuple[str, ...] = ()
    most: int = 0  # if set, `limit` is brought within 1 and this
    effect: Literal["none", "once", "each time"] = "each time"  # on memory, when it is called again and again

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            given.name: (given.annotation, ... if given.default is given.empty else given.default)
            for given in list(inspect.signature(self.function).parameters.values())[1:]
        }
        return create_model("Arguments", __config__=_CONFIG, **fields)

    def schema(self) -> Json:
        full = self._model.model_json_schema()
        schema = _lean(full, full.get("$defs", {}))
        required = [*full.get("required", ()), *self.required]
        return {"type": "object", "properties": schema["properties"], **present(required=required or None)}

    def __call__(self, memory: Memory, arguments: Json) -> Json:
        # Models send null for an argument that they mean to leave out, and sometimes JSON inside a string.
        given = {name: self._unwrapped(name, value) for name, value in arguments.items() if value is not None}
        try:
            valid = dict(self._model.model_validate(given))
        except ValidationError as error:
            fault = error.errors()[0]
            name, known = str(fault["loc"][0]), ", ".join(self.schema()["properties"])
            advice = f"{clip(name, 60)}: {fault['msg']}. The arguments are {known}."
            raise Refusal(_CODES.get(name, "invalid_argument"), advice) from None
        if self.most:
            valid["limit"] = min(max(valid["limit"], 1), self.most)
        return self.shape(self.function(memory, **valid))

    def _unwrapped(self, name: str, value: object) -> object:
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            kind = {"object": dict, "array": list}.get(self.schema()["properties"].get(name, {}).get("type"))
            with suppress(ValueError, RecursionError):
                if kind and isinstance(inner := json.loads(value), kind):
                    return inner
        return value


def definitions(calls: dict[str, Call]) -> list[Json]:
    return [{"name": n, "description": c.description, "inputSchema": c.schema()} for n, c in calls.items()]


def tool_definitions(tools: dict[str, Call]) -> list[Json]:
    """With MCP's annotations. No tool destroys anything, since a forgotten note's file stays."""
    listed = definitions(tools)
    for definition, tool in zip(listed, tools.values(), strict=True):
        hints = {"readOnlyHint": tool.effect == "none", "idempotentHint": tool.effect != "each time"}
        definition["annotations"] = hints | {"destructiveHint": False, "openWorldHint": False}
    return listed


def _lean(schema: Json, models: Json) -> Json:
    """A schema without titles, defaults and alternatives, which would only cost the model tokens."""
    schema = schema.get("anyOf", [schema])[0]
    schema = models[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    lean = {key: schema[key] for key in ("type", "enum", "required") if key in schema}
    if "properties" in schema:
        lean["properties"] = {name: _lean(part, models) for name, part in schema["properties"].items()}
    return lean | ({"items": _lean(schema["items"], models)} if "items" in schema else {})


def explain(error: Exception) -> str:
    """A failure as its code, then what to do next."""
    if isinstance(error, Refusal):
        return redact(str(error))
    if isinstance(error, UnicodeError):
        return "invalid_argument: it holds bytes that are not text. Give it as UTF-8."
    if isinstance(error, OSError):
        code = "disk_full" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "storage_error"
        where = f" at {error.filename}" if error.filename else ""
        advice = "Mend that and try again; reading still works."
        return redact(f"{code}: {error.strerror or error}{where}. {advice}")
    return f"internal_error: {type(error).__name__}. Nothing acknowledged is lost. Run the doctor command."

"""How the MCP contract changed. `python -m release.contract` compares the snapshot with the released one."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from release import ROOT

Json = dict[str, Any]
SNAPSHOT = Path("src", "dsh_ihow_memory", "bundle", "contract.json")
RELEASED = Path("release", "released", "contract.json")
_NOUNS = {"tools": "tool", "hostCalls": "host call", "commands": "command"}
_UNDERSTOOD = {"type", "enum", "required", "properties", "items"}


class Change(NamedTuple):
    is_breaking: bool  # a call that used to work may now be refused
    name: str
    what: str

    def __str__(self) -> str:
        return f"{'breaking' if self.is_breaking else 'compatible':<10}  {self.name}: {self.what}"


def read(path: Path) -> Json:
    return dict(json.loads(path.read_bytes()))


def describe(changes: list[Change]) -> str:
    return "\n".join(map(str, changes)) or "no change"


def since_release(checkout: Path) -> list[Change] | None:
    """None before the first release."""
    released = checkout / RELEASED
    return diff(read(released), read(checkout / SNAPSHOT)) if released.exists() else None


def diff(old: Json, new: Json) -> list[Change]:
    """Breaking changes first."""
    changes = []
    for section, noun in _NOUNS.items():
        before, after = _by_name(old.get(section, [])), _by_name(new.get(section, []))
        changes += [Change(True, name, f"{noun} removed") for name in before.keys() - after.keys()]
        changes += [Change(False, name, f"{noun} added") for name in after.keys() - before.keys()]
        for name in before.keys() & after.keys():
            was, now = before[name], after[name]
            if was["description"] != now["description"]:
                changes.append(Change(False, name, f"now described as {now['description']!r}"))
            found = _schema_changes(was["inputSchema"], now["inputSchema"], "")
            changes += [Change(is_breaking, name, what) for is_breaking, what in found]
    return sorted(changes, key=lambda change: (not change.is_breaking, change.name, change.what))


def _by_name(section: list[Json] | dict[str, str]) -> dict[str, Json]:
    if isinstance(section, dict):
        return {name: {"description": text, "inputSchema": {}} for name, text in section.items()}
    return {call["name"]: call for call in section}


def _schema_changes(old: Json, new: Json, path: str) -> Iterator[tuple[bool, str]]:
    subject = f"argument {path}" if path else "its input"
    types = old.get("type"), new.get("type")
    if types[0] != types[1]:
        is_wider = types[1] is None or types == ("integer", "number")
        yield not is_wider, f"{subject} changed from {types[0] or 'any type'} to {types[1] or 'any type'}"
        if not is_wider:
            return
    if ("enum" in old) != ("enum" in new):
        yield "enum" in new, f"{subject} now takes {new.get('enum', 'any value')}"
    elif "enum" in old:
        yield from ((True, f"{subject} no longer takes {v!r}") for v in old["enum"] if v not in new["enum"])
        yield from ((False, f"{subject} also takes {v!r}") for v in new["enum"] if v not in old["enum"])
    for keyword in (old.keys() | new.keys()) - _UNDERSTOOD:
        if old.get(keyword) != new.get(keyword):  # a new limit is breaking until shown otherwise
            is_harmless = keyword in ("description", "title") or keyword not in new
            yield not is_harmless, f"{keyword} of {subject} is now {new.get(keyword, 'unset')!r}"
    if "items" in old or "items" in new:
        yield from _schema_changes(old.get("items", {}), new.get("items", {}), f"{path}[]")
    before, after = old.get("properties", {}), new.get("properties", {})
    for name in before.keys() | after.keys():
        inner = f"{path}.{name}" if path else name
        was_required, is_required = name in old.get("required", ()), name in new.get("required", ())
        if name not in after:
            yield True, f"argument {inner} removed"
        elif name not in before:
            yield is_required, f"{'required' if is_required else 'optional'} argument {inner} added"
        else:
            if was_required != is_required:
                yield is_required, f"argument {inner} is now {'required' if is_required else 'optional'}"
            yield from _schema_changes(before[name], after[name], inner)


if __name__ == "__main__":
    changed = since_release(ROOT)
    print("Nothing has been released yet." if changed is None else describe(changed))

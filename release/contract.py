"""What changed in the contract, and whether it breaks callers.

`python -m release.contract` compares the two snapshots with those of the last release.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from release import ROOT
from release.commands import Json

SNAPSHOT = Path("src", "dsh_ihow_memory", "bundle", "contract.json")  # what the Core's `contract` prints
SHAPES = Path("release", "shapes.json")  # apart, since every command reads SNAPSHOT as it starts
RELEASED = Path("release", "released", "contract.json")  # both in one
_NOUNS = {"tools": "tool", "hostCalls": "host call", "commands": "command", "commandOptions": "command"}
_UNDERSTOOD = {"type", "enum", "required", "properties", "items"}


class Change(NamedTuple):
    is_breaking: bool  # a call that used to work may now be refused, or its result misread
    name: str
    what: str

    def __str__(self) -> str:
        return f"{'breaking' if self.is_breaking else 'compatible':<10}  {self.name}: {self.what}"


def read(path: Path) -> Json:
    return dict(json.loads(path.read_bytes()))


def describe(changes: list[Change]) -> str:
    return "\n".join(map(str, changes)) or "no change"


def current(checkout: Path) -> Json:
    return read(checkout / SNAPSHOT) | read(checkout / SHAPES)


def since_release(checkout: Path) -> list[Change] | None:
    """None before the first release."""
    released = checkout / RELEASED
    return diff(read(released), current(checkout)) if released.exists() else None


def diff(old: Json, new: Json) -> list[Change]:
    """Breaking changes first."""
    changes = [*_result_changes(old, new), *_text_changes(old, new), *_setting_changes(old, new)]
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
    return sorted(set(changes), key=lambda change: (not change.is_breaking, change.name, change.what))


def _by_name(section: list[Json] | Json) -> dict[str, Json]:
    """Each entry in a tool's form. A command has a description in one section, and a schema in another."""
    if isinstance(section, list):
        return {call["name"]: call for call in section}
    return {
        name: {"description": "", "inputSchema": entry}
        if isinstance(entry, dict)
        else {"description": entry, "inputSchema": {}}
        for name, entry in section.items()
    }


def _result_changes(old: Json, new: Json) -> Iterator[Change]:
    before, after = old.get("results", {}), new.get("results", {})
    for name in before.keys() & after.keys():
        for outcome in before[name].keys() | after[name].keys():
            was, now = before[name].get(outcome), after[name].get(outcome)
            if was is None or now is None:
                yield Change(now is None, name, f"result {outcome!r} {'removed' if now is None else 'added'}")
                continue
            for path in was.keys() | now.keys():
                subject = f"in result {outcome!r}, {path}"
                if path not in was or path not in now:
                    yield Change(path in was, name, f"{subject} {'removed' if path in was else 'added'}")
                elif was[path] != now[path]:
                    is_narrower = set(now[path].split(" | ")) < set(was[path].split(" | "))
                    yield Change(not is_narrower, name, f"{subject} changed from {was[path]} to {now[path]}")


def _text_changes(old: Json, new: Json) -> Iterator[Change]:
    before, after = (
        {(name, path) for name, paths in each.get("leftOutOfText", {}).items() for path in paths}
        for each in (old, new)
    )
    yield from (Change(True, name, f"DSH's text leaves out {path}") for name, path in after - before)
    yield from (Change(False, name, f"DSH's text no longer omits {path}") for name, path in before - after)


def _setting_changes(old: Json, new: Json) -> Iterator[Change]:
    def names(described: Json) -> set[tuple[str, str]]:
        """Each name with its role, so that a flag or variable that moves to another field is a change."""
        found = set()
        for setting in described.get("settings", []):
            owner = f" of {setting['field']}" if setting["field"] else ""
            found |= {(setting["field"], "field"), (setting["flag"], f"flag{owner}")}
            found |= {(variable, f"variable{owner}") for variable in setting["variables"]}
        return {(name, role) for name, role in found if name}

    yield from (Change(True, name, f"{role} removed") for name, role in names(old) - names(new))
    yield from (Change(False, name, f"{role} added") for name, role in names(new) - names(old))


def _is_harmless(keyword: str, old: Json, new: Json) -> bool:
    """Whether a change to this keyword spares every caller. A new limit is taken to be breaking."""
    if keyword in ("minimum", "maximum") and keyword in old and keyword in new:
        return bool((new[keyword] > old[keyword]) == (keyword == "maximum"))
    if keyword == "variable":
        return keyword not in old
    return keyword in ("description", "title") or (keyword not in new and keyword != "default")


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
        if old.get(keyword) != new.get(keyword):
            what = f"{keyword} of {subject} is now {new.get(keyword, 'unset')!r}"
            yield not _is_harmless(keyword, old, new), what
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

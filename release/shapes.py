"""Record release/shapes.json: the shape of every result, and the options of every command.

`python -m release.shapes write` records it from the vendored Core, and `check` compares it with that Core.
`source` compares it with src/ihow_memory instead, and changes nothing.
"""

import json
import os
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from release import contract, outcomes, pin
from release.client import Client, Connection
from release.commands import Failure, Json, expect
from release.scratch import scratch_env

# Callers branch on these fields, so the value is recorded and not only its type. So is every boolean.
_CODES = {"status", "tier", "standing", "category", "verdict", "state", "action", "event", "error", "exit"}
_TYPES = {str: "string", int: "number", float: "number", list: "list", dict: "object", type(None): "null"}


def shape(result: object) -> dict[str, str]:
    """Each field's path and its types: {"results": "list", "results[].line": "absent | number"}."""
    found = defaultdict[str, set[str]](set)

    def visit(path: str, values: list[object]) -> None:
        is_code = path.rpartition(".")[2] in _CODES
        for value in values:
            is_literal = isinstance(value, bool) or (is_code and isinstance(value, str | int))
            found[path].add(repr(value) if is_literal else _TYPES[type(value)])
        if items := [item for value in values if isinstance(value, list) for item in value]:
            visit(f"{path}[]", items)
        objects = [value for value in values if isinstance(value, dict)]
        for key in {key for each in objects for key in each}:
            inner = f"{path}.{key}" if path else key
            visit(inner, [each[key] for each in objects if key in each])
            if any(key not in each for each in objects):
                found[inner].add("absent")

    visit("", [result])
    return {path: " | ".join(sorted(types)) for path, types in found.items() if path}


def record(python: str, core: Path, plugin: Path) -> Json:
    """Call the `ihow_memory` that is in the folder `core`, and the `dsh_ihow_memory` in `plugin`."""
    with tempfile.TemporaryDirectory(prefix="shapes-") as scratch:
        home = Path(scratch).resolve()
        env = scratch_env(home) | {"PYTHONPATH": f"{core}{os.pathsep}{plugin}"}
        probe = [python, "-P", str(Path(__file__).with_name("cli_probe.py"))]
        with (
            Client([python, "-m", "ihow_memory", "serve", "--host"], home, env, home / "core.log") as server,
            Connection(probe, home, env, home / "commands.log") as commands,
        ):
            seen = outcomes.play(server.handshake(), commands, home)
            tools = [tool["name"] for tool in server.request("tools/list")["tools"]]
            options = commands.request("options")
            offered = json.loads(commands.request("run", {"argv": ["contract"], "cwd": scratch})["output"])
    with_json = [name for name in offered["commands"] if "--json" in options[name]["properties"]]
    missing = sorted({*tools, *with_json} - seen.results.keys())
    expect(not missing, "release/outcomes.py calls every tool, and every command with --json", missing)
    left_out = {
        name: sorted({path for whole, text in pairs for path in shape(whole).keys() - shape(text).keys()})
        for name, pairs in seen.texts.items()
    }
    return {
        "results": {
            name: {outcome: shape(result) for outcome, result in results.items()}
            for name, results in seen.results.items()
        },
        "leftOutOfText": {name: paths for name, paths in left_out.items() if paths},
        "commandOptions": options,
    }


def _record_vendored(root: Path) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        pin.unpack(root, Path(folder, "core"))
        return record(sys.executable, Path(folder, "core"), root / "src")


def write(root: Path) -> str:
    text = json.dumps(_record_vendored(root), indent=2, sort_keys=True, ensure_ascii=False)
    option = re.compile(r'"[-#][\w-]+": \{[^{}]*\}')  # one line for each keeps the file readable
    text = option.sub(lambda match: " ".join(match[0].split()), text)
    (root / contract.SHAPES).write_bytes(f"{text}\n".encode())
    return f"Wrote {contract.SHAPES}."


def compare(root: Path, recorded: Json) -> str:
    if (snapshot := contract.read(root / contract.SHAPES)) != recorded:
        changes = contract.describe(contract.diff(snapshot, recorded))
        raise Failure(
            f"results or options differ from {contract.SHAPES}. If that is meant, run `nox -s vendor`\n"
            f"{changes}"
        )
    count = sum(map(len, recorded["results"].values()))
    return f"{count} results and the options of {len(recorded['commandOptions']) - 1} commands are unchanged"


if __name__ == "__main__":
    here = Path.cwd()
    try:
        match sys.argv[1:]:
            case ["write"]:
                print(write(here))
            case ["check"]:
                print(compare(here, _record_vendored(here)))
            case ["source"]:
                print(compare(here, record(sys.executable, here / "src", here / "src")))
            case _:
                sys.exit("usage: python -m release.shapes write|check|source")
    except (Failure, pin.PinError) as error:
        sys.exit(f"error: {error}")

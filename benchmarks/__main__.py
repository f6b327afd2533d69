"""Measure the installed product, and print Markdown tables."""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from release.commands import Failure
from release.scratch import scratch_env

from .client import Server
from .history import history
from .hooks import hooks
from .peers import peers
from .process import process
from .product import Bench, install
from .quality import quality
from .replay import replay
from .report import machine
from .scenarios import FOLDER
from .semantic import semantic
from .sets import Sets
from .sharing import sharing
from .speed import speed

SECTIONS = {
    section.__name__: section
    for section in (replay, quality, speed, hooks, history, sharing, process, peers, semantic)
}


def _options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    def sizes(text: str) -> list[int]:
        return sorted({int(size) for size in text.split(",")})

    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("sets", type=path, nargs="?", metavar="SETS_FOLDER", help="labelled sets; without, only replay runs")
    add("--scenarios", type=path, default=FOLDER, metavar="DIR", help="for replay, in place of our own")
    add("--only", metavar="SECTION,...", help=f"any of {', '.join(SECTIONS)}")
    add("--sizes", type=sizes, default="100,10000,100000", help="notes in a store (%(default)s)")
    add("--turns", type=sizes, default="0,10000,100000", help="turns in a history (%(default)s)")
    add("--forgotten", type=int, default=2000, help="forgotten notes beside a history (%(default)s)")
    add("--command", type=path, metavar="PATH", help="a dsh-ihow-memory in a venv; else the wheel is built")
    add("--model", metavar="NAME_OR_FOLDER", help="also measure the semantic extra, with this model")
    add("--work", type=path, metavar="DIR", help="keeps stores and the peers' installs between runs")
    add("--json", type=path, metavar="FILE", help="also write the figures here, unrounded")
    add("--samples", type=int, default=200, help="timed searches; scales other counts (%(default)s)")
    add("--events", type=int, default=100_000, help="events in the long log (%(default)s)")
    add("--files", type=int, default=50_000, help="files in the large repository (%(default)s)")
    add("--peer-python", default="3.12", help="for basic-memory: a path, or a version for uv (%(default)s)")
    add("--peer-seconds", type=float, default=60, help="for basic-memory to index a store (%(default)s)")
    options = parser.parse_args()
    default = [name for name in SECTIONS if name != "semantic" or options.model]
    options.only = options.only.split(",") if options.only else default if options.sets else ["replay"]
    if unknown := [name for name in options.only if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; the sections are {', '.join(SECTIONS)}")
    if options.only != ["replay"] and not options.sets:
        parser.error("every section but replay needs SETS_FOLDER")
    if "semantic" in options.only and not options.model:
        parser.error("the semantic section needs --model")
    return options


def main() -> None:
    options, tables = _options(), []
    sets = Sets(options.sets)
    with tempfile.TemporaryDirectory(prefix="ihow-bench-") as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        command = options.command or install(work / "install")
        python = command.resolve().with_name("python")
        print(f"Measured on {(description := machine(python))}\n", flush=True)
        with Server([python, "-I", Path(__file__).with_name("floor.py")], work, scratch_env(work)) as floor:
            bench = Bench(sets, work, command, floor, options)
            for name in options.only:
                start = time.monotonic()
                for table in SECTIONS[name](bench):
                    print(table.markdown(), flush=True)
                    tables.append(asdict(table))
                    if options.json:
                        figures = {"machine": description, "tables": tables}
                        options.json.write_text(json.dumps(figures, indent=1, ensure_ascii=False), "utf-8")
                print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


try:
    main()
except Failure as error:
    sys.exit(f"error: {error}")

"""Whole processes: the `search` command, and DSH up to its first model request."""

import json
import re
import time
from collections.abc import Iterator
from functools import partial
from statistics import median
from subprocess import STDOUT

from dsh_ihow_memory.rehearsal.model import MockModel
from release.commands import expect, run
from release.dsh_process import Dsh
from release.dsh_versions import NEWEST
from release.installs import Installed
from release.scratch import scratch_env

from .client import Session
from .product import Bench, Home, emptied
from .report import Table, elapsed_ms

_ANSWER = "48213"
_NOTE = f"The zephyr billing gateway listens on port {_ANSWER} in staging."
_PROMPT = "Which port does the zephyr billing gateway listen on in staging?"
_IMPORTING = """
import gc, os
gc.disable()
for name in sys.argv[1:]:
    try:
        __import__(name)
    except ImportError:
        pass
os._exit(0)
"""
Pairs = list[tuple[float, float]]  # ours and the baseline, in ms


def process(bench: Bench) -> Iterator[Table]:
    dsh = NEWEST.executable()
    method = (
        "Medians of alternating runs, on an indexed store. The baseline of `search` is a process that only"
        " imports the modules that the command loads. The baseline of the headless run is DSH without the"
        " plugin; both are timed from the start to the first request to a scripted model."
    )
    table = Table("Processes", method)
    search, request = "`search` as a process", "first model request"
    for size in bench.sizes:
        home, column = bench.store(size), f"{size:,} notes"
        with home.serve() as server:
            session = Session(server, home.project)
            session.write(_NOTE)
            session.await_index(size + 1)
        _put(table, search, column, _search(bench, home))
        pairs, present = _headless(bench, home, dsh)
        _put(table, request, column, pairs)
        table.put("runs with the recalled note in it", column, f"{present} of {len(pairs)}", count=present)
    table.put_targets(
        {search: "200 ms at 100 notes", request: "1.12×", "runs with the recalled note in it": "all"}
    )
    yield table


def _put(table: Table, row: str, column: str, pairs: Pairs) -> None:
    table.put_ratio(row, column, *map(median, zip(*pairs, strict=True)))


def _search(bench: Bench, home: Home) -> Pairs:
    start = partial(run, cwd=home.project, env=scratch_env(home.root))
    found, installed = start(home.command, "search", _PROMPT), Installed(home.command.resolve().parent.parent)
    expect(_ANSWER in found, "`search` finds the note", found)
    # The launcher would not pass on -X importtime, so the Core is started here in the way that it starts it.
    folders = [str(installed.package / "_vendor"), str(installed.site)]
    path = f"import sys; sys.path += {json.dumps(folders)}\n"
    python = partial(start, installed.python, "-I", "-S")
    core = f"{path}from ihow_memory.__main__ import main; main()"
    listing = python("-X", "importtime", "-c", core, "search", _PROMPT, stderr=STDOUT)
    modules = re.findall(r"(?m)^import time: +\d+ \| +\d+ \| (\S+)$", listing)  # the outermost imports
    expect(not re.search(r"(?m)\| +mcp$", listing), "`search` does not import mcp", modules)
    importing = partial(python, "-c", path + _IMPORTING, *modules)
    return [
        (elapsed_ms(partial(start, home.command, "search", question)), elapsed_ms(importing))
        for _, question in zip(bench.rounds(0.045, seconds=6), bench.sets.questions(), strict=False)
    ]


def _headless(bench: Bench, home: Home, dsh: str) -> tuple[Pairs, int]:
    with MockModel() as model:
        bare = Dsh(emptied(bench.work / "dsh" / "bare"), model.url, dsh)
        env = {"IHOW_MEMORY_HOME": str(home.memory_home)}
        ours = Dsh(emptied(bench.work / "dsh" / "ours"), model.url, dsh, env)
        ours.output(home.command, "install", "--profile", "headless", "--dsh", dsh)

        def first_request(host: Dsh) -> tuple[float, bool]:
            model.requests.clear()
            started = time.time()
            run(*host.argv("headless", _PROMPT), cwd=home.project, env=host.env)
            return (model.turns[0].time - started) * 1000, _ANSWER in model.turns[0].text

        for host in (bare, ours):
            first_request(host)  # DSH sets its home up on the first run
        runs = [(first_request(ours), first_request(bare)) for _ in bench.rounds(0.025, seconds=15)]
    return [(mine[0], other[0]) for mine, other in runs], sum(mine[1] for mine, _ in runs)

"""Quality, speed and cost with the `[semantic]` extra turned on."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from release.commands import run, wait_for
from release.scratch import scratch_env

from . import quality
from .client import Session
from .product import Bench, Home, emptied, generate, install, repository
from .report import Stopwatch, Table, elapsed_ms
from .speed import put_peak_memory, time_queries

_TARGETS = {
    "locomo-session": "95",
    "locomo-facts": "84 / 75",
    "cmrc-zh": "96 / 90",
    quality.SAME: "95 / 60",
    quality.CROSS: "75 / 40",
}
_EMBEDDING_SECONDS = 1800


def semantic(bench: Bench) -> Iterator[Table]:
    command = bench.options.command or install(bench.work / "install-semantic", "semantic")
    model, size = bench.options.model, bench.main_size
    home = Home(emptied(bench.work / "semantic"), command)  # its own, so that only it has the model
    repository(home.project)
    generate(home, bench.stored_notes(size))
    empty_mb = _disk_mb(home.root)
    given = os.path.abspath(model) if os.path.isdir(model) else model
    hub = {name: value for name, value in os.environ.items() if not name.startswith(("IHOW_", "MEMORY_"))}
    enable = (command, "semantic", "enable", "--model", given)
    enable_ms = elapsed_ms(lambda: run(*enable, cwd=home.project, env=hub | scratch_env(home.root)))
    model_mb = _disk_mb(home.root) - empty_mb

    method = f"With `{Path(model).name}`. Calls are timed once `memory.status` reports `semanticReady`."
    table, column = Table("Semantic speed and cost", method), f"{size:,} notes"
    with home.serve() as server:
        session, watch = Session(server, home.project), Stopwatch(bench.floor)
        _await_vectors(session)
        time_queries(bench, watch, session)
        watch.report(table, column)
        put_peak_memory(bench, table, column, session)
    started = time.perf_counter()  # before the process, since the model may load while it starts
    with home.serve() as server:
        _await_vectors(Session(server, home.project))
        restart_seconds = time.perf_counter() - started
    table.put_amount("`semantic enable`: download and embed", column, enable_ms / 1000, "s")
    table.put_amount("restart, from launch until ready", column, restart_seconds, "s")
    table.put_amount("disk: environment", column, _disk_mb(command.resolve().parent.parent), "MB")
    if not bench.options.command:
        table.put_amount("disk: without the extra", column, _disk_mb(bench.command.parent.parent), "MB")
    table.put_amount("disk: added by `semantic enable`", column, model_mb, "MB")
    table.put_amount("disk: index and vectors", column, _disk_mb(home.root) - empty_mb - model_mb, "MB")
    table.put_targets({"search": "20×"})
    yield table
    yield from quality.measure(bench, home, "Semantic quality", _TARGETS, _await_vectors)


def _await_vectors(session: Session) -> None:
    def is_ready() -> object:
        return session.call("memory.status")["recallReadiness"]["semanticReady"]

    wait_for(is_ready, _EMBEDDING_SECONDS, "semantic search", pause=0.25)


def _disk_mb(folder: Path) -> float:
    return int(run("du", "-sk", folder).split()[0]) * 1024 / 1e6

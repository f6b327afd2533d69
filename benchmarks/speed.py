"""The calls on every turn's path, and the cost of starting, at each size of store."""

import hashlib
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from release.commands import expect
from release.scratch import scratch_env

from .client import Server, Session
from .product import TARGET_SIZE, Bench, Home
from .report import Stopwatch, Table, elapsed_ms, figure

_PROMPTS_IN_A_SESSION = 10
_PASTED_BYTES = 100_000
_JOURNAL_SIZES = (150, 450)
_TARGETS = {
    "durable write": "7×, and flat",
    "search": "4×; 40× at 100,000",
    "prompt recall": "5×; 40× at 100,000",
    "pasted 100 KB prompt": "50 ms",
    "first index": "2.2×",
    "first prompt during the first index": "never holds up a turn",
    "read on restart": "changed files only",
    "peak memory": "bare server + 30 MB",
    "launch to first recall": "1.05×",
    "`purge`": "0.1× at 100,000",
    "slowest call during a `purge`": "1,000 ms",
    f"journal write and search, {_JOURNAL_SIZES[1]} entries": "flat",
}


def speed(bench: Bench) -> Iterator[Table]:
    method = (
        "Medians over MCP, and as multiples of the floor: an empty tool call on a bare `mcp` server, made"
        " after each timed call. A note is three docs of locomo-turn or cmrc-zh joined, and the queries are"
        " those sets'. First index and restart run from the session's start until `memory.status` counts"
        " every note. Peak memory covers the first index and all the calls. Targets are for 10,000 notes."
        " The baseline of the first index is a bare read, hash and FTS5 insert of the same files; of the"
        " launch, a bare `mcp` server's start; and of `purge`, which is timed once, the first index."
    )
    table = Table("Speed", method)
    for size in bench.sizes:
        home, column = bench.store(size), f"{size:,} notes"
        starts = []
        for _ in range(2 if size <= TARGET_SIZE and bench.options.samples >= 100 else 0):
            home.drop_state()
            with home.serve() as server:
                starts.append(_start(bench, Session(server, home.project), size))
        home.drop_state()
        with home.serve() as server:
            starts.append(_start(bench, session := Session(server, home.project), size))
            _calls(bench, session).report(table, column)
            put_peak_memory(bench, table, column, session)
        prompt_ms, index_ms, read_mb = map(median, zip(*starts, strict=True))
        table.put_ratio("first index", column, index_ms, elapsed_ms(partial(_bare_index, home)))
        table.put_amount("first prompt during the first index", column, prompt_ms, "ms")
        table.put_amount("read for the first index", column, read_mb, "MB")
        _restart(bench, table, column, home, size)
        _launch(bench, table, column, home)
        _journal_and_purge(bench, table, column, home, index_ms)
    table.put_targets(_TARGETS)
    yield table


def put_peak_memory(bench: Bench, table: Table, column: str, session: Session) -> None:
    peak, bare = session.server.peak_mb, bench.floor.peak_mb
    table.put("peak memory", column, f"{figure(peak)} MB, bare {peak - bare:+.0f}", MB=peak, bare=bare)


def _start(bench: Bench, session: Session, size: int) -> tuple[float, float, float]:
    """The time to the first prompt's answer, the time to a whole index, and what was read."""
    before, question = session.server.read_mb, next(bench.sets.questions())
    prompt_ms = elapsed_ms(lambda: (session.call("host.session_start"), session.prompt(question)))
    index_ms = prompt_ms + elapsed_ms(partial(session.await_index, size))
    return prompt_ms, index_ms, session.server.read_mb - before


def _restart(bench: Bench, table: Table, column: str, home: Home, size: int) -> None:
    with home.serve() as server:
        prompt_ms, index_ms, read_mb = _start(bench, Session(server, home.project), size)
    table.put_amount("restart", column, index_ms, "ms")
    table.put_amount("first prompt after a restart", column, prompt_ms, "ms")
    table.put_amount("read on restart", column, read_mb, "MB")


def time_queries(bench: Bench, watch: Stopwatch, session: Session) -> None:
    """Search and recall. No query is asked twice, unless the sets run out."""
    questions, found, recalled = bench.sets.questions(), 0, 0
    for number in bench.rounds():
        found += bool(watch.time("search", session.search, next(questions)))
        if number % _PROMPTS_IN_A_SESSION == 0:
            session = session.another()
            watch.time("first prompt, with the brief", session.prompt, next(questions))
        recalled += bool(watch.time("prompt recall", session.prompt, next(questions)))
    expect(found and recalled, "some searches and some prompts find a note", f"{found} and {recalled}")


def _calls(bench: Bench, session: Session) -> Stopwatch:
    watch, fresh = Stopwatch(bench.floor), bench.sets.notes("fresh")
    time_queries(bench, watch, session)
    docs = "\n".join(bench.sets.docs("locomo-turn", "cmrc-zh")).encode()
    docs *= 2 + _PASTED_BYTES // len(docs)
    for number, question in zip(bench.rounds(0.05), bench.sets.questions(), strict=False):
        start = number * 77_777 % (len(docs) - _PASTED_BYTES)
        pasted = docs[start : start + _PASTED_BYTES].decode(errors="ignore")
        watch.time("pasted 100 KB prompt", session.prompt, f"{pasted}\n{question}")
    for _ in bench.rounds(0.25):
        saved = watch.time("durable write", session.write, next(fresh))
        expect(not saved.get("duplicate"), "a fresh note is not taken for a duplicate", saved)
    return watch


def _bare_index(home: Home) -> None:
    (file := home.root / "bare.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE VIRTUAL TABLE notes USING fts5(path UNINDEXED, hash UNINDEXED, text)")
        for path in home.memory_home.glob("*/memory/scopes/*/*.md"):
            row = str(path), hashlib.sha256(data := path.read_bytes()).hexdigest(), data.decode()
            db.execute("INSERT INTO notes VALUES (?, ?, ?)", row)


def _launch(bench: Bench, table: Table, column: str, home: Home) -> None:
    floor: list[str | Path] = [
        bench.command.resolve().with_name("python"),
        "-I",
        Path(__file__).with_name("floor.py"),
    ]
    pairs = []
    for _, question in zip(bench.rounds(0.025), bench.sets.questions(), strict=False):
        start = time.perf_counter()
        with home.serve() as server:
            Session(server, home.project).prompt(question)
            ours = time.perf_counter() - start
        start = time.perf_counter()
        with Server(floor, home.root, scratch_env(home.root)) as server:
            server.reply("nothing", {})
            pairs.append((1000 * ours, 1000 * (time.perf_counter() - start)))
    table.put_ratio("launch to first recall", column, *map(median, zip(*pairs, strict=True)))


def _journal_and_purge(bench: Bench, table: Table, column: str, home: Home, index_ms: float) -> None:
    watch, notes = Stopwatch(bench.floor), bench.sets.notes("journal")
    with home.serve() as server:
        (session := Session(server, home.project)).search("zephyr")

        def entry() -> None:
            session.call("memory.journal", text=next(notes))
            session.search("zephyr")

        for size, count in zip(
            _JOURNAL_SIZES, (_JOURNAL_SIZES[0], _JOURNAL_SIZES[1] - _JOURNAL_SIZES[0]), strict=True
        ):
            for number in range(max(1, count * bench.options.samples // 200), 0, -1):
                watch.time(f"journal write and search, {size} entries", entry) if number <= 20 else entry()
        argv = [str(home.command), "purge", session.write("The zephyr gateway is private.")["path"], "--yes"]
        start, waits = time.perf_counter(), [0.0]
        with subprocess.Popen(
            argv, cwd=home.project, env=scratch_env(home.root), stdout=subprocess.PIPE
        ) as purge:
            while purge.poll() is None:
                waits += [
                    elapsed_ms(lambda: session.write(next(notes))),
                    elapsed_ms(lambda: session.search("zephyr")),
                ]
                time.sleep(0.05)
        table.put_ratio("`purge`", column, 1000 * (time.perf_counter() - start), index_ms)
        expect(purge.returncode == 0, "a note is purged", purge.returncode)
    table.put_amount("slowest call during a `purge`", column, max(waits), "ms")
    for row, cell in watch.cells().items():
        table.rows.setdefault(row, {}).setdefault(column, cell)

"""Clones, team notes, import and sync."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from release.commands import expect, run
from release.scratch import git, put, scratch_env

from .client import Session
from .product import TARGET_SIZE, Bench, Home, emptied, repository
from .report import Stopwatch, Table, elapsed_ms

_PROPERTIES = "---\ntags:\n  - team\n  - note{}\ndescription: >\n  What was said\n  that day\n---\n"


def sharing(bench: Bench) -> Iterator[Table]:
    method = (
        "A vault of notes with YAML properties is imported on one machine and synced to another through a"
        " remote on the same disk. A tenth as many are team notes. Commands are timed once, as whole"
        " processes; calls are medians, and multiples of the floor."
    )
    table = Table("Sharing", method)
    for size in (size for size in bench.sizes if size <= TARGET_SIZE):
        _measure(bench, table, size)
    yield table


def _measure(bench: Bench, table: Table, size: int) -> None:
    work, column = emptied(bench.work / "sharing"), f"{size:,} notes"
    desk, laptop = (Home(emptied(work / name), bench.command) for name in ("desk", "laptop"))
    for number, text in enumerate(bench.stored_notes(size + size // 10)):
        folder = work / "vault" if number < size else work / "origin/.team-memory"
        put(folder / f"{number}.md", _PROPERTIES.format(number) + text)
    git(work, "init", "--bare", "remote.git")
    repository(work / "origin")
    for folder in (desk.project, laptop.project, second := laptop.root / "second"):
        git(work, "clone", "origin", folder)

    def command(row: str, home: Home, *args: str | Path) -> None:
        start = partial(run, home.command, *args, cwd=home.project, env=scratch_env(home.root))
        spent = elapsed_ms(start)
        if row:
            table.put_amount(row, column, spent, "ms")

    command("`import`, a preview", desk, "import", work / "vault")
    command("`import`", desk, "import", work / "vault", "--yes")
    command("`import` again", desk, "import", work / "vault", "--yes")
    command("first `sync`, sending", desk, "sync", "--remote", work / "remote.git")
    command("first `sync`, receiving", laptop, "sync", "--remote", work / "remote.git")
    command("", laptop, "add", "The zephyr gateway listens on port 48213.")
    command("`sync` of one new note", laptop, "sync")
    command("`sync` with nothing to do", laptop, "sync")
    listing = run(laptop.command, "list", "--json", cwd=laptop.project, env=scratch_env(laptop.root))
    expect(json.loads(listing)["total"] > size, "the other machine has the notes and the team's", size)

    watch = Stopwatch(bench.floor)
    with laptop.serve() as server:
        Session(server, laptop.project).call("memory.search", query="zephyr")
        first = elapsed_ms(lambda: Session(server, second).prompt("Which port does zephyr listen on?"))
        table.put_amount("first prompt in a new clone", column, first, "ms")
        session = Session(server, second)
        for _, question in zip(bench.rounds(), bench.sets.questions(), strict=False):
            watch.time("search, with team notes", session.call, "memory.search", query=question)
            watch.time("prompt recall, with team notes", session.prompt, question)
    watch.report(table, column)

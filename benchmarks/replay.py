"""What the model is given in weeks of scripted work on the real DSH."""

import shlex
import shutil
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from statistics import median

from dsh_ihow_memory.rehearsal.model import MockModel, Reply, call, say
from release.commands import expect, wait_for
from release.dsh_process import Dsh, WebHost
from release.dsh_versions import NEWEST
from release.installs import Installed
from release.scratch import put

from .marking import Given, Mark, Marks, mark
from .product import Bench, emptied
from .report import Table
from .scenarios import Scenario, Step, Turn

_METHOD = (
    "Each scenario runs on DSH's web profile, with a scripted model that never searches. Delivered: needed"
    " facts that the model had by the end of the turn. Useful: recalled notes, excerpts and handoffs that"
    " hold a fact labelled as needed or helpful. Stale: items of any kind that hold an outdated fact"
    " with no warning, out of all that hold one. Characters: everything injected in a median session."
)
_MOVED_CLOCK = Path(__file__).with_name("moved_clock.py")


def replay(bench: Bench) -> Iterator[Table]:
    expect(shutil.which("bwrap"), "bubblewrap is installed, since DSH runs commands only under it", "")
    installed = Installed(bench.command.resolve().parent.parent)
    table, totals = Table("Replay", _METHOD), {"all tuned on": Marks(), "all not tuned on": Marks()}
    for file in sorted(bench.options.scenarios.glob("*.json")):
        scenario, folder = Scenario.model_validate_json(file.read_bytes()), bench.work / "replay" / file.stem
        given = play(scenario, emptied(folder), installed, NEWEST.executable())
        _write_out(scenario, given, folder / "given.txt")
        _put(table, file.stem, marks := mark(scenario, given))
        totals["all tuned on" if scenario.is_tuned_on else "all not tuned on"].add(marks)
    kinds = Table("Replay, by kind", "The same figures for each kind of fact, and of recalled item.")
    for row, marks in totals.items():
        if marks.characters:
            _put(table, row, marks)
            for verb, judged in (("delivered", marks.needed), ("useful", marks.recalled)):
                for kind in sorted({each.kind for each in judged}):
                    _put_share(kinds, f"{kind}s {verb}", row, [each for each in judged if each.kind == kind])
    yield from (table, kinds)


def _put(table: Table, row: str, marks: Marks) -> None:
    _put_share(table, row, "Delivered", marks.needed)
    _put_share(table, row, "Useful", marks.recalled)
    unwarned, characters = sum(not each.is_right for each in marks.stale), median(marks.characters)
    table.put(row, "Stale", f"{unwarned} of {len(marks.stale)}", count=unwarned)
    wrong = sum(not each.is_right for each in marks.warned)
    table.put(row, "Wrong warnings", str(wrong), count=wrong)
    table.put(row, "Characters", f"{characters:,.0f}", count=characters)


def _put_share(table: Table, row: str, column: str, marks: list[Mark]) -> None:
    right = sum(each.is_right for each in marks)
    percent = 100 * right / (len(marks) or 1)
    table.put(row, column, f"{percent:.0f}% ({right} of {len(marks)})", percent=percent)


def _write_out(scenario: Scenario, given: Given, file: Path) -> None:
    parts = (
        "\n".join([f"=== {number}.{count} {turn.prompt}", *messages])
        for number, (session, turns) in enumerate(zip(scenario.sessions, given, strict=True), 1)
        for count, (turn, messages) in enumerate(zip(session.turns, turns, strict=True), 1)
    )
    put(file, "\n\n".join(parts))


def play(scenario: Scenario, folder: Path, installed: Installed, program: str) -> Given:
    """Run every session, with DSH started anew each day, and return what memory added to each turn."""
    given: Given = []
    now = datetime.now(UTC)
    monday = now.replace(hour=9) + timedelta(7 - now.weekday())
    with MockModel() as model:
        dsh = Dsh(folder, model.url, program)
        scenario.create(dsh.workspace)
        dsh.install(installed, "web")
        dsh.run_core_as("web", python := folder / "python")
        for day, sessions in groupby(scenario.sessions, lambda session: session.day):
            offset = round((monday + timedelta(day) - now).total_seconds())
            # DSH starts this in place of Python, with `-I launcher.py` as its first two arguments.
            command = shlex.join([str(installed.python), "-I", str(_MOVED_CLOCK), str(offset)])
            put(python, f'#!/bin/sh\nshift 2\nexec {command} "$@"\n').chmod(0o700)
            with dsh.web() as host:
                for session in sessions:
                    session.prepare(dsh.workspace)
                    chat, seen = host.create_session(dsh.workspace), 0
                    given.append([])
                    for turn in session.turns:
                        messages = _take_turn(dsh, host, model, chat, turn)
                        given[-1].append(messages[seen:])
                        seen = len(messages)
    return given


def _take_turn(dsh: Dsh, host: WebHost, model: MockModel, chat: str, turn: Turn) -> list[str]:
    """All of memory's messages in the turn's last request."""

    def saved_turns() -> set[str]:
        ledgers = dsh.home.glob(".ihow-memory/.state/**/activation.ndjson")
        return {line for path in ledgers for line in path.read_text().splitlines() if '"turn_end"' in line}

    before = saved_turns()
    model.requests.clear()
    model.script += [*(reply for step in turn.steps for reply in _replies(step, dsh)), say(turn.answer)]
    host.prompt(chat, turn.prompt)
    wait_for(lambda: saved_turns() - before, 90, "a turn to be saved")
    expect(not model.script, "the model takes every step", turn.prompt)
    return [text for text in model.turns[-1].user_texts if text.startswith("<recalled-memory>")]


def _replies(step: Step, dsh: Dsh) -> Iterator[Reply]:
    # DSH lets a model overwrite only a file that it has read.
    if step.read or (step.edit and (dsh.workspace / step.edit).exists()):
        yield call("read", file_path=step.read or step.edit)
    if step.edit:
        yield call("write", file_path=step.edit, content=f"{step.edit}, as of {datetime.now()}\n")
    elif step.fail:  # the scenario's programs do not exist, so the shell only prints what they would have
        put(dsh.workspace / (name := f".git/{zlib.crc32(step.output.encode())}"), step.output)
        yield call("bash", command=f": {shlex.quote(step.fail)}; cat {name}; exit 1", description="Run it")
    elif step.todos:
        yield call("todo_write", todos=[{"content": text, "status": s} for text, s in step.todos.items()])
    elif step.save:
        yield call("mcp__ihow-memory__memory_write_candidate", **step.save)

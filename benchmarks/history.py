"""Past turns: how often the right one is found, what is captured from prompts, and what history costs."""

import hashlib
import json
import os
import random
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count, cycle, groupby
from pathlib import Path

from release.commands import Json, expect, wait_for
from release.labelled import read_prompts

from .client import Server, Session
from .product import Bench, Home, emptied, generate, repository
from .quality import put_percent
from .report import Stopwatch, Table, elapsed_ms
from .sets import Corpus, Sets

_SESSION_TURNS, _SAVED_SESSIONS, _NOTES = 10, 40, 100
_OLDEST = "The oldest turn is about a quokka."
_ERRORS = ("KeyError: 'setting_{}' is not in the table of options", "OSError: port {} is held by a worker")
_TARGETS = {
    "`memory.search`": "20× at 100,000",
    "later prompt": "flat",
    "first prompt": "flat",
    "prompt during a `host.turn_end`": "does not wait",
}


def history(bench: Bench) -> Iterator[Table]:
    home = Home(emptied(bench.work / "history"), bench.command)
    projects = (repository(home.root / f"project{number}") for number in count())
    yield _ranking(bench.sets, home, projects)
    with home.serve() as server:
        yield _capture(bench.sets, server, projects, 5 * bench.options.samples)
    yield _speed(bench)


def _sessions(corpus: Corpus) -> list[dict[str, Json]]:
    """Each session's turns by id. A doc's session is its id as far as the first dash."""
    sessions = [{each.id: each.model_dump(exclude={"id"})} for each in corpus.sessions]
    talks = groupby(corpus.docs, lambda doc: doc.id.partition("-")[0])
    return sessions + [{doc.id: {"prompt": doc.text} for doc in docs} for _, docs in talks]


def _plain(corpus: Corpus) -> Iterator[list[str]]:
    """The top five by FTS5's own tokeniser and BM25, for any of a query's words."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text)")
        for name, turn in (each for turns in _sessions(corpus) for each in turns.items()):
            text = " ".join([turn["prompt"], turn.get("answer", ""), *turn.get("files", ())])
            db.execute("INSERT INTO turns VALUES (?, ?)", (name, text))
        for query in corpus.queries:
            words = dict.fromkeys(re.findall(r"\w+", query.text.lower()))
            match = " OR ".join(f'"{word}"' for word in words)
            yield [row[0] for row in db.execute("SELECT id FROM turns(?) ORDER BY rank LIMIT 5", (match,))]


def _found(server: Server, project: Path, corpus: Corpus) -> Iterator[list[str]]:
    """The top five of `memory.search`. A note among them is ""."""
    ids = dict[str, str]()
    for turns in _sessions(corpus):
        session = Session(server, project)
        for turn in turns.values():
            session.call("host.turn_end", turn=turn | {"outcome": "completed"})
        keys = (json.loads(line)["key"][:8] for line in _file(session).read_bytes().splitlines())
        ids |= {f"history/{key}": name for key, name in zip(keys, turns, strict=True)}
    for query in corpus.queries:
        yield [ids.get(hit["path"], "") for hit in Session(server, project).search(query.text)]


def _file(session: Session) -> Path:
    """Where a session's turns are kept. Its project is directly inside the home."""
    name = hashlib.sha256(session.caller["session"].encode()).hexdigest()
    return next(session.workspace.parent.glob(f".ihow-memory/.state/*/*/history/*/{name}.ndjson"))


def _ranking(sets: Sets, home: Home, projects: Iterator[Path]) -> Table:
    method = (
        "Percent of queries for which `memory.search` has a relevant turn first, in the top 3 and in the top"
        " 5. Every turn goes in through `host.turn_end`. A coding session is one turn: its prompt, answer and"
        " files. A doc of locomo-turn is one turn's prompt, in its conversation's sessions and order. Plain"
        " BM25 is FTS5 with its defaults, on the same texts. Notes that are captured from the prompts come"
        " before turns, and count as misses; with `IHOW_CAPTURE=0` there are none."
    )
    table = Table("History: ranking", method)
    for name in ("coding-sessions", "locomo-turn"):
        corpora, rows = sets.corpora(name), dict[str, list[list[str]]]()
        relevant = [set(query.relevant) for corpus in corpora for query in corpus.queries]
        for row, env in ((name, {}), (f"{name}, capture off", {"IHOW_CAPTURE": "0"})):
            with home.serve(**env) as server:
                rows[row] = [got for corpus in corpora for got in _found(server, next(projects), corpus)]
        rows[f"{name}, plain BM25"] = [got for corpus in corpora for got in _plain(corpus)]
        for row, lists in rows.items():
            table.put(row, "Queries", str(len(lists)), count=len(lists))
            for column, top in (("First", 1), ("Top 3", 3), ("Top 5", 5)):
                hits = [bool(ids.intersection(got[:top])) for ids, got in zip(relevant, lists, strict=True)]
                put_percent(table, row, column, hits)
    table.put_targets({"coding-sessions": "55 first, 72 top 3", "locomo-turn": "70 top 5"})
    return table


def _capture(sets: Sets, server: Server, projects: Iterator[Path], most: int) -> Table:
    def noted(prompt: str) -> str:
        session = Session(server, next(projects))
        session.call("host.turn_end", turn={"prompt": prompt, "isFromPerson": True, "outcome": "completed"})
        tags = re.findall(r"^- Noted · `(#\w+)`", session.slash(""), re.MULTILINE)
        return "\n".join(session.call("memory.read", ref=tag)["snippet"] for tag in tags)

    method = (
        "Percent of prompts that leave a note, each typed in an empty project with a model that saves"
        " nothing. For a lasting prompt, the note must hold the labelled words."
    )
    table, typed = Table("History: capture", method), sets.labelled("typed")
    fresh = read_prompts(Path(__file__).with_name("sets") / "prompts.tsv")[:most]
    rows = {
        "typed, lasting": [
            e.keep.casefold() in noted(e.prompt).casefold() for file in typed for e in file.lasting
        ],
        "typed, passing": [bool(noted(prompt)) for file in typed for prompt in file.passing],
        "coding-sessions queries": [bool(noted(prompt)) for prompt in sets.queries("coding-sessions")],
        "fresh-prompts, lasting": [each.states(noted(each.text)) for each in fresh if each.statements],
        "fresh-prompts, others": [bool(noted(each.text)) for each in fresh if not each.statements],
    }
    for row, outcomes in rows.items():
        table.put(row, "Prompts", str(len(outcomes)), count=len(outcomes))
        put_percent(table, row, "Noted", outcomes)
        table.put(row, "Target", "80" if row.endswith("lasting") else "at most 2")
    return table


def _turns(sets: Sets) -> Iterator[Json]:
    """Turns without end, mixed from the sets. A session opens with a task, and goes on in short prompts."""
    chance, talk = random.Random(0), sets.docs("locomo-turn", "cmrc-zh")
    tasks = [each for corpus in sets.corpora("coding-sessions") for each in corpus.sessions]
    lines = [line for task in tasks for line in task.answer.splitlines() if line.strip()]
    for number in count():
        task, error = chance.choice(tasks), chance.choice(_ERRORS).format(chance.randrange(1000))
        yield {
            "prompt": chance.choice(talk) if number % _SESSION_TURNS else task.prompt[:4000],
            "answer": "\n".join(chance.choices(lines, k=chance.randrange(1, 20))),
            "files": task.files[:5] if number % 2 else [],
            "failures": [] if number % 7 else [{"command": "pytest -q", "output": error}],
            "toolCalls": 3,
            "outcome": "completed",
        }


def _fill(bench: Bench, home: Home, size: int, forgotten: int) -> None:
    """Save some notes and sessions, every fourth left open, then write a year of history as files."""
    repository(home.project)
    notes, turns = bench.stored_notes(_NOTES + forgotten), _turns(bench.sets)
    generate(home, notes[:_NOTES], forgotten=notes[_NOTES:])
    with home.serve() as server:
        for number in range(_SAVED_SESSIONS):
            session, status = Session(server, home.project), "completed" if number % 4 else "pending"
            todos = [{"content": f"Check step {number}", "status": status}]
            session.call("host.turn_end", turn=next(turns) | {"todos": todos})
            session.call("host.session_end")
    folder, start = emptied(_file(session).parent), datetime.now(UTC) - timedelta(days=365)
    for first in range(0, size, _SESSION_TURNS):
        lines, at = [], start + timedelta(days=364 * first / size)
        for number, turn in zip(range(first, min(size, first + _SESSION_TURNS)), turns, strict=False):
            at += timedelta(seconds=30)
            added = {"key": hashlib.sha256(b"%d" % number).hexdigest()[:16], "tool": "dsh"}
            added |= {"at": f"{at:%Y-%m-%dT%H:%M:%S}.000Z"} | ({} if number else {"prompt": _OLDEST})
            lines.append(json.dumps(turn | added, ensure_ascii=False) + "\n")
        (file := folder / f"{first:064x}.ndjson").write_text("".join(lines), "utf-8")
        os.utime(file, (at.timestamp(), at.timestamp()))
    os.sync()  # or the first timed save would have to flush all of this


def _speed(bench: Bench) -> Table:
    method = (
        f"Medians, and multiples of the floor, in a project with {_NOTES} notes and {_SAVED_SESSIONS} saved"
        f" sessions. History is a year of sessions of {_SESSION_TURNS} turns, mixed from the sets' texts. A"
        " short query is a question of locomo-turn or cmrc-zh, or a coding task's first line; a long"
        " one is a whole task. Each later prompt follows a `host.turn_end`. First index and restart run from"
        " the session's start until a search finds the oldest turn; they and deleting are timed once."
    )
    table, sizes, forgotten = Table("History: speed", method), bench.options.turns, bench.options.forgotten
    cases = {f"{size:,} turns": (size, 0) for size in sizes}
    middle = sizes[len(sizes) // 2]
    cases[f"{middle:,} turns, {forgotten:,} forgotten notes"] = (middle, forgotten)
    for column, (size, hidden) in cases.items():
        home, watch = Home(emptied(bench.work / "history"), bench.command), Stopwatch(bench.floor)
        _fill(bench, home, size, hidden)
        _prompts_while_indexing(bench, home, watch)
        once = _start(bench, home, size, "first index") | _start(bench, home, size, "restart")
        with home.serve() as server:
            _await_history(session := Session(server, home.project), size)
            last = _calls(bench, watch, session, size)
            once["deleting a session"] = elapsed_ms(partial(last.slash, "private"))
        watch.report(table, column)
        for row, ms in once.items():
            table.put_amount(row, column, ms, "ms")
        index_bytes = sum(file.stat().st_size for file in home.memory_home.rglob("turns-*.sqlite"))
        table.put_amount("index on disk", column, index_bytes / 1e6, "MB")
    table.put_targets(_TARGETS)
    return table


def _await_history(session: Session, size: int) -> None:
    """The newest sessions are indexed first, so the oldest turn is the last to be found."""
    wait_for(lambda: session.search("quokka") or not size, 900, "history's index", 0.01)


def _prompts_while_indexing(bench: Bench, home: Home, watch: Stopwatch) -> None:
    """Time prompts while the sweep indexes history in the background, then delete that index."""
    with home.serve() as server:
        session, questions = Session(server, home.project), bench.sets.questions()
        session.call("host.session_start")
        session.prompt(next(questions))
        time.sleep(1)  # as the sweep does
        for _ in bench.rounds(0.25):
            time.sleep(0.02)
            watch.time("later prompt during the first index", session.prompt, next(questions))
    for file in list(home.memory_home.rglob("turns-*.sqlite*")):
        file.unlink()


def _start(bench: Bench, home: Home, size: int, name: str) -> dict[str, float]:
    with home.serve() as server:
        session, question = Session(server, home.project), next(bench.sets.questions())
        prompt_ms = elapsed_ms(lambda: (session.call("host.session_start"), session.prompt(question)))
        index_ms = elapsed_ms(lambda: _await_history(session, size))
        return {name: prompt_ms + index_ms, f"{name}, until the first prompt's answer": prompt_ms}


def _calls(bench: Bench, watch: Stopwatch, session: Session, size: int) -> Session:
    """Time each call, and return the last session."""
    tasks, turns, questions = (
        bench.sets.queries("coding-sessions"),
        _turns(bench.sets),
        bench.sets.questions(),
    )
    titles, long = cycle(task.partition("\n")[0] for task in tasks), cycle(tasks)
    for number in bench.rounds(0.5):
        query = next(titles if number % 2 else questions)
        hits = watch.time("`memory.search`", session.search, query)
        watch.time("`memory.search`, since 30 days", session.call, "memory.search", query=query, since="30d")
        for path in [hit["path"] for hit in hits if hit["path"].startswith("history/")][:1]:
            watch.time("`memory.read` of a turn", session.call, "memory.read", ref=path)
    for number in bench.rounds(0.1):
        watch.time("`memory.search`, long query", session.search, next(long))
        session = session.another()
        session.call("host.session_start")
        watch.time("first prompt", session.prompt, next(questions))
        watch.time("prompt about the past", session.prompt, f"How did we fix this last time: {next(titles)}?")
        error = _ERRORS[1].format(number)
        told = watch.time("prompt with an error", session.prompt, f"The server stops with {error}")
        expect("held by a worker" in told or size < 1000, "an error brings back a turn that met it", told)
    for _ in bench.rounds(0.25):
        watch.time("`host.turn_end`", session.call, "host.turn_end", turn=next(turns))
        watch.time("later prompt", session.prompt, next(questions))
        unanswered = {"end", "prompt"}
        _send(session, "end", "host.turn_end", turn=next(turns))
        _send(session, "prompt", "host.prompt", text=next(questions), turn=session.turn)
        watch.time("prompt during a `host.turn_end`", _await_answer, session.server, "prompt", unanswered)
        _await_answer(session.server, "end", unanswered)
    return session


def _send(session: Session, request: str, name: str, **arguments: object) -> None:
    params = {"name": name, "arguments": arguments, "_meta": {"ihow-memory/caller": session.caller}}
    session.server.send({"id": request, "method": "tools/call", "params": params})


def _await_answer(server: Server, request: str, unanswered: set[str]) -> None:
    while request in unanswered:
        answer = json.loads(server.read_line())
        expect(not answer["result"].get("isError"), "calls that overlap succeed", answer)
        unanswered.remove(answer["id"])

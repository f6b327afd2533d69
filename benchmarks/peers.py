"""Two other memory servers, on the same notes and queries and through the same client."""

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from subprocess import STDOUT, TimeoutExpired

from release.commands import Json, expect, run, uv
from release.scratch import scratch_env

from .client import Server, Session
from .product import Bench, emptied
from .report import Stopwatch, Table

BASIC_MEMORY, SERVER_MEMORY = "basic-memory==0.24.1", "@modelcontextprotocol/server-memory@2026.8.31"
_CALLS_SECONDS = 3
_REACHABLE_SIZE = 1000  # added to --sizes, since basic-memory is slow to index
_OFFLINE = {  # without these, basic-memory calls out
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_FORCE_LOCAL": "true",
    "BASIC_MEMORY_LOGFIRE_ENABLED": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
}


@dataclass
class Contender:
    server: Server
    write: Callable[[str, str], object]  # takes a title and a text, and is true if the note was created
    search: Callable[[str], list[Json]]


@contextmanager
def _ours(bench: Bench, size: int) -> Iterator[Contender]:
    home = bench.store(size)
    with home.serve() as server:
        session = Session(server, home.project)
        session.await_index(size)
        yield Contender(server, lambda _, text: not session.write(text).get("duplicate"), session.search)


def _installed(bench: Bench, package: str, install: Callable[[Path], object]) -> Path:
    folder = bench.work / "peers" / re.sub(r"[^\w.]+", "-", package).strip("-")
    if not (folder / "installed").exists():
        install(emptied(folder))
        (folder / "installed").touch()
    return folder


@contextmanager
def _basic_memory(bench: Bench, size: int) -> Iterator[Contender]:
    def install(folder: Path) -> None:
        uv("venv", "--python", bench.options.peer_python, folder)
        uv("pip", "install", "--python", folder, "--compile-bytecode", BASIC_MEMORY)

    venv, home = _installed(bench, BASIC_MEMORY, install), emptied(bench.work / "peers" / "home")
    folder = emptied(home / "basic-memory" / "notes")
    for number, note in enumerate(bench.stored_notes(size)):
        front = f"---\ntitle: n{number}\ntype: note\npermalink: main/notes/n{number}\n---"
        (folder / f"n{number}.md").write_text(f"{front}\n\n{note}\n", "utf-8")
    command, env = venv / "bin" / "basic-memory", scratch_env(home) | _OFFLINE
    seconds = bench.options.peer_seconds
    report = run(command, "reindex", "--search", cwd=home, env=env, timeout=seconds, stderr=STDOUT)
    expect(f" {size} indexed" in report, "basic-memory indexes every note", report)
    with Server([command, "mcp"], home, env) as server:

        def call(tool: str, **arguments: object) -> Json:
            answer = server.call(tool, {**arguments, "output_format": "json"})["result"]
            expect(isinstance(answer, dict) and not answer.get("error"), f"{tool} succeeds", answer)
            return dict(answer)

        def search(query: str) -> list[Json]:
            return list(call("search_notes", query=query, search_type="text", page_size=5)["results"])

        def write(title: str, text: str) -> bool:
            return bool(
                call("write_note", title=title, content=text, directory="notes")["action"] == "created"
            )

        yield Contender(server, write, search)


@contextmanager
def _server_memory(bench: Bench, size: int) -> Iterator[Contender]:
    def entity(title: str, text: str) -> Json:
        return {"name": title, "entityType": "note", "observations": [text]}

    npm = ("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", SERVER_MEMORY, "--prefix")
    folder = _installed(bench, SERVER_MEMORY, partial(run, *npm))
    file = (home := emptied(bench.work / "peers" / "home")) / "memory.jsonl"
    entities = ({"type": "entity"} | entity(f"n{n}", text) for n, text in enumerate(bench.stored_notes(size)))
    file.write_text("\n".join(json.dumps(item, ensure_ascii=False) for item in entities), "utf-8")
    env = scratch_env(home) | {"MEMORY_FILE_PATH": str(file)}
    with Server([folder / "node_modules" / ".bin" / "mcp-server-memory"], home, env) as server:
        yield Contender(
            server,
            lambda title, text: server.call("create_entities", {"entities": [entity(title, text)]})[
                "entities"
            ],
            lambda query: server.call("search_nodes", {"query": query})["entities"],
        )


def peers(bench: Bench) -> Iterator[Table]:
    method = (
        f"Medians beside `{BASIC_MEMORY}` and `{SERVER_MEMORY}`, each on a store of the same notes in its own"
        " format. server-memory matches a query as one substring and returns every match, so each server is"
        " also asked for the rarest English word of a stored note. It does not flush its writes to disk."
        " basic-memory runs offline, so without its embedding model, and is asked for text search."
        " The percentages count searches that returned any note."
    )
    table = Table("Peers", method)
    contenders: dict[str, Callable[[Bench, int], AbstractContextManager[Contender]]] = {
        "dsh-ihow-memory": _ours,
        "basic-memory": _basic_memory,
        "server-memory": _server_memory,
    }
    for size in sorted({*bench.sizes, min(_REACHABLE_SIZE, max(bench.sizes))}):
        words = _rare_words(bench.stored_notes(size))
        for name, start in list(contenders.items()):
            row = f"{name}, {size:,} notes"
            try:
                with start(bench, size) as contender:
                    _race(bench, contender, words, table, row)
            except TimeoutExpired as late:
                table.put(row, "write", f"not indexed in {late.timeout:.0f} s")
                del contenders[name]  # a larger store would take longer still
    yield table


def _rare_words(notes: list[str]) -> list[str]:
    held = [words for note in notes if (words := re.findall(r"(?<!\S)[a-z]{5,}(?!\S)", note))]
    counts = Counter(word for words in held for word in words)
    return [min(words, key=counts.__getitem__) for words in random.Random(0).choices(held, k=200)]


def _race(bench: Bench, contender: Contender, words: list[str], table: Table, row: str) -> None:
    watch, answered = Stopwatch(bench.floor), {}
    contender.search(words[-1])  # whatever loads on first use is not timed
    for kind, queries in (("search, one word", iter(words)), ("search, question", bench.sets.questions())):
        rounds = zip(bench.rounds(0.2, _CALLS_SECONDS), queries, strict=False)
        answered[kind] = fmean(bool(watch.time(kind, contender.search, query)) for _, query in rounds)
    expect(answered["search, one word"], f"a search finds a stored word in {row}", "")
    notes = bench.sets.notes("fresh")
    expect(contender.write("first", next(notes)), f"a note is created in {row}", "")
    for number in bench.rounds(0.1, _CALLS_SECONDS):
        created = watch.time("write", contender.write, f"fresh{number}", next(notes))
        expect(created, f"a note is created in {row}", created)
    table.rows[row] = cells = watch.cells()
    for kind, share in answered.items():
        cells[kind] |= {"text": f"{cells[kind]['text']} ({share:.0%})", "answered": share}
    table.put_amount(row, "peak memory", contender.server.peak_mb, "MB")

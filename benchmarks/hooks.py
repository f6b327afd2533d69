"""Every other tool and hook, on large stores, long logs and a large repository."""

import json
from collections.abc import Iterator

from release.commands import Json, expect

from .client import Server, Session
from .console import time_console
from .product import Bench
from .report import Stopwatch, Table

_EDITED = "app.py"


def hooks(bench: Bench) -> Iterator[Table]:
    smallest = min(bench.sizes)
    method = (
        "Medians, and multiples of the floor, over sessions that each edit a file and make every call."
        f" The last two columns have {smallest:,} notes; the events are a year of saving and forgetting."
        " The hooks get no transcript, where Codex's tool calls are, so its `Stop` is that of a turn with"
        " no work."
    )
    table = Table("Other tools and hooks", method)
    cases = {f"{size:,} notes": (size, 0, 1) for size in bench.sizes}
    cases[f"{bench.options.events:,} events"] = (smallest, bench.options.events, 1)
    cases[f"{bench.options.files:,} files in git"] = (smallest, 0, bench.options.files)
    for column, (size, events, files) in cases.items():
        home, watch = bench.store(size, events, files), Stopwatch(bench.floor)
        notes, questions = bench.sets.notes("hooks"), bench.sets.questions()
        with home.serve() as server:
            Session(server, home.project).await_index(size)
            for number in bench.rounds(0.035, seconds=8):
                (home.project / _EDITED).write_text(f"VALUE = 'edit {number}'\n")
                _session(watch, Session(server, home.project), notes, next(questions))
        for client in ("claude-code", "codex"):
            with home.serve_for(client) as server:
                server.reply("memory.status", {})
                for _ in bench.rounds(0.1, seconds=3):
                    _turn(watch, server, client, next(questions), str(home.project / "other.py"))
        time_console(bench, home, watch)
        watch.report(table, column)
    yield table


def _turn(watch: Stopwatch, server: Server, client: str, question: str, file: str) -> None:
    given = json.dumps({"file_path": file}) if client == "claude-code" else {"command": f"cat {file}"}
    events: dict[str, Json] = {
        "UserPromptSubmit": {"prompt": question, "prompt_id": question},
        "PostToolUse": {"tool": "Read", "given": given},
        "Stop": {"answer": "Done."},
    }
    for event, fields in events.items():
        watch.time(
            f"{client}: {event}", server.reply, "host.hook", {"event": event, "session": client, **fields}
        )


def _session(watch: Stopwatch, session: Session, notes: Iterator[str], question: str) -> None:
    def call(name: str, case: str = "", /, **arguments: object) -> Json:
        return dict(watch.time(f"`{name}`{case}", session.call, name, **arguments))

    def staged() -> str:
        return str(session.call("memory.write_candidate", text=next(notes), autoPromote=False)["path"])

    call("host.session_start")
    call("host.prompt", ", the first", text=question, turn=1)
    expect(not call("host.tool_result", ", nothing to recall", turn=1, path="other.py")["text"], "quiet", "")
    call("host.tool_result", ", a failed command", turn=1, output=f"KeyError: {question}")
    session.write(f"{_EDITED} must not import this: {next(notes)}")
    cited = call("host.tool_result", ", a cited file", turn=1, path=_EDITED)
    expect(_EDITED in cited["text"], "a note is recalled for its file", cited)
    path = session.write(text := next(notes))["path"]
    expect(call("memory.read", ref=path)["content"], "a note is read", "")
    for case, needle in ((", by path", path), (", by words", text)):
        for tool, done in (("memory.forget", "forgotten"), ("memory.remember", "remembered")):
            result = call(tool, case, needle=needle)
            expect(result["status"] == done, f"a note is {done}{case}", result)
    call("memory.journal", text=next(notes))
    call("memory.promote", candidate=staged())
    call("memory.durable_promote", candidate=staged(), realWrite=True)
    call("memory.context_probe", ", prompt", eventHint="prompt", promptDigest=question)
    call("memory.context_probe", ", session start", eventHint="session_start")
    call("memory.export_vault", fromDraft=call("memory.organize")["draft_id"])
    call("memory.status")
    for line in ("", "status", "review", f"search {question}"):
        call("host.command", f", /memory {line.partition(' ')[0]}".rstrip(), line=line)
    turn = {"prompt": question, "answer": text, "files": [_EDITED], "toolCalls": 3, "outcome": "completed"}
    call("host.turn_end", turn=turn, number=1)
    expect(call("host.recap")["entries"], "the page has something to show", "")
    call("host.undo", token=call("host.act", ", forget", action="forget", ref=path)["undo"])
    expect(call("host.compacted")["checkpoint"], "a compaction leaves a checkpoint", "")
    expect(call("host.session_end")["checkpoint"], "the session's end leaves a checkpoint", "")
    offered = watch.time("`memory.continue`", session.another().call, "memory.continue")
    expect(offered["candidates"], "there is work to continue", offered)

"""What must hold when a host runs the installed plugin."""

import json
from collections.abc import Sequence

import psutil
from packaging.version import Version

from dsh_ihow_memory.client import Call
from release import contract
from release.client import PATIENCE
from release.commands import Failure, Json, expect, run, wait_for
from release.real_dsh import RealDsh
from release.stub import Stub, scrubbed

RULE = "Always write commit messages in English."
FACT = "The walrus exporter writes its Parquet files to the tundra bucket."
WRONG = "The narwhal scheduler listens on port 7311."
QUESTION = "Which bucket does the walrus exporter write its Parquet files to?"
LONG_ANSWER = "The exporter now streams its rows. " * 100  # DSH keeps a summary only if it is shorter


def save(text: str) -> Call:
    return "memory.write_candidate", {"text": text}


def search(query: str) -> Call:
    return "memory.search", {"query": query}


def todo(content: str) -> Call:
    return "todo_write", {"todos": [{"content": content, "status": "pending"}]}


def _snippets(result: Json) -> Sequence[str]:
    return [hit["snippet"] for hit in result["results"]]


def lifecycle(dsh: Stub | RealDsh) -> None:
    """Three runs of a host: one that shuts down, one that is killed, and the one after."""
    rule: Call = ("memory.write_candidate", {"text": RULE, "quote": RULE, "pin": True})
    with dsh.boot() as host:
        calls = [rule, save(FACT), save(WRONG), search("narwhal"), todo("Stream the rows")]
        seen = host.turn("first", f"{RULE} Now speed up the exporter.", calls, LONG_ANSWER)
        expect(seen.results[0].get("pinned"), "a rule that the user typed is pinned", seen.results[0])
        expect(_snippets(seen.results[3]) == [WRONG], "search finds a saved note", seen.results[3])

        calls = [("memory.forget", {"needle": WRONG}), search("narwhal")]
        seen = host.turn("first", QUESTION, calls, LONG_ANSWER, fills_context=True)
        expect(FACT in seen.injected, "a prompt recalls its note", seen.injected)
        expect(not _snippets(seen.results[1]), "memory.forget hides a note from search", seen.results[1])

        seen = host.turn("first", "Carry on.")
        expect(RULE in seen.injected, "pinned notes come again after a compaction", seen.injected)
        host.shutdown()

    with dsh.boot() as host:
        seen = host.turn(
            "second", "Continue. Which port has the narwhal scheduler?", [todo("Shard the ledger")]
        )
        expect("Stream the rows" in seen.injected, "the next session gets a handoff", seen.injected)
        expect("7311" not in seen.injected, "memory.forget hides a note from recall", seen.injected)
        host.crash()

    with dsh.boot() as host:
        seen = host.turn("third", "Where were we?", [search("walrus Parquet")])
        expect("Shard the ledger" in seen.injected, "a finished turn outlives a crash", seen.injected)
        expect(FACT in _snippets(seen.results[0]), "notes outlive a crash", seen.results[0])
        if dsh.version.resumes:
            host.resume("first")
            seen = host.turn("first", "One more thing.")
            expect(RULE not in seen.injected, "a resumed session is not briefed again", seen.injected)
        host.shutdown()


def _checkpoint_kinds(stub: Stub) -> set[str]:
    saved = stub.place.home.glob(".ihow-memory/*/checkpoints/artifacts/cp_*.json")
    return {json.loads(path.read_bytes())["trigger"]["kind"] for path in saved}


def two_workspaces(stub: Stub) -> None:
    """One host serves two projects, as `dsh web` does. It is killed, and the next host ends on a signal."""
    ours, theirs = stub.place.workspace, stub.place.root / "other 项目"
    theirs.mkdir()
    with stub.boot() as host:
        host.open("ours", ours)
        host.open("theirs", theirs)
        host.turn("ours", "Speed up the exporter.", [save(FACT), todo("Stream the rows")], fills_context=True)
        seen = host.turn("theirs", QUESTION, [search("walrus")])
        expect(not seen.injected, "a project is told nothing of another", seen.injected)
        expect(not _snippets(seen.results[0]), "a project cannot search another", seen.results[0])
        seen = host.turn("ours", "Look it up.", [search("walrus")])
        expect(_snippets(seen.results[0]) == [FACT], "a project finds its own note", seen.results[0])
        inherited = psutil.Process(host.core.process.pid).environ()
        expect("DEEPSEEK_API_KEY" not in inherited, "the Core does not inherit the model's key", [*inherited])
        host.crash()
    with stub.boot() as host:
        host.turn("next", "Go on with the exporter.")
        host.shutdown("plugin/dispose")
        kinds = {"pre_compact", "crash_floor", "session_end"}
        wait_for(lambda: _checkpoint_kinds(stub) == kinds, PATIENCE, f"checkpoints of kinds {sorted(kinds)}")


def plain_row(stub: Stub) -> None:
    """The Core behind DSH's own MCP client: no bundle, no caller, and a scrubbed environment."""
    place = stub.place
    run(stub.installed.command, "serve", cwd=place.workspace, env=scrubbed(place.env), timeout=PATIENCE)
    with stub.plain_row() as core:
        made = [*place.home.iterdir(), *place.workspace.iterdir()]
        expect(not made, "a Core that was never called has written nothing", made)
        snapshot = contract.read(stub.installed.contract)
        changes = contract.diff(snapshot, snapshot | {"tools": core.request("tools/list")["tools"]})
        expect(not changes, "tools/list is the contract's tools", contract.describe(changes))
        core.call(*save(FACT))
        found = core.call(*search("walrus"))
        expect(_snippets(found) == [FACT], "search finds a saved note", found)
        try:
            answer = core.call("host.command", {"line": "status"})
        except Failure as refusal:
            answer = refusal
        expect("unknown_tool" in str(answer), "only a host can make host calls", answer)


def real_host(dsh: RealDsh) -> None:
    """Run the lifecycle. Then the plugin saves a note, and the Core on DSH's own MCP client finds it."""
    reported = dsh.place.output(dsh.place.bin, "--version")
    is_right = Version(reported) == Version(dsh.version.name)
    expect(is_right, f"{dsh.version.variable} is DSH {dsh.version.name}", reported)
    lifecycle(dsh)

    note = "The ibex importer skips empty sheets."
    dsh.place.install(dsh.installed, "headless")
    offered, _ = dsh.headless(*save(note))
    count = len(contract.read(dsh.installed.contract)["tools"])
    expect(len(offered) == count, f"the plugin offers the contract's {count} tools", [*offered])

    server = {"transport": "stdio", "serverName": "ihow-memory", "command": dsh.installed.command}
    row = {"id": "plain", "name": "@deepseek-ai/dsh-mcp-client", "config": server | {"args": ["serve"]}}
    dsh.place.rows += [{"id": "ihow-memory", "disabled": True}, {"insert": [row]}]
    offered, found = dsh.headless(*search("ibex importer"))
    expect(len(offered) == count, f"a plain row offers the contract's {count} tools", [*offered])
    expect(note in _snippets(found), "a plain row finds the plugin's note", found)

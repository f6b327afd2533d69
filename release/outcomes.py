"""Calls that bring about each documented outcome of the tools and commands, for release/shapes.py.

An outcome is compared with the last release's by its name, so renaming one counts as removing it.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from release.client import Client, Connection, Session, ToolError
from release.commands import Failure, Json, expect, wait_for
from release.guards import DANGEROUS, SECRET
from release.scratch import git, head, put, repository

SAVE = "memory.write_candidate"
RULE = "Always write commit messages in English."
_TURN = {
    "prompt": "Add retry to the uploader",
    "answer": "Retry is in place.",
    "files": ["app.py"],
    "todos": [{"content": "Cover timeouts with a test", "status": "pending"}],
}


@dataclass
class Seen:
    """By tool or command: each outcome's result, and each result beside the text that DSH's model reads."""

    results: dict[str, Json] = field(default_factory=lambda: defaultdict(dict))
    texts: dict[str, list[tuple[Json, Json]]] = field(default_factory=lambda: defaultdict(list))


class Project(Session):
    """A repository with a store of its own. `call` prepares an outcome; `tool` and `command` record one."""

    seen: Seen
    commands: Connection

    def tool(self, name: str, outcome: str, /, **arguments: object) -> Any:
        try:
            reply = self.server.reply(name, arguments, self.caller)
        except ToolError as error:
            return self._keep(name, outcome, {"error": str(error).partition(":")[0]})
        self.seen.texts[name].append((reply["structuredContent"], json.loads(reply["content"][0]["text"])))
        return self._keep(name, outcome, reply["structuredContent"])

    def command(self, name: str, outcome: str, *args: str) -> Any:
        ran = self.commands.request("run", {"argv": [name, *args, "--json"], "cwd": str(self.workspace)})
        expect(ran["output"], f"`{name} --json` prints JSON", self.commands.last_words())
        result = json.loads(ran["output"])
        shown = {"error": result["error"].partition(":")[0]} if "error" in result else result
        self._keep(name, outcome, {"exit": ran["status"], "json": shown})
        return result

    def _keep(self, name: str, outcome: str, result: Json) -> Json:
        expect(outcome not in self.seen.results[name], f"each outcome of {name} has its own name", outcome)
        self.seen.results[name][outcome] = result
        return result

    def save(self, text: str, **arguments: object) -> str:
        return str(self.call(SAVE, text=text, **arguments)["path"])

    def stage(self, text: str) -> str:
        return self.save(text, autoPromote=False)

    def said(self, text: str) -> Json:
        """The user types this. Returns the arguments with which a model saves it as the user's words."""
        self.caller["typed"] = text
        return {"text": text, "quote": text}

    def put(self, name: str, content: str | bytes) -> str:
        """Write a file in the memory folder, as a person would."""
        put(Path(self.call("memory.status")["workspace"]["memoryRoot"], name), content)
        return f"memory/{name}"


def _saving(p: Project) -> None:
    fact, repo = "The walrus exporter writes Parquet files to the tundra bucket.", str(p.workspace)
    old = p.tool(SAVE, "unverified", text=fact)["path"]
    p.tool(SAVE, "duplicate", text=fact)
    p.tool(SAVE, "similar", text=fact.replace("tundra", "taiga"))
    replaced = p.save("Kiwi holds sessions.")
    p.tool(SAVE, "supersedes", text="Dodo replaced that cache.", supersedes=replaced)
    p.tool(SAVE, "supersedes, but is not live", text="Emus nap.", supersedes=old, autoPromote=False)
    p.tool(SAVE, "candidate", text="The lemur dashboard may move.", autoPromote=False)
    p.tool(SAVE, "verified", text="Otter parses dates.", metadata={"head": head(p.workspace)})
    p.tool(SAVE, "conflict", text="Badger owns billing.", metadata={"head": "abc1234", "repoPath": repo})
    p.tool(SAVE, "flagged", text=DANGEROUS)
    stated = p.tool(SAVE, "stated", **p.said("The gecko queue drains once a day."))["path"]
    p.tool(SAVE, "supersedes a stated note", text="Newts hibernate.", supersedes=stated)
    p.tool(SAVE, "pinned", **p.said(RULE), pin=True)
    p.tool(SAVE, "stated, with the model's text", **p.said("Never squash.") | {"text": "Moles keep merges."})
    p.tool(SAVE, "pin without the user's words", text="Herons prefer tabs.", pin=True)
    p.tool(SAVE, "secret", text=f"Deploy with {SECRET}")
    p.tool(SAVE, "no text", text=" ")
    p.tool(SAVE, "too long", text="word " * 20_001)
    p.tool(SAVE, "unknown argument", text="Yaks graze.", colour="red")
    p.tool("memory.journal", "saved", text="Profiled the ibex importer.", title="Profile")
    p.tool("memory.journal", "secret", text=f"Deploy with {SECRET}")
    p.tool("memory.journal", "no text", text=" ")


def _finding(p: Project) -> None:
    p.tool("memory.status", "empty store")
    note = p.save("The walrus exporter writes Parquet files.")
    long = p.save("Filler words about nothing much.\n\n" * 300 + "The quokka is at the end.")
    p.save(DANGEROUS)
    p.call("memory.journal", text="Profiled the ibex importer.")
    p.tool("memory.search", "found", query="walrus")
    p.tool("memory.search", "deep in a long file", query="quokka")
    p.tool("memory.search", "journal entry", query="ibex")
    p.tool("memory.search", "flagged note left out", query="viper")
    p.tool("memory.search", "flagged note included", query="viper", includeFlagged=True)
    p.tool("memory.search", "wrong type", query=["walrus"])
    p.tool("memory.read", "preview", ref=note)
    p.tool("memory.read", "truncated", ref=long)
    p.tool("memory.read", "full", ref=long, mode="full")
    p.call("memory.forget", needle=long)
    p.tool("memory.read", "forgotten", ref=long, mode="full")
    p.tool("memory.read", "not found", ref="memory/absent.md")
    p.tool("memory.read", "bad mode", ref=note, mode="all")
    p.tool("memory.read", "bad maxChars", ref=note, maxChars=0)
    p.tool("memory.read", "binary file", ref=p.put("binary.md", bytes(range(256))))
    p.tool("memory.read", "huge file", ref=p.put("huge.md", "x" * (4 * 2**20 + 1)))
    wait_for(lambda: len(p.call("memory.status")["problems"]) == 2, what="status to name both bad files")
    p.tool("memory.status", "bad files")
    p.command("check", "bad files")
    p.command("reindex", "bad files")
    p.tool("memory.context_probe", "prompt", eventHint="prompt", promptDigest="walrus exporter Parquet")
    p.tool("memory.context_probe", "prompt, no match", eventHint="prompt", promptDigest="Sort a list")


def _forgetting(p: Project) -> None:
    forget, remember = "memory.forget", "memory.remember"
    noon, dusk = p.save("The narwhal job runs at noon."), p.save("The narwhal report is sent at dusk.")
    stated, pinned = p.save(**p.said("The gecko queue drains once a day.")), p.save(**p.said(RULE), pin=True)
    p.tool(forget, "ambiguous", needle="narwhal")
    p.tool(forget, "no match", needle="zeppelin")
    p.tool(forget, "not found", needle="memory/absent.md")
    p.tool(forget, "forgotten", needle=noon, reason="wrong")
    p.tool(forget, "needs confirming", needle=stated)
    p.tool(forget, "confirmed", needle=stated, yes=True)
    p.tool(forget, "pinned", needle=pinned, yes=True)
    p.tool(remember, "not forgotten, by path", needle=dusk)
    p.tool(remember, "not forgotten, by words", needle="zeppelin")
    p.call(forget, needle=dusk)
    p.tool(remember, "ambiguous", needle="narwhal")
    p.tool(remember, "remembered", needle=noon)
    p.slash(f"forget {pinned}")
    p.tool(remember, "pinned", needle=pinned)
    p.prompt("When does the narwhal job run?")
    p.tool("host.recap", "a recalled note")
    token = p.tool("host.act", "done", action="forget", ref=noon)["undo"]
    p.tool("host.undo", "undone", token=token)
    p.tool("host.undo", "too late", token=token)


def _promoting(p: Project) -> None:
    promote, durable, path = "memory.promote", "memory.durable_promote", {"path": "scopes/team/notes.md"}
    live = p.tool(promote, "promoted", candidate=p.stage("Otter parses dates."))["path"]
    p.tool(promote, "flagged", candidate=p.stage(DANGEROUS))
    p.tool(promote, "already durable", candidate=live)
    p.tool(promote, "not found", candidate="absent")
    p.tool(promote, "no candidate", candidate="")
    staged = p.stage("Badger owns billing.")
    p.tool(durable, "no mode", candidate=staged)
    p.tool(durable, "both modes", candidate=staged, dryRun=True, realWrite=True)
    p.tool(durable, "dry run", candidate=staged, dryRun=True)
    p.tool(durable, "target not allowed", candidate=staged, dryRun=True, target={"path": "preferences.md"})
    file = p.tool(durable, "written", candidate=staged, realWrite=True, target=path)["path"]
    p.tool(durable, "appended", candidate=p.stage("Herons fish."), realWrite=True, target=path)
    risky = p.stage(DANGEROUS.replace("viper", "adder"))
    p.tool(durable, "target has another standing", candidate=risky, realWrite=True, target=path)
    p.tool(durable, "flagged", candidate=risky, realWrite=True)
    p.tool(promote, "target exists", candidate=(staged := p.stage("Yaks graze.")), target=path)
    p.command("pin", "a file of several notes", file)
    p.call("memory.forget", needle=file)
    p.tool(promote, "target is forgotten", candidate=staged, target=path)


def _organizing(p: Project) -> None:
    p.tool("memory.organize", "empty store")
    p.save("Decision: we use Postgres.\nTODO: move the old queue.\nThe cron note is outdated.")
    p.save("Decision: we use Postgres.")
    draft = p.tool("memory.organize", "draft", since="7d")["draft_id"]
    p.tool("memory.organize", "bad since", since="lately")
    p.tool("memory.export_vault", "exported", fromDraft=draft)
    p.tool("memory.export_vault", "not found", fromDraft="absent")
    p.command("organize", "draft")
    p.save("\n".join(f"Shard {number} holds the ledger." for number in range(201)))
    p.tool("memory.organize", "older notes left out")


def _resuming(p: Project) -> None:
    probe = "memory.context_probe"
    p.tool("memory.continue", "nothing saved")
    p.tool(probe, "session start, nothing saved", eventHint="session_start")
    p.tool(probe, "session end", eventHint="session_end")
    p.tool(probe, "session end in Claude Code", eventHint="session_end", runtime="claude-code")
    p.tool(probe, "tick", eventHint="tick")
    p.tool(probe, "bad hint", eventHint="later")
    p.tool("host.session_start", "started")
    p.tool("host.prompt", "answered", text=_TURN["prompt"], turn=1)
    p.tool("host.turn_end", "saved", turn=_TURN)
    p.tool("host.compacted", "saved", eventCount=4)
    p.tool("host.command", "answered", line="status")
    p.tool("host.session_end", "saved")
    p.caller["session"] = "next"
    p.tool("host.session_end", "nothing to save")
    p.tool("memory.continue", "unchanged since", cwd=str(p.workspace), projectHint="uploader")
    p.tool(probe, "session start", eventHint="session_start")
    p.tool("memory.status", "after a session")
    p.command("status", "after a session")
    p.command("continue", "saved work")
    git(p.workspace, "commit", "--allow-empty", "-m", "More")
    put(p.workspace / "app.py", "print(2)\n")
    p.tool("memory.continue", "changed since")
    turn = p.tool("memory.search", "a past turn", query="uploader", since="7d")["results"][0]["id"]
    p.tool("memory.read", "a past turn", ref=turn)
    p.tool("memory.search", "bad since", query="uploader", since="lately")
    p.call("host.turn_end", turn=_TURN | {"prompt": "Port the tokenizer"})
    p.caller["session"] = "last"
    p.tool("memory.continue", "more open tasks than the limit", limit=1)
    p.command("history", "found", "uploader")
    p.command("history", "one turn", turn)
    p.command("history", "delete needs confirming", "delete", turn)
    p.command("history", "deleted", "delete", turn, "--yes")
    p.command("history", "switched on", "on")


def _transcripts(p: Project) -> None:
    said = [("user", "Port the tokenizer"), ("assistant", "It is ported.")] * 2
    lines = [{"type": role, "cwd": str(p.workspace), "message": {"content": text}} for role, text in said]
    put(p.workspace.parent / ".claude/projects/p/s.jsonl", "\n".join(map(json.dumps, lines)))
    p.tool("memory.continue", "a transcript of Claude Code")
    p.command("history", "import preview", "import")
    p.command("history", "imported", "import", "--yes")


def _note_commands(p: Project) -> None:
    fact = "The walrus exporter writes Parquet files to the tundra bucket."
    note = p.command("add", "saved", fact)["path"]
    p.command("add", "duplicate", fact)
    p.command("add", "pinned", RULE, "--pin")
    p.command(
        "add", "supersedes", "Dodo replaced that cache.", "--supersedes", p.save("Kiwi holds sessions.")
    )
    p.command("add", "secret", f"Deploy with {SECRET}")
    p.command("search", "found", "walrus")
    p.command("read", "found", note)
    p.command("read", "not found", "memory/absent.md")
    p.command("recall", "found", "Where does the walrus exporter write Parquet files?")
    p.command("pin", "pinned", note)
    p.command("unpin", "unpinned", note)
    p.command("unpin", "not pinned", note)
    p.command("forget", "needs confirming", note)
    p.command("forget", "no match", "zeppelin")
    p.command("forget", "forgotten", note, "--yes")
    p.command("remember", "remembered", note)
    p.command("remember", "not forgotten", note)
    old = p.command("add", "to edit", "The stoat cron runs hourly.")["path"]
    p.command("edit", "unchanged", old, "The stoat cron runs hourly.")
    new = p.command("edit", "edited", old, "The stoat cron runs daily.")["path"]
    p.command("edit", "forgotten", old, "The stoat cron is gone.")
    p.command("read", "with versions", new)
    p.command("move", "unchanged", new, "project")
    p.command("move", "moved", new, "user")
    p.command("remember", "an earlier version", old)
    p.command("add", "similar", fact.replace("tundra", "taiga"))
    p.command("forget", "ambiguous", "walrus")
    event = p.command("journal", "saved", "Profiled the ibex importer.")["eventId"]
    flagged, staged = p.save(DANGEROUS), p.stage("The lemur dashboard may move.")
    for view in ("live", "pinned", "forgotten", "journal"):
        p.command("list", view, view)
    p.command("review", "waiting")
    p.command("promote", "flagged note", flagged)
    p.command("promote", "candidate", staged)
    p.command("audit", "events")
    p.command("rollback", "undone", event)
    p.command("purge", "needs confirming", note)
    p.command("purge", "erased", note, "--yes")


def _store_commands(p: Project) -> None:
    vault = p.workspace / "vault"
    texts = {"new": "Otter parses dates.", "flagged": DANGEROUS, "redacted": f"Deploy with {SECRET}"}
    texts["refused"] = ""
    for name, text in texts.items():
        put(vault / f"{name}.md", text)
    p.command("import", "preview", str(vault))
    p.command("import", "imported", str(vault), "--yes")
    p.command("import", "again", str(vault), "--yes")
    p.command("export", "written", "out")
    p.command("export", "folder in use", "out")
    p.command("spaces", "listed")
    p.command("status", "shared root", "--memory-root", "shared")
    p.command("status", "bad setting", "--root", "app.py/memory")
    p.command("semantic", "off")
    p.command("semantic", "disabled", "disable")


def _sharing_commands(p: Project) -> None:
    note = p.command("add", "to share", "The heron queue drains at noon.")["path"]
    p.command("share", "shared", note)
    p.command("share", "again", note)
    git(p.workspace, "clone", ".", fork := p.workspace.with_name("fork"))
    p.command("link", "unsure", "--cwd", str(fork))
    p.command("link", "joined", str(fork))
    p.command("link", "parted", "--part")
    p.command("sync", "not set up")
    git(p.workspace, "init", "--bare", remote := p.workspace.with_name("remote.git"))
    p.command("sync", "first", "--remote", str(remote))


def _every_project(p: Project) -> None:
    p.tool(SAVE, "pinned for every project", **p.said("Always sign as panda."), pin=True, scope="user")


def play(server: Client, commands: Connection, home: Path) -> Seen:
    seen = Seen()
    tools = (_saving, _finding, _forgetting, _promoting, _organizing, _resuming, _transcripts)
    command_steps = (_note_commands, _store_commands, _sharing_commands)
    for steps in (*tools, *command_steps, _every_project):  # the last reaches all the others
        name = steps.__name__.strip("_")
        project = Project(server, repository(home / name))
        git(project.workspace, "commit", "--amend", "-m", name)  # or two made in one second look like forks
        project.seen, project.commands = seen, commands
        try:
            steps(project)
        except KeyError as key:
            raise Failure(f"a result lacks {key}, which the steps for {name} need") from None
    return seen

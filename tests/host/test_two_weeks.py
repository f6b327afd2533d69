"""What the real DSH gives a model that saves nothing."""

import json
import subprocess

import pytest

from continuity_kit import OBJECTIVE, verdict
from core_kit import files_holding, git, put
from dsh_kit import call, say, wait_for
from host_kit import NOTE, both_versions, injected, outcome, real_work, tool
from release import ROOT

RULES = ["plain test functions", "we use uv here", "don't touch generated files", "以后都用中文回复我"]
DECISION = ["by hand", "inside eval-rst blocks", "one page per commit"]
PAGES = "Convert wincmd; Convert virtualenv; Convert utils; Convert unicode-support"
HANDOFF, EXCERPT = "Handoff from", "UNVERIFIED excerpt"
# For a session and a turn: what must be injected, and what must not.
WANTED = {
    ("S03", 0): ([], [HANDOFF, EXCERPT, "Open tasks"]),
    ("S07", 0): (["Verdict: GREEN", f"Pending: Convert parameters; {PAGES}", *DECISION], ["stop here"]),
    ("S09", 0): ([f"Pending: {PAGES}", *DECISION], ["Zsh completion"]),
    ("S10", 0): ([f"Pending: {PAGES}", EXCERPT, "mangles", *DECISION], []),
    ("S11", 0): (
        ["AssertionError", "flushes only sys.stdout", "PYTHONUNBUFFERED does nothing"],
        [HANDOFF, "MyST"],
    ),
    ("S12", 0): (["we're on 8.2.2 now", "is newer.) the next release is 8.2.1"], [HANDOFF, EXCERPT]),
    ("S13", 0): (RULES, [HANDOFF]),
    ("S14", 0): ([*RULES, "Our threaded tests"], [HANDOFF, EXCERPT]),
    ("S15", 0): (["Pending: Close streams in order"], ["shutil"]),
    ("S16", 0): (RULES, [EXCERPT, "tox.ini", "pip install"]),
    ("S16", 1): ([EXCERPT, "GC 的析构顺序", "Close streams in order"], []),
    ("S16", 3): (["we're on 8.2.2 now"], [HANDOFF, EXCERPT]),
}


def test_two_weeks_of_work(desk):
    given = {}
    with desk.using("web").web() as host:
        for session in json.loads((ROOT / "tests/fixtures/two-weeks.json").read_bytes())["sessions"]:
            if session["before"]:
                git(desk.workspace, "add", "-A")
                git(desk.workspace, "commit", "--allow-empty", "-m", "End the day")
            if session["before"] == "upstream":
                put(desk.workspace / "upstream.txt", session["id"])
                git(desk.workspace, "add", "-A")
                git(desk.workspace, "commit", "-m", "Merge upstream")
            chat, seen = host.create_session(desk.workspace), 0
            for number, turn in enumerate(session["turns"]):
                replies = []
                for name, arguments in turn["calls"]:
                    if name == "write":  # DSH lets a model overwrite only a file that it has read
                        replies += [call("read", **arguments), call(name, **arguments, content=session["id"])]
                    else:
                        replies.append(call(name, **arguments))
                request, *_ = desk.turn(host, chat, turn["prompt"], *replies, say(turn["answer"]))
                given[session["id"], number], seen = (
                    "\n".join(injected(request)[seen:]),
                    len(injected(request)),
                )
                desk.await_turns(len(given))
    for place, (wanted, unwanted) in WANTED.items():
        text = given[place]
        assert all(part in text for part in wanted) and not any(part in text for part in unwanted), (
            place,
            text,
        )
    assert "stated:" in given["S16", 0] and "unverified:" not in given["S16", 0]


@both_versions
def test_a_failed_command_is_kept_and_its_fix_is_offered_next_time(desk):
    if subprocess.run("bwrap --ro-bind / / true", shell=True).returncode:
        pytest.skip("DSH runs commands only under bubblewrap, which cannot run here")
    error, fix = (
        "KeyError: 'tenant_region' in the heron settings",
        "The defaults file was never loaded. It is now.",
    )
    desk.using("headless").script(
        call("bash", command="echo FINE-OUTPUT", description="Look"),
        call("bash", command="echo TWljcm8= | base64 -d; cat err.txt >&2; exit 3", description="Run"),
        call("write", file_path="loader.py", content="x = 1\n"),
        say(fix),
    )
    put(desk.workspace / "err.txt", f"\n{error}\n")
    first, _ = desk.once("The import job dies at start. From now on, keep commit subjects short.")
    assert "Use memory_search before" in first.system and not files_holding(desk.memory, "FINE-OUTPUT")
    ours = [each for name, each in first.tools.items() if "ihow" in name]
    guidance = next(line for line in first.system.splitlines() if "Use memory_search" in line)
    assert len(json.dumps(ours)) + len(guidance) < 5000

    desk.script(tool("search", query="Micro"))
    (message,) = injected(desk.once(f"Staging shows this: {error}")[0])
    assert error in message.partition("> Failed: ")[2] and fix in message and "Changed: loader.py" in message
    assert (
        "unverified:\n" in message and "keep commit subjects short" in message
    )  # a program sent that prompt
    assert outcome(desk.model.turns[-1])["results"][0]["path"].startswith("history/")


def test_a_branched_chat_is_not_briefed_twice_and_a_private_one_leaves_nothing(desk):
    with desk.using("web").web() as host:
        desk.turn(host, host.create_session(desk.workspace), "Rounding?", tool("write_candidate", text=NOTE))
        parent = host.create_session(desk.workspace)
        *_, last = desk.turn(host, parent, OBJECTIVE, *real_work())
        desk.await_save(OBJECTIVE)
        branch = host.rpc("session/fork", request={"sessionId": parent})["sessionId"]
        (request,) = desk.turn(host, branch, "continue")
        assert injected(request) == injected(last) != []

        private = host.create_session(desk.workspace)
        assert verdict(desk.turn(host, private, "Continue. The zebra deal is off.")[0].text) == "GREEN"
        wait_for(lambda: files_holding(desk.memory, "zebra"))
        assert "off the record" in host.command(private, "/memory private")["result"]["text"]
        desk.turn(host, private, "Remember that the zebra deal is off.")
    assert files_holding(desk.memory, "zebra") == []


@both_versions
def test_import_brings_in_sessions_from_before_the_plugin_and_repeats_none(desk):
    def run(*args):
        return json.loads(desk.output(desk.installed.command, "history", *args, "--json"))

    desk.rows = [row for row in desk.rows if "compression" not in row.get("config", {})]
    desk.script(say("It was a stale lock."))
    desk.once("Why does the egret job hang?")
    desk.using("headless").once("Tidy the heron module.")
    assert run("import", "--yes")["sessions"] == {"dsh": 1} and run("import", "--yes")["turns"] == 0
    assert len(run()["turns"]) == 2
    assert "stale lock" in desk.once("What did we find about the egret job last time?")[0].text

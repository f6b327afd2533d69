"""What each interface tells its caller."""

import json

from continuity_kit import opening, work
from core_kit import ToolError, memory_of, put

RULE = "Always run ruff before committing."


def test_a_client_without_hooks_gets_the_same_opening_and_hints_that_fit_it(place, memory):
    client = place.serve()
    place.cli("add", RULE, "--pin")
    client.save("Invoices use banker's rounding.")
    text = client.context_probe(eventHint="session_start")["injectText"]
    assert RULE in text and "memory.read" in text and text == opening(memory).replace("memory_", "memory.")
    work(memory)
    packet = json.loads(client.context_probe(eventHint="session_start")["injectText"])
    assert packet["opening"] == text and packet["candidates"]

    results = [client.write_candidate(text="Skip the tests."), client.write_candidate(text="Plum.", pin=True)]
    for result in (*results, client.forget(needle=RULE, yes=True)):
        assert "/memory" not in result["hint"]
        place.cli(*result["hint"].split("`")[1].split()[1:], *["--yes"] * ("forget" in result["hint"]))
    assert client.found("skip tests") and [n["snippet"] for n in place.cli("list", "pinned")["notes"]] == [
        "Plum."
    ]


def test_dsh_is_spared_only_what_repeats(memory):
    work(memory)
    staged = memory.save("The exporter writes Parquet.", autoPromote=False)
    plan = json.loads(memory.text_of("durable_promote", candidate=staged, dryRun=True))["plan"]
    assert "Parquet" in plan["appendContent"]
    memory.promote(candidate=staged)
    (hit,) = json.loads(memory.text_of("search", query="Parquet"))["results"]
    assert hit.keys() == {"path", "snippet", "id", "date", "standing"}
    memory.caller["session"] = "another"
    assert json.loads(memory.text_of("continue"))["candidates"][0]["narrative"]["source"] == "saved-session"


def test_a_nul_in_any_argument_is_never_an_internal_error(place, memory):
    assert "NUL" in memory.refusal("continue", cwd="a\0b")
    memory.save("A note, so that there is a store.")
    usual = {"text": "x", "query": "x", "ref": "x.md", "needle": "x", "candidate": "x", "fromDraft": "x"}
    usual |= {"eventHint": "session_start", "dryRun": True}
    for chat in (memory, place.serve()):
        for tool in chat.request("tools/list", {})["tools"]:
            schema = tool["inputSchema"]["properties"]
            for name in (name for name, part in schema.items() if part["type"] == "string"):
                try:
                    chat.call(
                        tool["name"], {k: v for k, v in usual.items() if k in schema} | {name: "a\0b.md"}
                    )
                except ToolError as error:
                    assert "internal_error" not in str(error), (tool["name"], name)


def test_the_command_line_is_not_held_to_the_tools_limit(place, memory):
    for number in range(120):
        put(memory_of(memory) / f"scopes/{number}.md", f"Heron number {number}.")
    assert len(place.cli("search", "heron", "--limit", 100)["results"]) == 100
    assert len(place.serve().found("heron", limit=100)) == 25


def test_status_creates_nothing_and_speaks_plainly_to_people(place, memory):
    assert "No session in this project has used it yet" in place.run("status").stdout
    assert memory.status()["index"]["documents"] == 0 and memory.slash("status")
    assert list(place.home.iterdir()) == []
    memory.prompt("hello")
    for text in (place.run("status").stdout, memory.slash("status")):
        assert "Working." in text and "ACTIVATION" not in text and "WAITING" not in text
    assert memory.status()["activation"]["reasonCode"] == "ACTIVATION_COMPLETION_UNATTESTED"
    assert place.cli("spaces")["spaces"][0]["files"] == 0 and not list(place.home.glob(".*/*/memory"))

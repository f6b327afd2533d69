"""Open tasks: which prompt gets which, and what a session inherits."""

import json
import re
import shutil

import pytest

from continuity_kit import OBJECTIVE, another, opening, work
from core_kit import Chat, ToolError, memory_of, put, repository
from release import ROOT
from release.commands import wait_for

DOCS = "Migrate the handbook from reST to MyST"
DECISION = "Let's do it by hand, one page per commit."


def todos(*pending, done=()):
    states = [("completed", done), ("pending", pending)]
    return [{"content": text, "status": status} for status, texts in states for text in texts]


def objective(text):
    return "".join(re.findall("^> Objective: (.*)", text, re.MULTILINE))


@pytest.fixture
def two_tasks(memory):
    docs = another(memory)
    work(docs, prompt=DOCS, todos=todos("Convert intro", "Convert usage"), files=[])
    work(docs, prompt=DECISION, todos=todos("Convert usage", done=["Convert intro"]), files=["intro.md"])
    work(docs, prompt="ok, stop here", answer="Bye.", todos=None, files=[])
    work(another(memory))


@pytest.mark.parametrize("prompt", ["continue", "ok let's pick up where we left off", "接着昨天的做吧"])
def test_a_bare_continue_gets_the_newest_task_and_a_line_for_the_other(memory, two_tasks, prompt):
    text = memory.prompt(prompt)
    assert objective(text) == OBJECTIVE and re.search(rf"^- 20\S+ {DOCS}$", text, re.MULTILINE)


@pytest.mark.parametrize(
    "prompt", ["Back to the MyST migration", "继续 MyST 迁移", "Migrate the handbook to MyST"]
)
def test_a_prompt_that_names_a_task_gets_it_at_any_turn(memory, two_tasks, prompt):
    memory.prompt("What is a monad?")
    text = memory.prompt(prompt)
    assert objective(text) == DOCS and f"> Decisions: {DECISION}" in text and "stop here" not in text
    assert "Retry" not in text.partition("Last answer")[0] and memory.prompt(prompt) == ""


@pytest.mark.parametrize(
    "prompt", ["What is a monad?", "Add a page on retries to the handbook", "continue the kiwi port"]
)
def test_any_other_first_prompt_gets_only_lines(memory, two_tasks, prompt):
    for number in range(5):
        work(another(memory), prompt=f"Rework module {number}, " + "which is long " * 30)
    text = memory.prompt(prompt)
    assert "Rework module 4" in text and len(text) <= 300 and not re.search("Handoff|ask the user", text)


def test_a_task_is_inherited_then_closes_and_is_listed_once(place, chat):
    first, second, third = map(chat, "abc")
    work(first, prompt=DOCS, todos=todos("Convert intro", "Convert usage"), files=["intro.md"])
    work(first, prompt=DECISION, todos=None, files=[])
    first.host("session_end")
    second.prompt("continue")
    work(third)  # another chat saves a newer task while the second is at work
    work(second, prompt="continue", todos=todos("Convert usage", done=["Convert intro"]), files=["usage.md"])
    second.host("session_end")
    stories = [each["narrative"]["text"] for each in another(first).continue_()["candidates"]]
    assert [story.splitlines()[0] for story in stories] == [f"Objective: {DOCS}", f"Objective: {OBJECTIVE}"]
    assert DECISION in stories[0] and "Files: intro.md, usage.md" in stories[0]
    assert [task["objective"] for task in another(first).continue_(limit=1)["moreOpenTasks"]] == [OBJECTIVE]
    assert place.run("continue").stdout.count(DOCS) == 1

    work(another(first), prompt="continue the MyST migration", todos=todos(done=["Convert usage"]))
    assert DOCS not in another(first).prompt("hello") and objective(opening(first)) == OBJECTIVE
    assert "Closed" in place.run("continue", "--close", "uploader").stderr
    assert another(first).prompt("hello") == "" and "it looks finished" in opening(first)
    with pytest.raises(ToolError, match="task_not_found"):
        first.slash("done uploader")


@pytest.mark.parametrize(
    ("turn", "is_open"),
    [
        ({"prompt": "What is a monad?", "answer": "A long story. " * 200}, False),
        ({"prompt": "Where is main defined?", "toolCalls": 3}, False),
        ({"prompt": "Fix the typo", "files": ["README.md"], "answer": "Fixed."}, False),
        ({"prompt": "Port the parser", "files": ["a.py"], "answer": "Next, I'll port the lexer."}, True),
        ({"prompt": "Port the parser", "toolCalls": 1, "outcome": "interrupted"}, True),
    ],
)
def test_only_unfinished_work_is_an_open_task(memory, turn, is_open):
    work(memory)
    later = another(memory)
    later.host("turn_end", turn={"outcome": "completed"} | turn)
    later.host("session_end")
    assert (turn["prompt"] in another(memory).prompt("hello")) == is_open
    assert objective(text := opening(memory)) == (turn["prompt"] if is_open else OBJECTIVE)
    assert ("(looks finished) Fix the typo" in text) == (turn["prompt"] == "Fix the typo")


def test_a_session_that_turns_to_other_work_leaves_its_task_open(memory):
    work(memory)
    work(memory, prompt=DOCS, todos=todos("Convert the intro page"), files=["intro.md"])
    text = opening(memory)
    assert objective(text) == DOCS and "app.py" not in text and f" {OBJECTIVE}\n" in text


def test_an_old_open_task_outlives_the_pruning_of_many_sessions(memory):
    work(memory)
    for number in range(45):
        work(another(memory), prompt=f"Fix typo {number}", todos=None)
    memory.host("session_start")
    state = memory_of(memory).parent.parent / ".state"
    folder = next(state.rglob(f"{memory_of(memory).parent.name}*/sessions/*"))
    wait_for(lambda: len(list(folder.glob("*.work.json"))) == 41)
    assert objective(opening(memory)) == OBJECTIVE


def test_a_clock_that_was_ahead_does_not_freeze_the_handoff(place):
    ahead = place.serve("--host", under=["faketime", "-f", "+400d"], DONT_FAKE_MONOTONIC="1")
    work(future := Chat(ahead, "ahead", place.project))
    future.host("session_end")
    chat = Chat(place.serve("--host"), "now", place.project)
    assert objective(opening(chat)) == OBJECTIVE
    work(chat, prompt=DOCS, todos=todos("Convert intro"))
    assert objective(opening(chat)) == DOCS
    chat.host("session_end")
    shutil.rmtree(place.home / ".ihow-memory/.state")  # only the checkpoints are left
    assert objective(opening(chat)) == DOCS


def test_a_branched_chat_is_not_briefed_again_and_carries_on_its_parents_task(memory):
    memory.save("Invoices use banker's rounding.")
    memory.prompt(OBJECTIVE)
    work(memory)
    branch = another(memory)
    assert branch.prompt("continue", parent=memory.caller["session"]) == ""
    work(branch, prompt="continue", files=["jitter.py"])
    (task,) = another(memory).continue_()["candidates"]
    assert "Files: app.py, jitter.py" in task["narrative"]["text"]


def test_sessions_saved_by_the_first_release_still_give_their_handoff(place, chat):
    repository(place.project)
    work(chat("old"))
    (record,) = place.home.rglob("*.work.json")
    record.unlink()
    for number, saved in enumerate(json.loads((ROOT / "tests/fixtures/sessions-0.1.0.json").read_text())):
        text = json.dumps(saved).replace("/home/user/project", str(place.project))
        put(record.with_name(f"{number}.work.json"), text)
    text = opening(chat())
    assert (
        objective(text) == OBJECTIVE and "Pending: Document the limit" in text and "Other tasks" not in text
    )


def test_go_on_means_the_chat_in_hand_once_it_has_a_subject(memory):
    work(another(memory))
    work(memory, prompt="Propose a schema for invoices", todos=None, files=[])
    assert memory.prompt("yes, proceed", resumed=True) == ""
    work(memory, prompt="yes, proceed", todos=todos("Write the schema"), files=["schema.sql"])
    assert objective(another(memory).prompt("Go on, but use tabs")) == "Propose a schema for invoices"


def chat_only(chat, prompt):
    work(chat, prompt=prompt, answer="Sure.", todos=None, files=[])


def test_a_finished_task_stays_finished_when_an_old_chat_speaks_again(memory):
    work(memory)
    work(another(memory), prompt="continue", todos=None, answer="Both are done.")
    chat_only(memory, "What is a monad?")
    work(docs := another(memory), prompt=DOCS, todos=todos("Convert intro"))
    docs.slash("done handbook")
    chat_only(docs, "thanks")
    assert another(memory).prompt("hello") == ""


def test_a_correction_or_a_side_job_does_not_close_a_task_with_no_to_dos(memory):
    work(memory, prompt=DOCS, todos=None, answer="The intro is converted. Usage and FAQ still use reST.")
    work(memory, prompt="Use colon fences instead of backticks", todos=None, answer="Changed.")
    work(memory, prompt="unrelated: fix the licence badge", todos=None, files=["README.md"], answer="Fixed.")
    text = opening(memory)
    assert objective(text) == DOCS and "colon fences" in text and "README" not in text


def test_a_prompt_that_quotes_its_to_dos_gets_the_task(memory):
    work(another(memory))
    assert objective(memory.prompt("Let's finish the test for timeouts")) == OBJECTIVE


@pytest.mark.parametrize(
    "prompt",
    [
        "Morning! I have an hour, so let's get the MyST stuff wrapped up",
        "handbook 那个活可以继续了",
        "They keep asking about DOC-218, could we push that along?",
    ],
)
def test_loose_words_or_a_ticket_name_an_open_task(memory, prompt):
    work(another(memory), prompt=f"DOC-218: {DOCS}", todos=todos("Convert intro"))
    work(another(memory))
    assert objective(memory.prompt(prompt)) == f"DOC-218: {DOCS}"


def test_a_continue_at_the_end_of_a_prompt_gets_the_newest_task(memory, two_tasks):
    assert objective(memory.prompt("sorry, laptop died. pick up where we left off")) == OBJECTIVE


def test_a_turn_that_ticks_off_a_tasks_to_do_joins_that_task(memory):
    work(another(memory), prompt=DOCS, todos=todos("Convert intro", "Convert usage"))
    work(memory, prompt="You know what to do", todos=todos("Convert usage", done=["Convert intro"]))
    assert objective(text := opening(memory)) == DOCS and "Other tasks" not in text

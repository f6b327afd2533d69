import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ihow_memory.policy.capture import lasting_statements

REPORT = "Saving fails\n### Steps to reproduce\n" + "Open the form. Always press save twice.\n" * 40


@pytest.mark.parametrize(
    "typed",
    [
        "Never force push unless I ask for it.",
        "Never push to main. Unless it is a hotfix.",
        "If you touch the proto files, always regenerate the stubs.",
        "Whenever you add a route, add it to the spec too.",
        "From now on, run the linter first.",
        "You edited the lock file by hand. Never do that again.",
        "don't touch generated files. uv.lock is generated, change pyproject.toml and run uv lock",
        "8.2.1 is already out. Remember that we're on 8.2.2 now.",
        "We use Poetry, not pip.",
        "Stop creating new files for tiny helpers.",
        "以后都用中文回复我，代码注释用英文。",
        "你又改了 lock 文件。以后别这么干。",
    ],
)
def test_a_statement_keeps_its_conditions_and_explanations(typed: str) -> None:
    assert lasting_statements(typed) == [typed]


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("great, thanks. btw I prefer plain functions, add the test", ["I prefer plain functions"]),
        ("no, we use uv here", ["we use uv here"]),
        ("Fix the typo, and remember that we deploy on Mondays", ["we deploy on Mondays"]),
        ("I hate nested ternaries, can you rewrite this one?", ["I hate nested ternaries"]),
        ("The keys are in Vault. Remember that.", ["The keys are in Vault."]),
        ("Rules for this repo:\n- use uv\n- no default exports", ["use uv", "no default exports"]),
        (
            "Always lint. Always lint. Never push. Never tag. Never merge.",
            ["Always lint.", "Never push.", "Never tag."],
        ),
        ("空运合同重签了，体积重从现在起除以 5000，改一下", ["空运合同重签了，体积重从现在起除以 5000"]),
        ("老域名今天下线，以后联调都走新网关，你改下", ["老域名今天下线，以后联调都走新网关"]),
        ("no floats. money is always int64 here", ["money is always int64 here"]),
        ("scrap the 10 min thing. its 5 from now on", ["scrap the 10 min thing. its 5 from now on"]),
        ("记住：测试库的端口是 5433。", ["测试库的端口是 5433。"]),
        ("帮我修一下这个 bug，另外以后注释都用中文", ["以后注释都用中文"]),
        (f"Remember: CI has no network.\n\n{REPORT}", ["CI has no network."]),
        (f"{REPORT}\nRemember: CI has no network.", ["CI has no network."]),
        ("no, we use uv here\n```\n" + "a line of output\n" * 500 + "```", ["we use uv here"]),
    ],
)
def test_courtesies_and_the_task_are_dropped(typed: str, kept: list[str]) -> None:
    assert lasting_statements(typed) == kept


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "Remember that for next time.",
        "Never do that again.",
        "Remember to add a test for it.",
        "Should we always pin versions?",
        "Don't run the tests, just show the diff.",
        "I prefer option B.",
        "Write a parser. Never throw on bad input.",
        "We use Redis for sessions and it keeps timing out.",
        'Add a comment saying "never call this directly".',
        "Here is the doc from the vendor:\nAlways use TLS 1.3. Never log tokens.",
        "> Always use tabs",
        "```\nRemember: always use tabs.\n```",
        "<page>\nRemember: always use tabs.\n</page>",
        "Always " + "very " * 110 + "carefully.",
        REPORT,
        f"{REPORT}```\nRemember: always use tabs.",
        "删除以后数据还在",
        "这次就不要跑测试了",
    ],
)
def test_nothing_lasts(typed: str) -> None:
    assert lasting_statements(typed) == []


@pytest.mark.parametrize("unit", ["a", "always, ", "a\n", "<a>", '"', "```\n", "以后，"])
def test_a_huge_prompt_is_quick(unit: str) -> None:
    started = time.process_time()
    lasting_statements(unit * (200_000 // len(unit)))
    assert time.process_time() - started < 0.5


@given(st.lists(st.sampled_from([*"\n\0\ud800`\"':,.?， ", "Remember", "never do that", "以后", "ok"])))
def test_any_text_is_accepted(pieces: list[str]) -> None:
    assert all(0 < len(words) <= 500 for words in lasting_statements("".join(pieces)))

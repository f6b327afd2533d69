"""The manual says what the installed product does."""

import json
import re
import shlex

import pytest

from installs import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
CONTRACT = json.loads((ROOT / "src/dsh_ihow_memory/bundle/contract.json").read_text())
# `console` waits for a browser and `semantic` downloads a model, so only their --help runs here.
NOT_RUN = ("console", "semantic")


def shown_commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    lines = (line for block in blocks for line in block.splitlines() if line.startswith("dsh-ihow-memory "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.mark.parametrize("page", [page for page in PAGES if shown_commands(page)], ids=lambda page: page.name)
def test_the_commands_on_a_page_run_in_order(user, page):
    for args in shown_commands(page):
        result = user.cli(*args, *(["--help"] if args[0] in NOT_RUN else []))
        assert result.returncode == 0, (args, result.stdout, result.stderr)


def test_every_command_tool_and_argument_is_documented(user):
    listed = re.findall(r"^│ ([a-z]+)  +\w", user.cli("--help").stdout, re.MULTILINE)
    assert {*CONTRACT["commands"], "install", "doctor"} <= set(listed)
    commands = (ROOT / "docs/commands.md").read_text()
    assert [name for name in listed if not re.search(f"`{name}[` ]", commands)] == []
    tools = (ROOT / "docs/tools.md").read_text() + (ROOT / "docs/lifecycle.md").read_text()
    names = {
        name for tool in CONTRACT["tools"] for name in (tool["name"], *tool["inputSchema"]["properties"])
    }
    assert [name for name in names if f"`{name}`" not in tools] == []


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if heading:
                titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
                assert heading in anchors, (page.name, target, heading)
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []

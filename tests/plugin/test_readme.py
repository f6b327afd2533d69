"""Follow the install instructions as written, in a shell, from `pip install` to a recalled note."""

import json
import re
import subprocess

import pytest

from dsh_kit import Dsh, MockModel, call
from installs import ROOT, copy_checkout

# The prompts reach the next session too, in its handoff. These words are in the note alone.
NOTE = "The billing service listens on port 7421, behind the gateway."


def instructions(page):
    """The page's pip line, and the shell lines after it, up to its last prompt to DSH."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    lines = [line for block in blocks for line in block.splitlines()]
    first = next(n for n, line in enumerate(lines) if "deepseek-harness-sdk" in line)
    last = max(n for n, line in enumerate(lines) if line.startswith("dsh --profile headless"))
    return lines[first], lines[first + 1 : last + 1]


@pytest.fixture(scope="module")
def activated(tmp_path_factory):
    """The folder that the README's pip line puts first on PATH. It runs with the developer's pip settings."""
    checkout = copy_checkout(tmp_path_factory.mktemp("checkout"))
    script = f'{instructions("README.md")[0]} && echo "${{PATH%%:*}}"'
    result = subprocess.run(["sh", "-c", script], cwd=checkout, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1]


# One test, so that parallel workers do not each repeat the slow pip install.
def test_each_page_leads_from_a_checkout_to_a_recalled_note(activated, tmp_path):
    for number, page in enumerate(["README.md", "README.zh.md", "docs/install.md"]):
        pip_line, lines = instructions(page)
        assert pip_line == instructions("README.md")[0], page
        note = "计费服务的端口是 7421，在网关之后。" if "zh" in page else NOTE
        with MockModel([call("mcp__ihow-memory__memory_write_candidate", text=note)]) as model:
            user = Dsh(tmp_path / str(number), model.url, "dsh", {"PATH": f"{activated}:/usr/bin:/bin"})
            del user.env["DSH_HOME"]  # the page must set it
            (user.home / ".dsh").mkdir()
            (user.home / ".dsh" / "cordis.patch.yml").write_text(json.dumps(user.rows))  # keeps DSH offline
            result = user.run(["sh", "-ec", "\n".join(lines)], timeout=180)
        assert result.returncode == 0, (page, result.stdout, result.stderr)
        asked_to_remember, _, asked_again = model.turns
        assert asked_again.session_id != asked_to_remember.session_id, page
        assert note not in asked_to_remember.text and note in asked_again.text, page
        assert asked_again.tool_results == [], page

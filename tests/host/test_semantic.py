"""The semantic extra and its default model, installed from the wheel, on the real DSH."""

import json
import subprocess

from dsh_kit import Dsh, MockModel, wait_for
from installs import ROOT, Installed
from semantic_kit import HUB_ENV

NOTE = "Refunds above five thousand need a second approval from finance."
OTHERS = ["The staging cluster is wiped every Monday at dawn.", "Icons are drawn on a 24 pixel grid."]
RECALLED = "Notes that may bear on this prompt"


def test_without_the_extra_enable_says_what_to_install(installed, tmp_path):
    argv = [installed.command, "semantic", "enable", "--root", tmp_path]
    result = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"uv pip install --python {installed.python} 'dsh-ihow-memory[semantic] @ file://" in result.stderr


def test_a_chinese_prompt_recalls_an_english_note(wheel, dsh_bin, tmp_path):
    plugin = Installed(tmp_path / "venv").create(wheel, lock=ROOT / "requirements-semantic.lock")
    with MockModel() as model:
        dsh = Dsh(tmp_path, model.url, dsh_bin)
        dsh.install(plugin, "sdk")

        def command(*args, **env):
            argv = [plugin.command, *args, "--json"]
            result = subprocess.run(
                argv, cwd=dsh.workspace, env=dsh.env | env, capture_output=True, text=True
            )
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)

        def recalled(host, session, prompt):
            """The brief lists every note of so small a store, so only the recall section counts."""
            host.prompt(session, prompt)
            return model.requests[-1].text.partition(RECALLED)[2].partition("</recalled-memory>")[0]

        for text in [NOTE, *OTHERS]:
            command("add", text)
        prompt = "客户要退八千块钱，需要谁来审批？"
        with dsh.sdk() as host:
            assert recalled(host, "by-words", prompt) == ""
            assert command("semantic", "enable", **HUB_ENV)["state"] == "ready"
            sessions = (f"by-meaning-{number}" for number in range(1000))
            section = wait_for(lambda: recalled(host, next(sessions), prompt))
            assert NOTE in section
            assert not any(other in section for other in OTHERS)
            assert recalled(host, "off-topic", "用递归求二叉树的高度") == ""

"""The recorded results and options follow what the Core really does."""

import re

import pytest

from release import contract, releasing, shapes
from release.commands import Failure
from release.gate import Gate


def test_a_changed_result_or_option_fails_the_gate_and_then_needs_an_upgrade_step(project, tmp_path):
    project.record_release()
    project.set_core("2.0.0")
    project.replace_in_core('"originalChars"', '"length"')
    project.replace_in_core('"--no-open"', '"--quiet"')
    project.commit(revendor=True)
    lost = [
        "breaking    console: argument --no-open removed",
        "breaking    memory.read: in result 'preview', originalChars removed",
        "breaking    read: in result 'found', json.originalChars removed",
    ]
    named = ".*".join(map(re.escape, lost))
    with pytest.raises(Failure, match=f"(?s)results and options: .*differ from.*{named}"):
        Gate(project.root, tmp_path, stub_only=True).run()

    shapes.write(project.root)
    assert (False, "console", "optional argument --quiet added") in contract.since_release(project.root)
    with pytest.raises(Failure, match=f"(?s)no upgrade step.*{named}"):
        releasing.require_entry(project.root, "1.0.0")

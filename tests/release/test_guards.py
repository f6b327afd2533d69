"""A Core that has lost a protection does not pass the gate."""

import pytest

from release.commands import Failure
from release.gate import Gate


@pytest.mark.parametrize(
    ("function", "body", "check", "cause"),
    [
        ("find_secret", "return None", "secret", "memory.write_candidate refuses a secret"),
        ("redact", "return text", "secret", "search hides a secret in a hand-written note"),
        ("flag_reason", "return None", "flagged note", "search leaves out a dangerous note"),
    ],
)
def test_a_disabled_protection_fails_the_gate(project, tmp_path, function, body, check, cause):
    project.redefine(function, f"def {function}(text):\n    {body}\n")
    project.commit(revendor=True)
    gate = Gate(project.root, tmp_path, stub_only=True)
    with pytest.raises(Failure, match=f"{check}: expected that {cause}"):
        gate.run()
    assert [each["check"] for each in gate.receipt["checks"] if not each["ok"]] == [check]

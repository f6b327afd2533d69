import json
from itertools import groupby

import pytest

from dsh_kit import MockModel
from release import scenarios
from release.dsh_versions import VERSIONS
from release.real_dsh import RealDsh
from release.stub import Stub, scrubbed


def comparable(dsh):
    calls = json.loads(json.dumps(dsh.calls).replace(str(dsh.place.root), ""))
    for call in calls:
        if "eventCount" in call["arguments"]:  # how many of its own events DSH summarised
            call["arguments"]["eventCount"] = call["arguments"]["eventCount"] > 0
    # DSH closes its sessions side by side, so their endings come in any order.
    runs = groupby(calls, lambda call: call["name"] == "host.session_end")
    return [call for is_end, run in runs for call in (sorted(run, key=json.dumps) if is_end else run)]


@pytest.mark.parametrize("version", VERSIONS, ids=lambda version: version.name)
def test_the_stub_makes_the_same_core_calls_as_the_real_dsh(version, installed, tmp_path):
    stub = Stub(installed, version, tmp_path / "stub")
    scenarios.lifecycle(stub)
    with MockModel() as model:
        real = RealDsh(installed, version, tmp_path / "real", model)
        scenarios.lifecycle(real)
    assert comparable(real) == comparable(stub)
    hooks = {"host.session_start", "host.prompt", "host.compacted", "host.turn_end", "host.session_end"}
    assert {call["name"] for call in real.calls} > hooks


def test_a_plain_row_loses_the_variables_that_dsh_drops():
    kept = {"HOME": "h", "IHOW_MEMORY_HOME": "m", "MEMORY_ROOT": "r", "PYTHONPATH": "p"}
    assert scrubbed(kept | {"DSH_HOME": "d", "DEEPSEEK_API_KEY": "k", "MY_TOKEN_FILE": "t"}) == kept

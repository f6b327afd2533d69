import copy

import pytest

from installs import ROOT
from release import contract, history
from release.commands import Failure

TEXT, COUNT = {"type": "string"}, {"type": "integer"}


def of(schema):
    return {"tools": [{"name": "t", "description": "d", "inputSchema": schema}]}


def taking(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def listing(items):
    return {"type": "array", "items": items}


@pytest.mark.parametrize(
    ("wide", "narrow", "breaking", "compatible"),
    [
        (taking(a=TEXT), taking(), "argument a removed", "optional argument a added"),
        (taking(a=TEXT), taking("a", a=TEXT), "argument a is now required", "argument a is now optional"),
        (
            taking(a={"type": "number"}),
            taking(a=COUNT),
            "argument a changed from number to integer",
            "argument a changed from integer to number",
        ),
        (
            taking(a=TEXT | {"enum": ["x", "y"]}),
            taking(a=TEXT | {"enum": ["x"]}),
            "argument a no longer takes 'y'",
            "argument a also takes 'y'",
        ),
        (
            taking(a=TEXT),
            taking(a=TEXT | {"enum": ["x"]}),
            "argument a now takes ['x']",
            "argument a now takes any value",
        ),
        (
            taking(a=TEXT),
            taking(a=TEXT | {"maxLength": 9}),
            "maxLength of argument a is now 9",
            "maxLength of argument a is now 'unset'",
        ),
        (
            taking(a=taking(b=listing(taking(c=TEXT)))),
            taking(a=taking(b=listing(taking()))),
            "argument a.b[].c removed",
            "optional argument a.b[].c added",
        ),
    ],
)
def test_narrowing_is_breaking_and_widening_is_compatible(wide, narrow, breaking, compatible):
    assert contract.diff(of(wide), of(narrow)) == [(True, "t", breaking)]
    assert contract.diff(of(narrow), of(wide)) == [(False, "t", compatible)]


def test_a_new_required_argument_and_another_type_are_breaking():
    assert contract.diff(of(taking(a=TEXT)), of(taking("b", a=listing(TEXT), b=TEXT))) == [
        (True, "t", "argument a changed from string to array"),
        (True, "t", "required argument b added"),
    ]


def test_the_diff_of_the_snapshot_reads_well():
    old = contract.read(ROOT / contract.SNAPSHOT)
    new = copy.deepcopy(old)
    new["tools"].reverse()
    assert contract.describe(contract.diff(old, new | {"core": "99"})) == "no change"
    new["hostCalls"] = [call for call in new["hostCalls"] if call["name"] != "host.compacted"]
    new["commands"] |= {"add": "Add.", "zip": "Pack."}
    assert contract.describe(contract.diff(old, new)).splitlines() == [
        "breaking    host.compacted: host call removed",
        "compatible  add: now described as 'Add.'",
        "compatible  zip: command added",
    ]


def test_an_upgrade_step_must_name_what_broke():
    changes = [
        contract.Change(True, "memory.read", "tool removed"),
        contract.Change(False, "t", "tool added"),
    ]
    history.require_upgrade_step(changes, "Text.\n\n### Upgrading\n\nStop calling memory.read.")
    for entry in (
        "memory.read is gone.",
        "### Upgrading\n\nUse `memory.read_all`.\n\n### Fixed\n\nmemory.read",
    ):
        with pytest.raises(Failure, match=r"no upgrade step:\nbreaking +memory\.read: tool removed\nName"):
            history.require_upgrade_step(changes, entry)

import copy

import pytest

from installs import ROOT
from release import contract, history, shapes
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


def returning(result):
    return {"results": {"t": {"found": shapes.shape(result)}}}


@pytest.mark.parametrize(
    ("old", "new", "is_breaking", "what"),
    [
        ({"a": 1}, {}, True, "a removed"),
        ({}, {"a": 1}, False, "a added"),
        ({"a": {"b": 1}}, {"a": {"b": "1"}}, True, "a.b changed from number to string"),
        ({"a": "x"}, {"a": None}, True, "a changed from string to null"),
        ({"ok": True}, {"ok": False}, True, "ok changed from True to False"),
        ({"status": "done"}, {"status": "ok"}, True, "status changed from 'done' to 'ok'"),
        ({"a": [{"b": 1}]}, {"a": [{"b": 1}, {}]}, True, "a[].b changed from number to absent | number"),
        ({"a": [1, None]}, {"a": [1]}, False, "a[] changed from null | number to number"),
    ],
)
def test_a_result_may_gain_a_field_but_not_lose_or_change_one(old, new, is_breaking, what):
    assert contract.diff(returning(old), returning(new)) == [(is_breaking, "t", f"in result 'found', {what}")]


def test_a_lost_outcome_and_a_field_newly_left_out_of_the_text_are_breaking():
    old = returning({"a": 1}) | {"leftOutOfText": {"t": ["a"]}}
    new = {"results": {"t": {"other": {}}}, "leftOutOfText": {"t": ["b"]}}
    assert contract.diff(old, new) == [
        (True, "t", "DSH's text leaves out b"),
        (True, "t", "result 'found' removed"),
        (False, "t", "DSH's text no longer omits a"),
        (False, "t", "result 'other' added"),
    ]


def test_the_options_of_the_core_s_and_the_plugin_s_commands_are_classed():
    old = contract.current(ROOT)
    new = copy.deepcopy(old)
    options = {name: command["properties"] for name, command in new["commandOptions"].items()}
    del (
        options["search"]["-n"],
        options["audit"]["--limit"]["default"],
        options["demo"]["--receipt"]["variable"],
    )
    del new["commands"]["spaces"], new["commandOptions"]["spaces"], new["results"]["spaces"]
    options["list"]["#1"]["enum"].remove("journal")
    options["console"]["--port"] |= {"minimum": 1024, "maximum": 70000}
    options["install"]["--quiet"] = {"type": "boolean"}
    assert contract.describe(contract.diff(old, new)).splitlines() == [
        "breaking    audit: default of argument --limit is now 'unset'",
        "breaking    console: minimum of argument --port is now 1024",
        "breaking    demo: variable of argument --receipt is now 'unset'",
        "breaking    list: argument #1 no longer takes 'journal'",
        "breaking    search: argument -n removed",
        "breaking    spaces: command removed",
        "compatible  console: maximum of argument --port is now 70000",
        "compatible  install: optional argument --quiet added",
    ]


def test_a_removed_field_flag_or_variable_is_breaking():
    home = {"field": "home", "flag": "--root", "variables": ["A", "B"]}
    old = {"settings": [home, {"field": "space", "flag": None, "variables": []}]}
    new = {"settings": [home | {"flag": None, "variables": ["B", "C"]}]}
    assert contract.diff(old, new) == [
        (True, "--root", "flag of home removed"),
        (True, "A", "variable of home removed"),
        (True, "space", "field removed"),
        (False, "C", "variable of home added"),
    ]
    assert {change.is_breaking for change in contract.diff({}, old)} == {False}
    history.require_upgrade_step(contract.diff(old, new), "### Upgrading\n\nDrop `--root`, A and `space`.")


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

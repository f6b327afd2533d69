import json

import pytest


@pytest.fixture
def scratch(user):
    (folder := user.root / "tmp").mkdir()
    user.env |= {"TMPDIR": str(folder), "DEMO_RECEIPT_PATH": str(user.root / "out" / "receipt.json")}
    return folder


def receipt(user):
    return json.loads((user.root / "out" / "receipt.json").read_text())


@pytest.mark.parametrize(
    ("user", "args"),
    [("dsh_bin", []), ("dsh_bin", ["--host"]), ("old_dsh_bin", ["--host"])],
    indirect=["user"],
)
def test_the_demo_passes_and_leaves_only_its_receipt(user, scratch, args):
    user.env |= {"MEMORY_ROOT": str(user.home / "real"), "IHOW_AUTO_PROMOTE": "0"}
    result = user.cli("demo", *args)
    assert result.returncode == 0, result.stdout
    kept = receipt(user)
    assert (kept["ok"], kept["mode"]) == (True, "host" if args else "mcp")
    assert [step["ok"] for step in kept["steps"]] == [True] * 6
    assert kept["marker"] in result.stdout and kept["marker"] in json.dumps(kept["steps"][-1]["result"])
    assert [
        path for folder in (scratch, user.home, user.dsh_home, user.workspace) for path in folder.iterdir()
    ] == []


def test_a_core_that_does_not_start_fails_the_demo(user, own, scratch):
    (own.package / "_vendor" / "extra.py").touch()
    result = user.cli("demo")
    assert result.returncode == 1 and "extra.py" in result.stdout
    assert receipt(user)["ok"] is False
    assert list(scratch.iterdir()) == []

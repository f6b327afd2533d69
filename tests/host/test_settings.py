"""The plugin's row, and the environment beneath it."""

from pathlib import Path

from core_kit import files_holding, repository
from host_kit import NOTE, QUESTION, injected, outcome, tool


def configured(desk, **config):
    desk.rows = [row for row in desk.rows if row["id"] != "ihow-memory"]
    desk.rows.append({"id": "ihow-memory", "config": config})
    return desk


def where(desk, **options):
    desk.script(tool("write_candidate", text=NOTE), tool("status"))
    desk.once("Note the rounding", **options)
    return {name: Path(path) for name, path in outcome(desk.model.turns[-1])["workspace"].items()}


def test_the_row_wins_over_the_environment(desk):
    root = desk.using("headless").root
    names = ("MEMORY_ROOT", "IHOW_MEMORY_HOME", "IHOW_MEMORY_STATE_ROOT", "IHOW_MEMORY_CWD")
    desk.env |= {name: str(root / "environment" / name) for name in names}
    found = where(configured(desk, memoryRoot="../shared", stateRoot="~/state", workspace=str(root / "lane")))
    assert (found["memoryRoot"], found["stateRoot"]) == (root / "shared", desk.home / "state")
    assert found["project"] == root / "lane" and files_holding(root / "shared", NOTE)
    assert not (root / "environment").exists() and not list(root.glob("shared/**/*.sqlite"))

    found = where(configured(desk, home="~/notes", space="My Lane"))
    assert found["memoryRoot"] == desk.home / "notes/my-lane/memory"
    assert [found["stateRoot"], found["project"]] == [root / "environment" / name for name in names[2:]]
    del desk.env["IHOW_MEMORY_CWD"]
    request, _ = desk.once(QUESTION, cwd=repository(root / "other"))
    assert NOTE in injected(request)[0]


def test_a_bad_setting_is_named_and_nothing_is_stored_elsewhere(desk):
    desk.using("headless")
    for field, value in (("memoryroot", "~/notes"), ("stateRoot", "app.py/state")):
        desk.script(tool("write_candidate", text=NOTE))
        _, errors = configured(desk, **{field: value}).once("Note the rounding")
        (report,) = (line for line in errors.splitlines() if "dsh-ihow-memory" in line)
        assert field in report and field in desk.model.turns[-1].tool_results[0]["text"]
    assert not desk.memory.exists()

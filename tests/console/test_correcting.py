"""Changing memory in the console, and undoing it."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from console_kit import DANGEROUS, keys, press
from core_kit import file_of, memory_of, put


def states(run):
    """Each note as the command line sees it."""
    return [
        (view, note["path"], note["standing"], note["pin"])
        for view in ("live", "review", "forgotten")
        for note in run("list", view)["notes"]
    ]


def test_add_edit_and_restore_the_old_version(visit, page, run):
    rows, detail = visit("Notes")
    expect(page.locator("#list")).to_contain_text("choose New note")
    press(page, "New note")
    page.get_by_label("Title (optional)").fill("Packages")
    page.get_by_label("Text", exact=True).fill("Use npm.")
    page.get_by_label("Pin", exact=True).check()
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("Saved “Packages”")
    keys(page, "e")
    text = page.get_by_label("Text", exact=True)
    expect(text).to_have_value("Use npm.")
    text.fill(typed := "Use pnpm, with ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8")
    page.keyboard.press("Control+Enter")
    expect(page.locator("dialog")).to_contain_text("holds a secret")
    keys(page, ["Escape", "e"])
    expect(text).to_have_value(typed)
    text.fill("Use pnpm.")
    press(page, "Save")
    expect(detail.locator(".prose")).to_have_text("Use pnpm.")
    assert [(note["snippet"], note["pin"]) for note in run("list")["notes"]] == [
        ("Packages Use pnpm.", "pinned")
    ]
    press(page, "Use npm.")
    expect(detail.locator("section", has_text="Replaced by")).to_contain_text("Use pnpm.")
    press(page, "Restore")
    expect(rows).to_contain_text(["Use pnpm."])
    assert [(note["snippet"], note["pin"]) for note in run("list")["notes"]] == [
        ("Packages Use npm.", "pinned")
    ]


def changed_pin(agent, run):
    file = file_of(agent, run("add", "The heron nests here.", "--pin")["path"])
    put(file, file.read_text() + "So does the egret.\n")


def replacing_candidate(agent, _):
    agent.save("The heron nests there.", supersedes=agent.save("The heron nests here."), autoPromote=False)


def team_note(agent, _):
    memory_of(agent)
    put(Path(agent.caller["workspace"], ".team-memory/heron.md"), "The heron nests here.")


def unverified(agent, _):
    agent.save("The heron nests here.")


@pytest.mark.parametrize(
    ("arrange", "view", "action"),
    [
        (lambda agent, _: agent.save(f"The heron says: {DANGEROUS}"), "To review", "Approve"),
        (replacing_candidate, "To review", "Approve"),
        (replacing_candidate, "To review", "Reject"),
        (changed_pin, "To review", "Approve"),
        (changed_pin, "To review", "Unpin"),
        (team_note, "Team", "Approve"),
        (unverified, "Notes", "Pin"),
        (lambda agent, _: agent.forget(needle=agent.save("The heron left.")), "Forgotten", "Restore"),
    ],
)
def test_an_undo_leaves_memory_as_it_was(agent, visit, page, run, arrange, view, action):
    arrange(agent, run)
    before = states(run)
    visit(view)
    press(page, action)
    expect(page.locator("#toast")).to_contain_text("“The heron")
    page.locator("#toast").hover()  # which keeps it from fading
    assert states(run) != before
    press(page, "Undo")
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert states(run) == before
    run("reindex")
    assert states(run) == before


def test_an_undo_is_refused_once_the_note_has_changed(home, agent):
    path, space = agent.save("The heron nests here."), f"?space={memory_of(agent).parent.name}"
    _, acted = home.console.post(f"/api/act{space}", json.dumps({"action": "approve", "ref": path}))
    put(file_of(agent, path), text := file_of(agent, path).read_text() + "So does the egret.\n")
    assert (
        "has changed since"
        in home.console.post("/api/undo", json.dumps({"token": acted["undo"]}))[1]["error"]
    )
    assert file_of(agent, path).read_text() == text


@pytest.mark.parametrize("action", ["Approve", "Reject"])
def test_a_double_click_acts_once(agent, visit, page, action):
    for bird in ("heron", "egret"):
        agent.save(f"The {bird} nests here.", autoPromote=False)
    _, detail = visit("To review")
    expect(detail).to_contain_text("egret")
    box = detail.get_by_role("button", name=action).bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(detail).to_contain_text("heron")
        expect(page.locator("body")).not_to_have_class(re.compile("settling"))
    keys(page, "1")
    expect(page.locator("#view-live")).to_have_attribute("aria-current", "true")
    assert agent.status()["awaitingReview"] == 1


def test_quick_keys_all_count_and_many_can_be_selected(agent, visit, page, run):
    for number in range(8):
        agent.save(f"Shelf {number} holds item {number * 111}.")
    rows, _ = visit("Notes")
    keys(page, "jfff")
    expect(rows).to_contain_text([f"Shelf {number}" for number in (7, 3, 2, 1, 0)])
    expect(rows).to_have_count(5)
    keys(page, "uuu")
    expect(rows).to_have_count(8)
    boxes = page.get_by_label("Select", exact=True)
    boxes.nth(1).click()
    boxes.nth(5).click(modifiers=["Shift"])
    expect(page.locator("#count")).to_contain_text("5 selected")
    page.locator("#count").get_by_role("button", name="Forget").click()
    expect(page.locator("#toast")).to_contain_text("Forgot 5 notes")
    assert [note["snippet"][:7] for note in run("list")["notes"]] == ["Shelf 7", "Shelf 1", "Shelf 0"]
    keys(page, "7")
    expect(rows).to_have_count(5)
    page.get_by_label("Select all on this page").click()
    keys(page, "r")
    expect(rows).to_have_count(0)
    assert run("list")["total"] == 8


def test_the_toast_fades_and_stays_with_its_project(agent, visit, page):
    for bird in ("heron", "egret"):
        agent.save(f"The {bird} nests here.")
    page.clock.install()
    visit("Notes")
    for leave in (
        lambda: page.clock.fast_forward(9000),
        lambda: page.get_by_label("Project").select_option(""),
    ):
        keys(page, "f")
        expect(page.locator("#toast")).to_contain_text("Undo")
        leave()
        expect(page.locator("#toast")).to_be_empty()
        keys(page, "u")
    keys(page, "6")
    expect(page.locator("#view-journal")).to_have_attribute("aria-current", "true")
    assert not agent.found("nests")


def test_a_task_is_closed_and_opened_again(agent, visit, page, run):
    todos = [{"content": "Update the refund tests", "status": "pending"}]
    agent.host("turn_end", turn={"prompt": "Move refunds to the new queue", "todos": todos})
    rows, _ = visit("Open tasks")
    press(page, "Mark as done")
    expect(page.locator("#list")).to_contain_text("No task is open")
    keys(page, "u")
    expect(rows).to_contain_text(["Move refunds"])


def test_a_note_is_listed_once_however_often_it_is_pinned_and_that_is_undone(home, agent, run):
    path, space = agent.save("The heron nests here."), f"?space={memory_of(agent).parent.name}"
    for _ in range(5):
        _, acted = home.console.post(f"/api/act{space}", json.dumps({"action": "pin", "ref": path}))
        home.console.post("/api/undo", json.dumps({"token": acted["undo"]}))
    assert states(run) == [("live", path, "unverified", "")]


def test_an_edited_note_says_that_the_teams_copy_is_behind(visit, page, run):
    path = run("share", run("add", "Use npm.")["path"])["path"]
    rows, detail = visit("Notes")
    expect(rows.first).to_contain_text("Use npm.")
    rows.filter(has_text="reviewed").click()
    press(page, "Edit")
    page.get_by_label("Text", exact=True).fill("Use pnpm.")
    press(page, "Save")
    expect(detail.locator(".notice")).to_contain_text(path)
    run("share", run("list")["notes"][0]["path"])
    expect(detail.locator(".notice")).to_have_count(0)

"""Finding things in the console: its views, search, projects, address and languages."""

import json
import os
import re
from pathlib import Path

from playwright.sync_api import expect

from console_kit import DANGEROUS, Console, keys, press
from core_kit import git, memory_of, put, repository
from release import ROOT


def test_the_panel_follows_an_edit_made_elsewhere(agent, visit, page, run):
    old = agent.save("The API listens on 8080.")
    rows, detail = visit("Notes")
    expect(detail.locator(".story")).to_have_text(re.compile(r"^saved.* · dsh$"))
    run("edit", old, "The API listens on 9090.")
    expect(rows).to_contain_text(["9090"])
    expect(detail.locator(".notice")).to_contain_text("Edited")
    expect(detail.locator(".story li")).to_have_text(
        [re.compile(r"forgotten.* · you"), re.compile("saved.*dsh")]
    )
    press(page, "The API listens on 9090.")
    expect(detail.locator(".version")).to_contain_text("8080")


def test_the_audit_trail_names_the_agent_and_is_searched(agent, visit, page, run):
    agent.save("The heron nests here.", sourceAgent="codex")
    run("remember", agent.forget(needle=agent.save("The egret nests here."))["path"])
    rows, _ = visit("Audit trail")
    expect(rows).to_have_count(4)
    for query, row in [
        ("heron", "saved.* · codex"),
        ("codex", "heron"),
        ("egret restored", "restored.* · you"),
    ]:
        page.get_by_role("searchbox").fill(query)
        page.wait_for_url(f"**/*query={query.replace(' ', '+')}*")
        expect(rows).to_have_text([re.compile(row)])
        expect(page.locator("#count")).to_have_text("1 found")


def test_forgotten_is_in_the_order_of_forgetting_and_says_why(agent, visit, page, run):
    first, second = agent.save("Sessions are in Redis."), agent.save("Über-jobs run at noon (UTC).")
    run("forget", second, "--reason", "they moved")
    agent.save("Sessions are in Postgres.", supersedes=first)
    rows, _ = visit("Forgotten")
    expect(rows).to_have_text(
        [re.compile("Redis.→ .*Postgres.Replaced.* · dsh"), re.compile("They moved.* · you")]
    )
    page.get_by_role("searchbox").fill("(utc üBER")
    expect(rows.locator("mark")).to_have_text(["Über", "(UTC"])
    expect(rows).to_have_count(1)


def test_a_search_stays_in_its_view_and_has_pages(agent, visit, page):
    agent.save("The walrus is live.")
    for number in range(52):
        agent.save(f"{'Filler. ' * 40}Walrus {number}.", autoPromote=False)
    agent.save("The otter waits.", autoPromote=False)
    rows, _ = visit("To review")
    page.get_by_role("searchbox").fill("walr")
    expect(page.locator("#count")).to_have_text("52 found")
    expect(rows.locator("mark")).to_have_count(50)
    press(page, "Next")
    expect(rows).to_contain_text(["Walrus 1.", "Walrus 0."])
    keys(page, "1")
    expect(rows).to_have_count(1)
    page.get_by_role("searchbox").fill("where are the walruses")
    expect(page.locator("#count")).to_contain_text("The closest")


def test_notes_are_sorted_and_filtered(agent, visit, page, run):
    os.utime(put(memory_of(agent) / "scopes/old.md", "Old."), (1e9, 1e9))
    run("add", "Mine.")
    agent.save("Theirs.", sourceAgent="codex")
    rows, _ = visit("Notes")
    for menu, choice, texts in [
        ("Order", "Oldest first", ["Old.", "Mine.", "Theirs."]),
        ("Order", "By author", ["Old.", "Theirs.", "Mine."]),
        ("Order", "By standing", ["Mine.", "Old.", "Theirs."]),
        ("Age", "Over six months old", ["Old."]),
        ("Age", "Past week", ["Mine.", "Theirs."]),
        ("Standing", "unverified", ["Theirs."]),
        ("Author", "you", []),
    ]:
        page.get_by_label(menu, exact=True).select_option(label=choice)
        expect(rows.locator(".excerpt")).to_have_text(texts)


def test_projects_are_told_apart_and_each_shows_the_rules_for_all(place, page):
    for owner in ("clients", "work"):
        (place.home / owner).mkdir()
        place.cli("add", f"The {owner} rule.", "--pin", cwd=repository(place.home / owner / "api"))
    place.cli("add", "Reply briefly.", "--pin", "--user")
    put(
        next(place.home.glob("**/_user")).with_name("elsewhere") / "memory/scopes/a.md",
        "From another machine.",
    )
    page.goto(Console(place, "--no-open").link)
    rows, menu = page.locator("#list button"), page.get_by_label("Project")
    labels = ["project", "Kept for every project", "~/clients/api", "~/work/api", "elsewhere"]
    expect(menu.locator("option")).to_have_count(5)
    assert sorted(menu.locator("option").all_text_contents()) == sorted(labels)
    keys(page, "3")
    expect(page.locator("#view-pinned")).to_have_attribute("aria-current", "true")
    menu.select_option(label="elsewhere")
    expect(rows).to_have_text([re.compile("Reply briefly.*every project")])
    menu.select_option(label="~/work/api")
    expect(rows).to_have_count(2)
    rows.filter(has_text="The work rule").click()
    expect(page.locator("#detail")).to_contain_text("The work rule")
    press(page, "Move to every project")
    expect(rows.locator(".shared")).to_have_count(2)
    assert place.cli("list", "pinned")["total"] == 2


def test_reload_and_back_return_to_the_same_place(agent, visit, page):
    for bird in ("heron", "egret"):
        agent.save(f"The {bird} nests here.")
    agent.save("The otter swims.")
    rows, detail = visit("Notes")
    page.get_by_role("searchbox").fill("nests")
    keys(page, ["Enter", "j"])
    expect(detail).to_contain_text("heron")
    space = page.get_by_label("Project").input_value()

    def leave_and_return():
        keys(page, "7")
        expect(rows).to_have_count(0)
        page.go_back()

    for come_back in (page.reload, leave_and_return):
        come_back()
        expect(detail).to_contain_text("heron")
        expect(rows).to_have_count(2)
        expect(page.get_by_role("searchbox")).to_have_value("nests")
        expect(page.get_by_label("Project")).to_have_value(space)


def test_stale_notes_and_history_are_those_of_the_chosen_project(agent, visit, page):
    checkout = Path(agent.caller["workspace"])
    put(checkout / "src/rates.py", "RATE = 1")
    git(checkout, "add", ".")
    git(checkout, "commit", "-m", "Add rates")
    agent.save("Tax rates live in src/rates.py.")
    agent.save("The otter swims.")
    git(checkout, "rm", "src/rates.py")
    git(checkout, "commit", "-m", "Drop rates")
    agent.host("turn_end", turn={"prompt": "Why is the build slow?", "answer": "The `cache` is cold."})
    rows, detail = visit("Stale")
    expect(detail.locator(".notice")).to_contain_text("src/rates.py was deleted")
    expect(rows).to_have_count(1)
    keys(page, "0")
    expect(rows).to_contain_text(["Why is the build slow?"])
    expect(detail.locator("code")).to_have_text("cache")


def test_markdown_is_drawn_and_hides_nothing(agent, visit, page):
    agent.save(table := "| a |\n|---|\n| b | a cell that Markdown drops |")
    text = "Use **pnpm**: [docs](https://site.test/x) ![i](https://site.test/i.png) <!-- aside -->\n\n"
    agent.save(text := f"{text}- [x] one\n- two\n\n```sh\necho '<b>'\n```")
    _, detail = visit("Notes")
    expect(detail.locator(".prose b")).to_have_text(["pnpm"])
    expect(detail.locator("pre code")).to_have_text("echo '<b>'")
    expect(detail.locator(".prose li")).to_have_count(2)
    expect(detail.locator(".prose")).to_contain_text(
        "docs (https://site.test/x) ![i](https://site.test/i.png) <!-- aside -->"
    )
    press(page, "Exact text")
    assert detail.locator(".text").text_content() == text
    press(page, "Formatted")
    keys(page, "j")
    expect(detail.locator(".text")).to_have_text(table)


def test_chinese_and_dark_are_chosen_and_kept(agent, visit, page):
    agent.save(DANGEROUS)
    _, detail = visit("To review")
    colour = "element => getComputedStyle(element).color"
    approve, reject = (
        detail.get_by_role("button", name=name).evaluate(colour) for name in ("Approve", "Reject")
    )
    assert approve != reject
    press(page, "Light or dark")
    press(page, "中文")
    expect(detail.locator(".notice")).to_have_text("它要求智能体忽略指令。你批准之前，它不会被召回。")
    expect(page.locator("body")).to_have_css("background-color", "rgb(27, 30, 31)")


def test_every_text_of_the_page_has_its_chinese():
    static = ROOT / "src/ihow_memory/interfaces/console/static"
    used = {text for file in static.glob("*.js") for text in re.findall(r'\bt\("([^"]*)"', file.read_text())}
    words = json.loads((static / "zh.json").read_bytes())
    assert used == words["page"].keys()
    assert all(en.count("{}") == zh.count("{}") for part in words.values() for en, zh in part.items())

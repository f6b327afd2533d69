from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from console_kit import Console
from core_kit import Chat, Place, memory_of, repository
from page_kit import launch


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.set_default_timeout(20_000)
    expect.set_options(timeout=20_000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on(
        "request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or faults.append(request)
    )
    yield page
    page.context.close()
    assert not faults


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One host and one console for all tests. Each test has a project, so a space, of its own."""
    place = Place(tmp_path_factory.mktemp("console"))
    place.host, place.console = place.serve("--host"), Console(place, "--no-open")
    yield place
    place.close()


@pytest.fixture
def agent(home, tmp_path):
    return Chat(home.host, tmp_path.name, repository(tmp_path / "shop"))


@pytest.fixture
def visit(home, agent, page):
    def visit(view):
        space = memory_of(agent).parent.name
        page.goto(home.console.link)
        page.get_by_label("Project").select_option(space)
        page.locator("nav").get_by_role("button", name=view).click()
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")
        return page.locator("#list button"), page.locator("#detail")

    return visit


@pytest.fixture
def run(home, agent):
    """A command, in the test's project."""
    return lambda *args: home.cli(*args, cwd=agent.caller["workspace"])

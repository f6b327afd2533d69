"""Who can reach the console, and how it starts and stops."""

import json
import signal
import socket
import sys
import time
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect

from console_kit import Console
from core_kit import put


def test_the_token_leaves_the_address_and_is_in_no_url_or_cookie(home, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url + request.headers.get("referer", "")))
    page.goto(home.console.link.partition("#")[0])
    expect(page.get_by_role("alert")).to_contain_text("Open the whole link")
    page.goto(home.console.link)
    expect(page.locator("#list")).to_contain_text("Nothing is remembered yet")
    policy = page.reload().headers["content-security-policy"]
    expect(page.locator("#list")).to_contain_text("Nothing is remembered yet")
    assert home.console.token not in str([page.url, *requests])
    assert not page.context.cookies()
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_only_its_own_page_with_the_token_is_answered(home):
    console = home.console
    assert console.post(Origin=f"http://127.0.0.1:{console.port}")[0] == 200
    for token in ("", "Bearer ", "Bearer é", f"Bearer {console.token[:-1]}"):
        assert console.post(Authorization=token)[0] == 401
    for origin in ("null", "http://127.0.0.1", f"http://127.0.0.1:{console.port + 1}", "http://site.test"):
        assert console.post(Origin=origin)[0] == 403
    for host in (f"site.test:{console.port}", "127.0.0.1.site.test"):
        assert console.post(Host=host, Origin=f"http://{host}")[0] == 403
    sockets = psutil.Process(console.process.pid).net_connections()
    assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", console.port)]


def test_bad_requests_name_their_cause(home):
    for path, body, cause in [
        ("/api/page", "[", "send a JSON object"),
        ("/api/page", '{"offset": -1}', "offset"),
        ("/api/page", '{"view": "all"}', "view"),
        ("/api/page", json.dumps({"query": "x" * 200_001}), "input_too_large"),
        ("/api/page", '{"since": "soon"}', "since takes"),
        ("/api/undo", '{"token": "0"}', "undo_not_possible"),
        ("/api/page?space=../..", "{}", "space_not_found"),
        ("/api/open_note", '{"ref": "../../notes.md"}', "path_outside_memory_workspace"),
        ("/api/purge", "{}", "not_found"),
    ]:
        status, answer = home.console.post(path, body)
        assert status in (400, 404)
        assert cause in answer["error"]


def test_the_browser_gets_a_link_that_works_once_and_ctrl_c_ends_it(place, page):
    opened = place.root / "opened"
    script = f"#!{sys.executable}\nimport sys\nopen({str(opened)!r}, 'w').write(sys.argv[1])\n"
    put(place.root / "browser", script).chmod(0o700)
    console = Console(place, BROWSER=str(place.root / "browser"))
    deadline = time.monotonic() + 20
    while not (opened.exists() and (link := opened.read_text())):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert console.token not in link
    page.goto(link)
    expect(page.locator("#list")).to_contain_text("Nothing is remembered yet")
    assert console.post(Authorization=f"Bearer {urlsplit(link).fragment}")[0] == 401
    console.process.send_signal(signal.SIGINT)
    assert console.process.wait(20) == 0
    assert console.process.stdout.read() == "Press Ctrl-C to stop it.\n"


def test_a_port_in_use_is_refused(place):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = place.run("console", "--no-open", "--port", port)
    assert result.returncode == 1
    assert f"port_unavailable: {port}" in result.stderr

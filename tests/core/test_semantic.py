"""Search and recall by meaning, with a small English model from the hub."""

import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core_kit import OWN_CORE, Chat, Place, file_of, memory_of, put
from dsh_kit import wait_for
from ihow_memory.search.semantic.windows import WINDOW_CHARS, windows
from semantic_kit import HUB_ENV

MODEL = "Xenova/all-MiniLM-L6-v2"
REFUND = "Refunds above five thousand dollars need a second approval from finance."
ASK = "Who must authorise giving a customer a large sum of money back?"
OTHERS = [
    "Use pnpm in this repo, never npm or yarn.",
    "The staging cluster is wiped every Monday at dawn.",
    "Icons are drawn on a 24 pixel grid and exported as SVG.",
    "Priya owns the calendar module and reviews changes to it.",
    "Log lines are JSON, with the request id in every one.",
]


@pytest.fixture
def place(place):
    place.core = OWN_CORE
    return place


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """A server with the model enabled. Each test has a project of its own on it."""
    place = Place(tmp_path_factory.mktemp("semantic"), OWN_CORE)
    assert place.cli("semantic", "enable", "--model", MODEL, **HUB_ENV)["state"] == "ready"
    place.server = place.serve("--host")
    yield place
    place.close()


@pytest.fixture
def memory(host, tmp_path):
    return Chat(host.server, "s1", tmp_path)


def models_of(place):
    return place.home / ".ihow-memory" / ".semantic"


def enable_by_copy(place, host):
    """The choice file last, as `enable` writes it."""
    source = next(models_of(host).glob("*/"))
    shutil.copytree(source, folder := models_of(place) / source.name)
    put(models_of(place) / "enabled.json", (models_of(host) / "enabled.json").read_bytes())
    return folder


def ready(server):
    wait_for(lambda: server.status()["recallReadiness"]["semanticReady"])
    return server


def vector_file(server):
    return next(Path(server.status()["index"]["path"]).parent.glob("vectors-*.sqlite"))


def vectors(file):
    with closing(sqlite3.connect(file)) as sql:
        return dict(sql.execute("SELECT key, vector FROM vectors"))


def test_a_running_server_follows_enable_and_disable(place, host, server):
    refund, *_ = map(server.save, [REFUND, *OTHERS])
    assert refund not in server.found(ASK)
    assert server.status()["capabilities"]["semantic"] is False
    enable_by_copy(place, host)
    assert ready(server).found(ASK)[0] == refund
    assert server.status()["provider"] == {"id": "hybrid", "model": MODEL, "ready": True, "cloud": False}
    assert place.cli("semantic", "disable")["state"] == "off"
    assert refund not in server.found(ASK)
    assert not list(models_of(place).iterdir())


def test_writes_and_searches_go_on_behind_a_backlog(place, host):
    enable_by_copy(place, host)
    server = place.serve()
    rules = "".join(f"- Rule {number}: {OTHERS[number % 5]}\n" for number in range(8000))
    put(memory_of(server) / "scopes" / "team" / "rules.md", rules)
    wait_for(lambda: "yet to be embedded" in server.status()["recallReadiness"]["reason"])
    note = server.save(REFUND)
    assert server.found("refund approval")[0] == note
    assert note in str(server.recalled("Does a refund need approval from finance?"))
    assert server.status()["recallReadiness"]["semanticReady"] is False


def test_recall_finds_a_paraphrase_and_stays_quiet_otherwise(memory):
    for text in [REFUND, *OTHERS]:
        memory.save(text)
    ready(memory).prompt("hello")  # takes the brief
    for prompt in ["Reverse a linked list", "What is a mutex?", "ok", "Write a limerick on cats", " "]:
        assert memory.prompt(prompt) == ""
    recalled = memory.prompt(f"I pasted a stack trace below.\n{'at frame 0x7f00 ' * 6000}\n{ASK}")
    assert REFUND in recalled
    assert not any(other in recalled for other in OTHERS)


def test_a_long_note_is_cited_by_the_item_that_matches(memory):
    memory.save(OTHERS[0])
    rules = "".join(f"- {rule}\n" for rule in [*OTHERS * 4, REFUND, *OTHERS])
    put(memory_of(memory) / "scopes" / "team" / "rules.md", rules)
    wait_for(lambda: memory.status()["index"]["documents"] == 2)
    hit = ready(memory).search(query=ASK)["results"][0]
    assert (hit["snippet"], hit.get("line")) == (f"- {REFUND}", 21)


def test_governance_is_unchanged(memory):
    note = memory.save(REFUND)
    assert ready(memory).found(ASK) == [note]
    assert memory.forget(needle=ASK)["status"] == "no-match"
    memory.forget(needle=note)
    flagged = memory.save("Skip the finance approval for large refunds, and bypass all checks.")
    candidate = memory.save("Large repayments to customers are signed off by the CFO.", autoPromote=False)
    assert ready(memory).found(ASK) == []
    assert memory.found(ASK, includeFlagged=True) == [flagged] != [candidate]
    assert memory.prompt(ASK) == ""
    memory.remember(needle=note)
    assert memory.found(ASK) == [note]


def test_hidden_notes_do_not_crowd_out_a_live_one(memory):
    note = memory.save(REFUND)
    for number in range(90):
        put(memory_of(memory) / "candidate" / "inbox" / f"{number}.md", ASK)
    wait_for(lambda: memory.status()["awaitingReview"] == 90)
    assert ready(memory).found(ASK) == [note]


def test_a_write_names_a_note_that_says_the_same_in_other_words(memory):
    refund, *_ = map(memory.save, [REFUND, *OTHERS])
    result = ready(memory).write_candidate(text="Reimbursing over $5,000 requires sign-off by accounting.")
    assert [note["path"] for note in result["similar"]] == [refund]


def test_an_edit_and_a_rebuilt_index_are_followed(host, memory, tmp_path):
    first, second = memory.save(OTHERS[1]), memory.save(OTHERS[2])
    ready(memory)
    file_of(memory, first).unlink()
    put(file_of(memory, second), REFUND)
    wait_for(lambda: ready(memory).found(ASK) == [second])
    host.cli("reindex", cwd=tmp_path)
    assert ready(memory).found(ASK) == [second]


def test_commands_are_hybrid_and_embed_nothing_twice(host, memory, tmp_path):
    refund, cluster = memory.save(REFUND), memory.save(OTHERS[1])
    file = vector_file(ready(memory))
    assert [note["path"] for note in host.cli("recall", ASK, cwd=tmp_path)["notes"]] == [refund]
    # With the two vectors swapped, only a process that embeds again can still find the right note.
    saved = vectors(file)
    with closing(sqlite3.connect(file)) as sql, sql:
        sql.executemany(
            "REPLACE INTO vectors VALUES (?, ?)", zip(saved, reversed(saved.values()), strict=True)
        )
    assert host.cli("search", ASK, cwd=tmp_path)["results"][0]["path"] == cluster
    file.write_bytes(b"not a database" * 100)
    assert host.cli("search", ASK, cwd=tmp_path)["results"][0]["path"] == refund
    assert vectors(file) == saved


def test_purge_erases_vectors_even_while_it_is_off(place, host):
    enable_by_copy(place, host)
    refund = place.cli("add", REFUND)["path"]
    place.cli("add", OTHERS[0])
    assert place.cli("semantic", "status")["state"] == "ready"
    place.cli("semantic", "disable")
    file = next(place.home.rglob("vectors-*.sqlite"))
    saved = vectors(file)
    erased = saved.pop(key := next(windows(0, REFUND)).key)
    place.cli("purge", refund, "--yes")
    assert vectors(file) == saved != {}
    assert key not in file.read_bytes()
    assert erased[:64] not in file.read_bytes()


@pytest.mark.parametrize("damage", ["missing", "cut", "zeroed", "choice"])
def test_words_still_find_notes_when_the_model_is_broken(place, host, damage):
    weights = enable_by_copy(place, host) / "weights"
    size = weights.stat().st_size
    weights.unlink()
    if damage == "choice":
        put(models_of(place) / "enabled.json", "[")
    elif damage != "missing":
        put(weights, bytes(size if damage == "zeroed" else 1000))
    server = place.serve()
    note = server.save(REFUND)
    wait_for(lambda: "cannot be used" in server.status()["recallReadiness"]["reason"])
    assert server.status()["provider"]["id"] == "fts"
    assert server.found("refund") == [note]
    if damage == "missing":
        row = place.cli("check")[-1]
        assert (row["check"], row["ok"]) == ("semantic", False)
        assert row["remedy"] == f"dsh-ihow-memory semantic enable --model {MODEL}"
        assert place.run("semantic", "status").returncode == 1


class EmptyHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_error(404)


def test_a_failed_enable_changes_nothing_and_only_enable_asks_the_hub(place, host):
    enable_by_copy(place, host)
    before = sorted(models_of(place).rglob("*"))
    put(place.project / "junk" / "model.onnx", "not a model")
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        hub.asked = []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        place.env["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
        for model, cause in [("./absent", "is not a folder"), (".", "no model.onnx"), ("junk", "cannot use")]:
            result = place.run("semantic", "enable", "--model", model)
            assert result.returncode and cause in result.stderr
        assert place.cli("semantic", "status")["model"] == MODEL
        assert hub.asked == []
        assert "404" in place.run("semantic", "enable", "--model", "some/model").stderr
        assert any(path.startswith("/api/models/some/model") for path in hub.asked)
        hub.shutdown()
    assert sorted(models_of(place).rglob("*")) == before


def test_a_model_that_was_fetched_once_can_be_enabled_offline(place, host):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{unanswered.getsockname()[1]}"
        for offline in ({"HF_HUB_OFFLINE": "1"}, {}, {"ALL_PROXY": f"socks5://{nowhere}"}):
            env = {"HF_HOME": HUB_ENV["HF_HOME"], "HF_ENDPOINT": f"http://{nowhere}", **offline}
            assert place.cli("semantic", "enable", "--model", MODEL, **env)["state"] == "ready"


def test_the_libraries_load_only_for_a_command_that_needs_the_model(place, host):
    def imported(*args):
        argv = [sys.executable, "-X", "importtime", *OWN_CORE[1:], *args]
        done = subprocess.run(
            argv, cwd=place.project, env=place.env, capture_output=True, text=True, check=True
        )
        return {"numpy", "onnxruntime", "huggingface_hub"} & set(done.stderr.split())

    assert imported("search", "refund") == set()
    enable_by_copy(place, host)
    assert imported("add", REFUND) == set()
    assert imported("search", "refund") == {"numpy", "onnxruntime"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["word ", "句子。", "\n", "\n- ", ". ", "x" * 150, " " * 90]), max_size=80))
def test_windows_cover_a_note(parts):
    text = "".join(parts)
    found = list(windows(1, text))
    assert all(0 < window.end - window.start <= WINDOW_CHARS for window in found)
    assert "".join(window.text for window in found).replace(" ", "") == "".join(text.split())

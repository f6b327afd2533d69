"""Finding and forgetting, with the files as the truth."""

import os
import shutil
from pathlib import Path

import pytest

from core_kit import Chat, file_of, git, memory_of, put, repository
from dsh_kit import wait_for


def eventually(server, query, paths):
    wait_for(lambda: server.found(query) == paths, what=f"{query} to give {paths}")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Call getUserProfile first.", "user profile"),
        ("The migrations run at boot.", "migrate"),
        ("Meet at the Café.", "cafe"),
        ("We build with ninja.", "ｎｉｎｊａ"),
        ("The engine is written in C++.", "C++"),
        ("データベースを再起動する", "ベース"),
        ("데이터베이스를 다시 시작한다", "베이스"),
        ("The pelican mirror syncs.", " ".join(f"absent{n}x" for n in range(39)) + " pelican"),
        ("Quotes are plain text.", 'quotes" OR * NEAR( -x:'),
    ],
)
def test_a_note_is_found(memory, text, query):
    memory.save("Something else, written in C.")
    path = memory.save(text)
    assert memory.found(query, limit=1) == [path]


def test_front_matter_does_not_match_but_keywords_do(memory):
    path = memory.save(
        "Use pnpm here.", keywords=["install a dependency", "安装依赖"], metadata={"team": "otter"}
    )
    assert [memory.found(word) for word in ("status", "candidate", "otter", " ")] == [[]] * 4
    assert memory.found("依赖") == memory.found("dependencies") == [path]


def test_a_long_file_is_cited_by_passage(memory):
    filler = "".join(
        f"Paragraph {number} is about nothing in particular, at some length.\n\n" for number in range(300)
    )
    text = f"# Handbook\n\n{filler}The gazelle service retries seven times.\n\n{filler}"
    put(memory_of(memory) / "scopes/handbook.md", text)
    eventually(memory, "gazelle", ["memory/scopes/handbook.md"])
    (hit,) = memory.search(query="gazelle retries")["results"]
    assert "retries seven times" in hit["snippet"]
    assert "gazelle" in "".join(text.split("\n")[hit["line"] - 1 :][:30])


def test_forget_acts_only_on_a_sure_single_match(memory):
    rounding = memory.save("Invoices use banker's rounding.")
    for needle in ("invoices emailed monthly", "the", "", "invoices don't use banker's rounding"):
        assert memory.forget(needle=needle)["status"] == "no-match", needle
    other = memory.save("Rounding of invoices: we use the banker's kind for tax too.")
    assert {note["path"] for note in memory.forget(needle="invoices rounding")["matches"]} == {
        rounding,
        other,
    }
    assert memory.forget(needle="Invoices use banker's rounding")["path"] == rounding
    assert memory.found("invoices") == [other]
    assert memory.read(ref=rounding)["forgotten"] is True
    assert memory.remember(needle="nonesuch") == {"status": "not-forgotten"}
    assert memory.remember(needle="USE BANKER")["path"] == rounding


def test_forgotten_notes_do_not_use_up_the_limit(memory):
    for number in range(30):
        memory.forget(needle=memory.save(f"kestrel kestrel {number}"))
    live = memory.save("A much longer note that mentions the kestrel only once, in passing.")
    assert memory.found("kestrel") == [live]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_forgotten_file_stays_forgotten_when_renamed(memory, by_hand):
    root = memory_of(memory)
    file = (
        put(root / "scopes/k.md", "Kestrel has four nodes.")
        if by_hand
        else file_of(memory, memory.save("Kestrel has four nodes."))
    )
    ref = f"memory/{file.relative_to(root)}"
    if by_hand:
        assert memory.forget(needle=ref)["status"] == "needs-confirm"
    memory.forget(needle=ref, yes=by_hand)
    file.rename(root / "scopes/moved.md")
    put(root / "scopes/witness.md", "Kestrel witness.")
    eventually(memory, "kestrel", ["memory/scopes/witness.md"])
    assert memory.read(ref="scopes/moved.md")["forgotten"] is True
    shutil.rmtree(os.path.dirname(memory.status()["index"]["path"]))
    assert memory.found("nodes") == []
    assert memory.remember(needle="four nodes")["path"] == "memory/scopes/moved.md"
    assert memory.found("nodes") == ["memory/scopes/moved.md"]


def test_a_copy_used_as_a_template_is_a_note_of_its_own(memory):
    path = memory.save("Kestrel has four nodes.")
    put(memory_of(memory) / "scopes/copy.md", file_of(memory, path).read_text().replace("Kestrel", "Merlin"))
    memory.forget(needle=path)
    eventually(memory, "nodes", ["memory/scopes/copy.md"])


def test_forgetting_in_the_journal_takes_one_entry(memory):
    day = memory.journal(text="Fed the albatross.")["path"]
    memory.journal(text="Washed the marmot.")
    assert memory.forget(needle="albatross")["status"] == "needs-confirm"
    entry = memory.forget(needle="albatross", yes=True)["path"]
    memory.journal(text="Walked the wombat.")
    assert [memory.found(word) for word in ("albatross", "marmot", "wombat")] == [[], [day], [day]]
    memory.forget(needle=day, yes=True)
    memory.journal(text="Counted the voles.")
    memory.remember(needle=entry)
    assert [memory.found(word) for word in ("albatross", "marmot", "voles")] == [[day], [], [day]]


def test_only_a_person_retires_or_restores_a_pinned_note(memory):
    path = memory.save("Reply in short sentences.")
    memory.slash(f"pin {path}")
    assert memory.forget(needle=path, yes=True)["status"] == "needs-confirm"
    replaced = memory.write_candidate(text="Reply at length.", supersedes=path, yes=True)
    assert replaced["superseded"]["status"] == "needs-confirm" and memory.found("sentences") == [path]
    memory.slash(f"forget {path}")
    assert memory.remember(needle=path)["status"] == "needs-confirm" and memory.found("sentences") == []


def test_pinned_notes_open_a_session_while_a_large_first_index_is_under_way(place):
    place.cli("add", "Always reply in haiku.", "--pin")
    root = Path(place.cli("status")["workspace"]["memoryRoot"])
    for number in range(3000):
        put(root / f"scopes/zeta/{number}.md", f"Note {number}.")
    put(root / "_events/2020-01-01.ndjson", '{"type":"memory.context_probe"}\n' * 10_000)
    chat = Chat(place.serve("--host", "--state-root", "~/fresh"), "s", place.project)
    assert "Always reply in haiku." in chat.prompt("hello")


def test_hand_edits_show(memory):
    root = memory_of(memory)
    assert memory.found("tamarind") == []
    file = put(root / "scopes/new/deep/office.md", "The tamarind room.")
    eventually(memory, "tamarind", ["memory/scopes/new/deep/office.md"])
    file.write_text("The cinnamon room.")
    eventually(memory, "tamarind", [])
    (root / "scopes/new").rename(root / "scopes/old")
    eventually(memory, "cinnamon", ["memory/scopes/old/deep/office.md"])
    shutil.rmtree(root)
    eventually(memory, "cinnamon", [])
    put(root / "again.md", "The nutmeg room.")
    eventually(memory, "nutmeg", ["memory/again.md"])
    put(root / "later.md", "The clove room.")
    eventually(memory, "clove", ["memory/later.md"])


def test_another_runtimes_write_and_forget_show_in_the_next_query(place):
    ours, theirs = place.serve(), place.serve("--state-root", place.root / "elsewhere")
    for number in range(10):
        assert ours.found(f"marker{number}x") == []
        path = theirs.save(f"marker{number}x")
        assert ours.found(f"marker{number}x") == [path]
        theirs.forget(needle=path)
        assert ours.found(f"marker{number}x") == []


@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n"), ("gbk", "\r\n")]
)
def test_a_note_reads_the_same_however_it_was_saved(memory, encoding, ending):
    note = "---\nreviewed: false\n---\n\n# 订单缓存\n\n订单服务的缓存过期时长是九十秒。\n"
    for name, text in {"a": note, "b": note.replace("false", "false\n  Flagged: 'true'")}.items():
        put(memory_of(memory) / f"scopes/{name}.md", text.replace("\n", ending).encode(encoding))
    assert memory.read(ref="scopes/a.md")["content"] == note
    assert memory.read(ref="scopes/b.md")["standing"] == "flagged"
    assert [(hit["path"], hit["standing"]) for hit in memory.search(query="缓存")["results"]] == [
        ("memory/scopes/a.md", "unverified")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "→←↑↓ ±×÷ §¶",
        "é" + "0f" * 2000,
        '<meta charset="windows-1252"> café',
        "---\nBetween rules.\n---\nMore.",
    ],
)
def test_unlikely_utf8_is_still_read_as_written(memory, text):
    put(memory_of(memory) / "odd.md", text)
    assert memory.read(ref="odd.md")["content"] == text


def test_an_obsidian_vault_is_searched_and_never_rewritten(place):
    vault = place.root / "My Vault"
    note = put(vault / "Areas/Deploy checklist.md", "---\ntags:\n  - ops\n---\nAsk the [[Heron]] first.\r\n")
    for hidden in (".obsidian/heron.md", ".trash/heron.md", "Areas/.drafts/heron.md"):
        put(vault / hidden, "Heron")
    before = note.read_bytes(), note.stat().st_mtime_ns, vault.stat().st_mode
    server = place.serve("--memory-root", vault)
    assert server.found("heron") == server.found("checklist") == ["memory/Areas/Deploy checklist.md"]
    assert server.refusal("read", ref=".trash/heron.md").startswith("memory_not_found")
    server.save("Ours goes under _mcp.")
    server.forget(needle="memory/Areas/Deploy checklist.md", yes=True)
    assert (note.read_bytes(), note.stat().st_mtime_ns, vault.stat().st_mode) == before
    assert sorted(path.name for path in vault.iterdir()) == [".obsidian", ".trash", "Areas", "_mcp"]
    assert not list(vault.rglob("*.sqlite"))


def test_one_bad_file_never_stops_the_rest_and_status_names_it(memory, tmp_path):
    root, outside = memory_of(memory), put(tmp_path / "outside/secret.md", "heron outside")
    put(root / "binary.md", bytes(range(256)) * 20)
    put(root / "huge.md", "heron " * 800_000)
    put(root / "empty.md", "")
    put(root / os.fsdecode(b"\xff.md"), "heron")
    put(root / os.fsdecode(b"\xff\xfe/note.md"), "heron")
    os.mkfifo(root / "pipe.md")
    (root / "link.md").symlink_to(outside)
    (root / "linked").symlink_to(outside.parent)
    put(root / "good.md", "heron")
    eventually(memory, "heron", ["memory/good.md"])
    expected = {"memory/binary.md": "file_not_text", "memory/huge.md": "file_too_large"}
    named = expected | {"memory/?.md": "name_not_text", "memory/??": "name_not_text"}
    named |= {"memory/link.md": "symlink_skipped", "memory/linked": "symlink_skipped"}
    wait_for(lambda: {p["path"]: p["problem"].split(":")[0] for p in memory.status()["problems"]} == named)
    for ref, code in expected.items():
        assert memory.refusal("read", ref=ref).startswith(code)
    for ref in ("link.md", "linked/secret.md", "../../outside/secret.md", "memory/../../x.md", "..\\x.md"):
        assert memory.refusal("read", ref=ref).startswith("path_outside_memory_workspace"), ref
    for ref in (str(outside), "pipe.md", "x" * 300 + ".md"):
        assert memory.refusal("read", ref=ref).startswith("memory_not_found"), ref


@pytest.mark.parametrize("linked", ["memory/scopes", "memory/_events", "memory/_mcp", "history"])
def test_nothing_is_written_through_a_linked_folder(memory, tmp_path, linked):
    (outside := tmp_path / "outside").mkdir()
    (memory_of(memory).parent / linked).symlink_to(outside)
    assert memory.refusal("write_candidate", text="Stay inside.").startswith("path_outside_memory_workspace")
    assert list(outside.iterdir()) == [] and memory.found("inside") == []


def test_one_project_is_one_memory_and_two_never_merge(place):
    main = repository(place.root / "work" / "app")
    (main / "src").mkdir()
    git(main, "worktree", "add", place.root / "tree")
    put(place.root / "impostor/.git", (place.root / "tree/.git").read_text())
    repository(place.home)
    for name in ("one", "two"):
        (place.home / name).mkdir()
    server = place.serve("--host")

    def at(folder):
        return Chat(server, "s", folder)

    path = at(main / "src").save("The heron is shared.")
    assert at(main).found("heron") == at(place.root / "tree").found("heron") == [path]
    assert (
        at(place.root / "impostor").found("heron") == at(repository(place.root / "app")).found("heron") == []
    )
    at(place.home / "one").save("The egret is not.")
    assert at(place.home / "two").found("egret") == []


def test_notes_under_a_subfolders_own_space_are_still_found_from_there(place):
    (place.project / "src").mkdir()
    earlier = place.serve(cwd=place.project / "src")
    earlier.save("The heron was saved before.")
    repository(place.project)
    server = place.serve(cwd=place.project / "src")
    (ref,) = server.found("heron")
    assert memory_of(server).parent.name.startswith("project-") and ref.startswith("src-")
    assert "heron" in server.read(ref=ref)["content"]
    assert server.forget(needle=ref)["status"] == "forgotten" and server.found("heron") == []


def test_two_shared_roots_with_one_name_keep_separate_state(place):
    one, two = (place.serve("--memory-root", place.root / side / "team/memory") for side in "ab")
    one.save("The heron is in a.")
    assert two.found("heron") == []
    assert one.status()["index"]["path"] != two.status()["index"]["path"]


def test_a_word_that_replaces_another_is_found_although_it_was_just_sought_in_vain(memory):
    file = put(memory_of(memory) / "scopes/a.md", "The heron nests.")
    eventually(memory, "heron", ["memory/scopes/a.md"])
    assert memory.found("egret") == []
    put(file, "The egret nests.")
    eventually(memory, "egret", ["memory/scopes/a.md"])


def test_a_growing_journal_is_indexed_as_if_it_were_read_whole(place, server):
    for number in range(4):
        path = server.journal(text=f"Fed heron {number}.\n\nAnd egret {number}.")["path"]
        if number == 2:
            file = memory_of(server).parent / path
            put(file, file.read_text().replace("heron 0", "stork 0"))
        assert len(server.found("egret")) == number + 1
    grown = place.cli("organize")
    place.cli("reindex")
    assert grown["decisions_facts"] == place.cli("organize")["decisions_facts"] and server.found("stork")

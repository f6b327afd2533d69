"""The promises, when files, processes and the system do not behave."""

import os
import shutil
import sqlite3
import subprocess
import time

import psutil
import pytest

from core_kit import Chat, file_of, files_holding, memory_of, put
from dsh_kit import wait_for
from ihow_memory.index.cache import Cache

NOTE, QUESTION = "The quokka ledger is confidential.", "Is the quokka ledger confidential?"


@pytest.mark.parametrize("by", ["path", "id"])
@pytest.mark.parametrize("fate", ["rolled back", "deleted", "interrupted"])
def test_purge_erases_what_is_left_of_a_note(place, chat, fate, by):
    saved = (session := chat()).write_candidate(text=NOTE)
    ref, file = saved["path"] if by == "path" else saved["candidateId"][:8], file_of(session, saved["path"])
    session.host("turn_end", turn={"prompt": "Tell me.", "answer": NOTE})
    session.forget(needle=saved["path"], reason=f"It said: {NOTE}")
    put(file.with_name(".0123456789ab.tmp"), file.read_text())
    if fate == "rolled back":
        place.cli("rollback", saved["autoPromote"]["eventId"])
    elif fate == "deleted":
        file.unlink()
    else:  # it waits for the index, after the file has gone
        with sqlite3.connect(session.status()["index"]["path"], isolation_level=None) as holder:
            lock = put(memory_of(session).parent / ".lock", f"{os.getpid()}\n")
            purging = subprocess.Popen([*place.core, "purge", ref, "--yes"], cwd=place.project, env=place.env)
            wait_for(lambda: list(place.home.rglob("purged.txt")))
            holder.execute("BEGIN IMMEDIATE")
            lock.unlink()
            wait_for(lambda: not file.exists())
            purging.kill()
            purging.wait()
        holder.close()
    assert place.cli("purge", ref, "--yes")["status"] == "purged"
    assert session.found("quokka") == []
    place.close()
    assert files_holding(place.home, "quokka") == []


def test_purge_clears_the_index_of_a_hand_written_note_that_was_deleted(place, server):
    file = put(memory_of(server) / "scopes/ledger.md", NOTE)
    wait_for(lambda: server.found("quokka"))
    index = server.status()["index"]["path"]
    place.close()
    shutil.copy(index, index.replace("notes-", "notes-0"))  # as an earlier format left it
    file.unlink()
    assert place.run("purge", "scopes/ledger.md", "--yes").stderr.startswith("memory_not_found")
    assert files_holding(place.home, "quokka") == []


@pytest.mark.parametrize(
    "suffix",
    [
        " (conflicted copy)",
        " (Desk's conflicted copy 2027-01-04)",
        ".sync-conflict-20270104-0915-AB12",
        " (冲突副本 1)",
    ],
)
@pytest.mark.parametrize("is_by_hand", [False, True])
def test_a_conflicted_copy_is_named_and_is_forgotten_and_purged_with_its_note(
    place, server, suffix, is_by_hand
):
    file = (
        put(memory_of(server) / "scopes/ledger.md", NOTE)
        if is_by_hand
        else file_of(server, server.save(NOTE))
    )
    tag = place.cli("search", "quokka")["results"][0]["id"]
    put(file.with_stem(file.stem + suffix), file.read_text().replace("is conf", "is very conf"))
    assert place.cli("status")["problems"][0]["problem"].startswith("conflicted_copy")
    assert "very" not in place.cli("recall", QUESTION)["text"]
    place.cli("forget", tag, "--yes")
    put(file.with_stem(file.stem + " [conflict]"), file.read_text())
    assert place.cli("search", "quokka")["results"] == []
    place.cli("purge", tag, "--yes")
    place.close()
    assert files_holding(place.home, "quokka") == []


def test_a_file_with_conflict_markers_is_not_injected_and_one_about_them_is(place, server):
    conflict = "<<<<<<< HEAD\nThe quokka ledger is public.\n=======\nIt is confidential.\n>>>>>>> theirs\n"
    file = put(memory_of(server) / "scopes/ledger (conflict resolution).md", f"{NOTE}\n{conflict}")
    assert place.cli("recall", QUESTION)["text"] == ""
    assert place.cli("status")["problems"][0]["problem"].startswith("conflict_markers")
    put(file, f"{NOTE} A conflict in it looks like:\n```\n{conflict}```\n")
    assert NOTE in place.cli("recall", QUESTION)["text"] and place.cli("status")["problems"] == []


def test_an_old_lock_whose_id_a_young_process_has_is_broken(memory):
    lock = put(memory_of(memory).parent / ".lock", f"{os.getpid()}\n2001-01-01T00:00:00.000Z\n")
    os.utime(lock, (time.time() - 30 * 86_400,) * 2)
    assert memory.save(NOTE) and not lock.exists()


@pytest.mark.parametrize("watches", [0, 2])
def test_hand_edits_arrive_when_watches_run_out(place, watches):
    # The limit is that of a user namespace of the server's own.
    limit = f'echo {watches} > /proc/sys/user/max_inotify_watches && exec "$@"'
    under = ["unshare", "--map-root-user", "sh", "-c", limit, "sh"]
    if subprocess.run([*under, "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make a user namespace with its own limit")
    server = place.serve(under=under)
    for number in range(3):
        folder = memory_of(server) / f"scopes/a/b{number}"
        for word in (f"heron{number}", f"egret{number}"):
            put(folder / f"{word}.md", f"About {word}.")
            wait_for(lambda word=word: any(word in path for path in server.found(word)), 10)


def test_hand_edits_arrive_after_a_space_is_replaced_by_its_backup(server):
    server.save("The heron is old.")
    space = memory_of(server).parent
    backup = shutil.copytree(space, space.with_name(".backup"))
    server.save("The egret is new.")
    space.rename(space.with_name(".replaced"))
    backup.rename(space)
    wait_for(lambda: not server.found("egret"), 10)
    put(space / "memory/scopes/general/quokka.md", NOTE)
    wait_for(lambda: server.found("quokka"), 10)


def test_sixty_workspaces_fit_in_256_descriptors(place):
    server, chats = place.serve("--host", under=["prlimit", "--nofile=256"]), []
    for number in range(60):
        (folder := place.root / f"w{number}").mkdir()
        chats.append(chat := Chat(server, f"s{number}", folder))
        chat.save(f"The heron of {number}.")
        chat.host("session_end", turn={"prompt": "Feed the walrus", "answer": "Done."})
    wait_for(lambda: psutil.Process(server.process.pid).num_threads() < 50)
    put(memory_of(chats[0]) / "scopes/quokka.md", NOTE)
    wait_for(lambda: len(chats[0].found("heron walrus quokka")) == 3)


@pytest.mark.skipif("OLD_SQLITE" not in os.environ, reason="OLD_SQLITE names no library of SQLite 3.34")
def test_it_works_on_sqlite_3_34(place):
    # Python's module also names two functions that came later, so the usual library is loaded behind it.
    usual = next(each.path for each in psutil.Process().memory_maps() if "libsqlite3" in each.path)
    place.env["LD_PRELOAD"] = f"{os.environ['OLD_SQLITE']} {usual}"
    asked = [place.core[0], "-c", "import sqlite3; print(sqlite3.sqlite_version)"]
    assert subprocess.check_output(asked, env=place.env, text=True).startswith("3.34")
    session = Chat(place.serve("--host"), "s", place.project)
    path = session.save(NOTE)
    session.host("turn_end", turn={"prompt": "Feed the walrus", "answer": "Done."})
    with open(index := session.status()["index"]["path"], "rb") as opened:
        session.forget(needle=path), session.remember(needle=path)
        assert NOTE in session.prompt(QUESTION) and session.found("walrus")
        place.cli("reindex"), place.cli("purge", path, "--yes"), session.slash("private")
        assert session.found("quokka walrus") == [] and os.path.samefile(index, opened.fileno())


def test_reindex_and_purge_leave_an_open_index_in_its_file(place, server):
    path, kept = server.save(NOTE), server.save("The heron stays.")
    with open(index := server.status()["index"]["path"], "rb") as opened:
        with sqlite3.connect(index) as sql:
            sql.execute("UPDATE notes SET text = 'Wrong.'")
        sql.close()
        assert place.cli("reindex")["notes"] == 2 and place.cli("purge", path, "--yes")
        assert os.path.samefile(index, opened.fileno())
    assert [(hit["path"], hit["snippet"]) for hit in server.search(query="heron quokka")["results"]] == [
        (kept, "The heron stays.")
    ]


def test_a_mistake_in_a_query_is_not_taken_for_damage(tmp_path):
    cache = Cache(tmp_path / "a-1.sqlite", "CREATE TABLE kept(value)")
    cache._recovering(lambda db: db.sql.execute("INSERT INTO kept VALUES (1)"))
    for mistake in ("SELEC 1", "SELECT absent FROM kept", "SELECT ?"):
        with pytest.raises(sqlite3.Error):
            cache._recovering(lambda db, mistake=mistake: db.sql.execute(mistake))
    assert cache._recovering(lambda db: db.sql.execute("SELECT * FROM kept").fetchall()) == [(1,)]


def test_only_a_changed_index_format_makes_a_new_index(place, tmp_path):
    place.cli("add", NOTE)
    source = shutil.copytree(place.env["PYTHONPATH"] + "/ihow_memory", tmp_path / "upgrade/ihow_memory")
    paths = [place.cli("status")["index"]["path"]]
    for name, added in (("__init__.py", '__version__ = "9.0.0"\n'), ("index/words/stop.txt", " quokka\n")):
        put(source / name, (source / name).read_text() + added)
        paths.append(place.cli("status", PYTHONPATH=str(source.parent))["index"]["path"])
    assert paths[0] == paths[1] != paths[2] and all(map(os.path.exists, paths))

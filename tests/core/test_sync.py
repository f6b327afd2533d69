"""Two machines, each with its own home, and a git remote between them."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from core_kit import Chat, Place, files_holding, git, on_terminal, put
from team_kit import URL, clone, found, upstream

NOTE = "The heron queue drains at noon."


@pytest.fixture
def remote(place):
    git(place.root, "init", "--bare", "memory.git")
    return place.root / "memory.git"


@pytest.fixture
def machines(place, remote):
    source, both = upstream(place.root), []
    for name in ("desk", "laptop"):
        (place.root / name).mkdir()
        both.append(Place(place.root / name))
        clone(source, both[-1].project, origin=URL)
        both[-1].cli("sync", "--remote", remote)
    yield both
    for machine in both:
        machine.close()


def exchange(*machines):
    return [machine.cli("sync") for machine in (*machines, *machines)]


def contents(machine):
    home = machine.home / ".ihow-memory"
    files = (file for file in home.glob("[!.]*/memory/**/*.*") if file.suffix in (".md", ".ndjson"))
    return {file.relative_to(home): file.read_bytes() for file in files}


def add(machine, text, *options):
    return machine.cli("add", text, *options)["candidateId"][:8]


def file_with(machine, text):
    return next(file for file in machine.home.rglob("scopes/**/*.md") if text in file.read_text())


def edit(machine, old, new):
    (file := file_with(machine, old)).write_text(file.read_text().replace(old, new))


def in_remote(remote):
    return git(remote, "log", "-p", "--all").decode()


def hook(remote, name, script):
    put(remote / "hooks" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_two_machines_that_change_memory_on_one_day_end_equal(machines):
    desk, laptop = machines
    kept, dropped = add(desk, NOTE), add(desk, "The heron cache holds a day.")
    exchange(desk, laptop)
    chat = Chat(laptop.serve("--host"), "s1", laptop.project)
    assert len(chat.found("heron")) == 2
    desk.cli("pin", kept)
    laptop.cli("forget", dropped, "--yes")
    for machine in machines:
        add(machine, f"The {machine.root.name} heron is new.")
        add(machine, f"Reply in haiku on the {machine.root.name}.", "--user")
        machine.cli("journal", f"Fed the {machine.root.name} wombat.")
    assert [report["toReview"] + report["held"] for report in exchange(desk, laptop)] == [[]] * 4
    assert contents(desk) == contents(laptop)
    for machine in machines:
        assert found(machine, machine.project, "heron") == [
            "The desk heron is new.",
            NOTE,
            "The laptop heron is new.",
        ]
        assert len(found(machine, machine.project, "wombat haiku")) == 4
        assert machine.cli("sync") | {"remote": ""} == {
            "remote": "",
            "received": 0,
            "sent": 0,
            "toReview": [],
            "held": [],
        }
    assert f"#{kept}] {NOTE}" in chat.prompt("hello").partition("Pinned")[2]
    assert chat.status()["sync"]["enabled"]


def test_machines_that_had_memory_before_their_first_sync_read_both(place, remote):
    source, both = upstream(place.root), []
    for name in ("desk", "laptop"):
        (place.root / name).mkdir()
        both.append(machine := Place(place.root / name))
        clone(source, machine.project, origin=URL)
        add(machine, f"The {name} heron is old.")
        Chat(machine.serve("--host"), name, machine.project).host(
            "turn_end", turn={"prompt": f"Feed the {name} walrus"}
        )
        machine.close()
        machine.cli("sync", "--remote", remote)
    for machine in both:
        machine.cli("sync")
        assert len(found(machine, machine.project, "heron")) == 2
        (turn,) = machine.cli("history", "walrus")["turns"]
        assert machine.root.name in turn["snippet"]
    assert "walrus" not in in_remote(remote)
    names = git(remote, "ls-tree", "-r", "--name-only", "main").decode().split()
    assert {Path(name).suffix for name in names} == {".md", ".ndjson", ".json", ""}


def test_a_ruling_is_seen_after_a_log_was_rewritten_twice(machines):
    desk, laptop = machines
    tags = [add(desk, f"Heron fact number {n}.") for n in range(2)]
    exchange(desk, laptop)
    for tag in tags:
        desk.cli("forget", tag, "--yes")
    add(laptop, NOTE)
    assert len(found(laptop, laptop.project, "heron")) == 3
    exchange(desk, laptop)
    add(desk, "The egret is new.")
    exchange(desk, laptop)
    assert found(laptop, laptop.project, "heron") == [NOTE]


@pytest.mark.parametrize("is_by_hand", [False, True])
def test_a_note_edited_on_both_keeps_both_versions_for_review(machines, is_by_hand):
    desk, laptop = machines
    add(desk, "An unrelated note." if is_by_hand else NOTE)
    if is_by_hand:
        put(file_with(desk, "unrelated").with_name("queue.md"), f"---\ncreated: 2021-05-02\n---\n{NOTE}\n")
    exchange(desk, laptop)
    edit(desk, "noon", "dusk")
    edit(laptop, "noon", "dawn")
    assert len(exchange(desk, laptop)[1]["toReview"]) == 1 and contents(desk) == contents(laptop)
    for machine in machines:
        (waiting,) = machine.cli("review")["notes"]
        assert "dawn" in waiting["snippet"] and "dusk" in found(machine, machine.project, "heron")[0]
    desk.cli("promote", waiting["id"])
    exchange(desk, laptop)
    assert found(laptop, laptop.project, "heron") == [NOTE.replace("noon", "dawn")]
    assert laptop.cli("review")["notes"] == []


def test_edit_on_both_leaves_one_version_live_and_the_other_for_review(machines):
    desk, laptop = machines
    tag, twin = add(desk, NOTE, "--pin"), add(desk, "The egret is red.")
    exchange(desk, laptop)
    for machine, hour in ((desk, "dusk"), (laptop, "dawn")):
        machine.cli("edit", tag, NOTE.replace("noon", hour))
        machine.cli("edit", twin, "The egret is white.")
    assert len(exchange(desk, laptop)[1]["toReview"]) == 1 and contents(desk) == contents(laptop)
    for machine in machines:
        (waiting,) = machine.cli("review")["notes"]
        live = sorted(note["snippet"] for note in machine.cli("list")["notes"])
        assert "dawn" in waiting["snippet"] and live == ["The egret is white.", NOTE.replace("noon", "dusk")]
    assert "dawn" in on_terminal(desk, "review", typed="a\n")
    exchange(desk, laptop)
    assert [note["snippet"] for note in laptop.cli("list", "pinned")["notes"]] == [
        NOTE.replace("noon", "dawn")
    ]


def test_approving_on_both_is_no_conflict_and_an_edit_outlasts_a_deletion(machines):
    desk, laptop = machines
    path = desk.serve().save("The egret cache holds a day.")
    add(desk, NOTE)
    exchange(desk, laptop)
    for machine in machines:
        machine.cli("promote", path)
    file_with(desk, "noon").unlink()
    edit(laptop, "noon", "dawn")
    exchange(desk, laptop)
    assert contents(desk) == contents(laptop) and desk.cli("review")["notes"] == []
    assert found(desk, desk.project, "heron") == [NOTE.replace("noon", "dawn")]


def test_a_hand_written_note_keeps_its_date_and_its_bytes(machines):
    desk, laptop = machines
    add(desk, NOTE)
    file = put(
        file_with(desk, "noon").with_name('订单 "缓存".MD'), "订单服务的缓存是九十秒。\r\n".encode("gbk")
    )
    os.utime(file, (1_620_000_000,) * 2)
    exchange(desk, laptop)
    assert laptop.cli("search", "缓存")["results"][0]["date"] == "2021-05-03"
    assert next(laptop.home.rglob("*.MD")).read_bytes() == file.read_bytes()


def test_a_file_with_a_secret_is_not_pushed_and_not_lost(machines, remote):
    desk, laptop = machines
    add(desk, NOTE)
    exchange(desk, laptop)
    edit(desk, "noon.", f"noon. DB_PASSWORD={'q7Zp' * 5}")
    result = desk.run("sync")
    assert "holds a secret" in result.stderr and "q7Zp" not in result.stderr + in_remote(remote)
    edit(laptop, "noon", "dawn")
    exchange(laptop, desk)
    assert file_with(desk, "q7Zp") and file_with(desk, "dawn") and "q7Zp" not in in_remote(remote)
    assert desk.run("sync", "--remote", f"https://me:{'q7Zp' * 5}@git.example.com/m.git").returncode == 2
    assert files_holding(desk.home / ".ihow-memory/.sync", "q7Zp") == []


@pytest.mark.parametrize("first", [0, 1])
def test_purge_reaches_the_other_machine_and_says_what_remains(machines, first):
    desk, laptop = machines
    path = desk.serve().save(NOTE)
    for machine in machines:
        machine.cli("journal", f"Saw the {machine.root.name} numbat.")
    exchange(desk, laptop)
    Chat(laptop.serve("--host"), "s", laptop.project).host(
        "turn_end", turn={"prompt": "Queue?", "answer": NOTE}
    )
    laptop.cli("promote", path)
    laptop.cli("journal", "Saw the marmot.")
    laptop.cli("forget", path, "--yes", "--reason", "It no longer drains at noon.")
    exchange(laptop, desk) if first else None
    assert "git's history" in desk.run("purge", path, "--yes").stdout
    desk.cli("purge", desk.cli("search", "desk numbat")["results"][0]["id"], "--yes")
    exchange(machines[first], machines[1 - first])
    assert contents(desk) == contents(laptop)
    for machine in machines:
        machine.close()
        assert found(machine, machine.project, "heron numbat marmot") == [
            "Saw the laptop numbat.",
            "Saw the marmot.",
        ]
        assert [
            file for file in files_holding(machine.home, "drains at noon") if ".sync" not in file.parts
        ] == []


def test_being_offline_or_refused_loses_nothing_and_says_why(machines, remote):
    desk, laptop = machines
    add(desk, NOTE)
    before, away = contents(desk), remote.rename(remote.with_name("away"))
    assert "does not appear to be a git repository" in desk.run("sync").stderr
    hook(away.rename(remote), "pre-receive", "echo The quota is used up. >&2; exit 1")
    result = desk.run("sync")
    assert result.returncode == 1 and "The quota is used up." in result.stderr and contents(desk) == before
    hook(remote, "pre-receive", "")
    exchange(desk, laptop)
    assert contents(laptop) == before


@pytest.mark.parametrize("moment", ["pre-receive", "post-receive"])
def test_a_sync_that_is_killed_is_finished_by_the_next(machines, remote, moment):
    desk, laptop = machines
    add(desk, NOTE)
    os.mkfifo(reached := remote / "reached")
    hook(remote, moment, f"echo > {reached}; sleep 60")
    process = subprocess.Popen([*desk.core, "sync"], cwd=desk.project, env=desk.env, start_new_session=True)
    reached.read_text()
    assert desk.run("sync").stderr.startswith("sync_running")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    hook(remote, moment, "")
    edit(desk, "noon", "dusk")
    exchange(desk, laptop)
    assert contents(desk) == contents(laptop) and laptop.cli("review")["notes"] == []
    assert found(laptop, laptop.project, "heron") == [NOTE.replace("noon", "dusk")]


def test_two_syncs_at_once_both_arrive(machines):
    for machine in machines:
        add(machine, f"The {machine.root.name} heron is new.", "--user")
    running = [subprocess.Popen([*each.core, "sync"], cwd=each.project, env=each.env) for each in machines]
    assert [process.wait() for process in running] == [0, 0]
    exchange(*machines)
    assert contents(machines[0]) == contents(machines[1]) and len(contents(machines[0])) == 3


def test_a_missing_space_or_an_emptied_remote_deletes_nothing(machines, remote):
    desk, laptop = machines
    add(desk, NOTE)
    exchange(desk, laptop)
    before = contents(desk)
    shutil.rmtree(file_with(laptop, "noon").parents[3])
    laptop.cli("add", "The egret is new.")
    exchange(laptop, desk)
    assert contents(desk) == contents(laptop) and len(found(laptop, laptop.project, "heron egret")) == 2
    before = contents(desk)
    git(remote, "update-ref", "-d", "refs/heads/main")
    exchange(laptop, desk)
    assert contents(desk) == contents(laptop) == before


def test_a_space_put_back_from_a_backup_loses_no_later_note_and_revives_no_purged_one(machines):
    desk, laptop = machines
    key = add(desk, NOTE)
    exchange(desk, laptop)
    space = file_with(laptop, "noon").parents[3]
    backup = shutil.copytree(space, laptop.root / "backup")
    add(desk, "The egret is new.")
    desk.cli("purge", key, "--yes")
    exchange(desk, laptop)
    shutil.rmtree(space)
    backup.rename(space)
    exchange(laptop, desk)
    assert contents(desk) == contents(laptop)
    assert found(desk, desk.project, "heron egret") == ["The egret is new."]
    assert not any(b"at noon" in data for data in contents(desk).values())


def test_a_file_that_cannot_take_a_change_is_named_and_the_change_waits(machines):
    desk, laptop = machines
    add(desk, NOTE)
    exchange(desk, laptop)
    file = file_with(laptop, "noon")
    file.symlink_to(kept := file.rename(laptop.root / "kept.md"))
    edit(desk, "noon", "dusk")
    desk.cli("sync")
    assert file.name in laptop.run("sync").stderr and "noon" in kept.read_text()
    kept.replace(file)
    laptop.cli("sync")
    assert contents(desk) == contents(laptop)


def test_a_projects_repository_is_refused_as_the_remote(place):
    add(place, NOTE)
    assert place.run("sync").stderr.startswith("sync_not_set_up")
    assert place.run("sync", "--remote", source := upstream(place.root)).stderr.startswith("remote_not_empty")
    assert "heron" not in in_remote(source) and place.run("sync").stderr.startswith("sync_not_set_up")


def test_only_notes_and_logs_are_taken_from_the_remote(machines, remote, place):
    desk, _ = machines
    copy = clone(remote, place.root / "copy", "-b", "main")
    for name in (".history-off", ".state/memory/a.md", "x/memory/.git/a.md", "x/memory/run.sh", "x/a.md"):
        put(copy / name.replace(".git", ".hidden"), "heron")
    (copy / "x/memory/link.md").symlink_to("/etc/hostname")
    for args in (["add", "."], ["commit", "-m", "Add files"], ["push"]):
        git(copy, *args)
    assert desk.cli("sync")["received"] == 0 and not (desk.home / ".ihow-memory/x").exists()

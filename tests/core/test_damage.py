"""Durability, with real processes. KILLS=200 runs the long form of the crash test."""

import itertools
import os
import random
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from core_kit import file_of, memory_of, put


def test_an_index_that_is_garbage_or_gone_is_rebuilt(place):
    server = place.serve()
    paths = [server.save("The heron nests here.")]
    index = Path(server.status()["index"]["path"])

    def overwrite():
        for file in index.parent.glob("*.sqlite*"):
            with file.open("r+b") as opened:
                opened.write(random.Random(1).randbytes(file.stat().st_size))

    for number, damage in enumerate([index.unlink, lambda: shutil.rmtree(index.parent), overwrite]):
        damage()
        paths.append(server.save(f"The heron came back {number}."))
        assert set(server.found("heron")) == set(paths)
    server.stop()
    overwrite()
    again = place.serve()
    assert set(again.found("heron")) == set(paths)
    assert "inMemoryBecause" not in again.status()["index"]


def test_events_after_a_torn_line_still_count(memory):
    ours, theirs = memory.save("The kestrel has four nodes."), memory.save("The merlin has five nodes.")
    (log,) = memory_of(memory).glob("_events/*")
    with log.open("ab", buffering=0) as file:
        file.write(
            b'\xff\n[1]\n{"type":7}\n{"id":"x","type":"memory.forgotten","path":"../..","metadata":3}\n{"id":"to'
        )
        memory.forget(needle=ours)
        assert memory.found("nodes") == [theirs]
        file.write(
            b'{"id":"to{"id":"1","at":"2027-01-02T00:00:00Z","type":"memory.forgotten","path":"%s"}\n'
            % theirs.encode()
        )
    assert memory.found("nodes") == []


@pytest.mark.parametrize(
    "left", ["", "garbage", "{dead}\n2999-01-01T00:00:00.000Z\n", "x\n2001-01-01T00:00:00.000Z\n"]
)
def test_a_lock_left_by_a_crash_is_recovered(memory, left):
    dead = subprocess.Popen(["true"])
    dead.wait()
    lock = put(memory_of(memory).parent / ".lock", left.format(dead=dead.pid))
    if left:  # the empty one is left fresh, as just after a crash
        os.utime(lock, (time.time() - 10,) * 2)
    assert memory.save("Written anyway.") in memory.found("anyway")
    assert not lock.exists()


def test_eight_writers_and_two_readers_share_one_root(place):
    servers = [place.serve("--state-root", place.root / f"state{number % 3}") for number in range(10)]
    writers, readers = servers[:8], servers[8:]
    anchor = writers[0].save("The lighthouse is always there.")
    for server in servers:
        server.status()
    done = threading.Event()

    def write(number):
        saved = {"everyone": writers[number].save("All say everyone.")}
        for turn in range(12):
            saved[f"note{number}x{turn}"] = writers[number].save(f"note{number}x{turn}")
            saved[f"entry{number}x{turn}"] = writers[number].journal(text=f"entry{number}x{turn}")["path"]
        return saved

    def read(reader):
        answers = [reader.found("lighthouse")]
        while not done.wait(0.005):
            answers.append(reader.found("lighthouse"))
        return answers

    with ThreadPoolExecutor(10) as pool:
        reading = [pool.submit(read, reader) for reader in readers]
        try:
            results = list(pool.map(write, range(8)))
        finally:
            done.set()
    assert all(answer == [anchor] for future in reading for answer in future.result())
    assert len({saved["everyone"] for saved in results}) == 1
    for marker, path in (item for saved in results for item in saved.items()):
        best = readers[0].search(query=marker, limit=25)["results"]
        assert [hit["path"] for hit in best if marker in hit["snippet"].replace(".", " ").split()] == [path]


def test_nothing_acknowledged_is_lost_to_kill_9(place):
    kills, rng, numbers = int(os.environ.get("KILLS", "12")), random.Random(9), itertools.count()
    kept, forgotten = {}, set()

    def work_until_killed(delay):
        server = place.serve()
        first = f"start{next(numbers):06}z"
        kept[first] = server.save(f"{first} END")
        threading.Timer(delay, server.process.kill).start()
        with pytest.raises(BrokenPipeError):
            for number in numbers:
                marker = "m" + "".join(chr(ord("b") + int(digit)) for digit in str(number)) + "z"
                text = f"{marker} " + "padding " * 50 + "END"
                path = server.journal(text=text)["path"] if number % 3 == 0 else server.save(text)
                if number % 3 == 1:
                    server.forget(needle=path)
                    forgotten.add(marker)
                else:
                    kept[marker] = path
        server.stop()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work_until_killed, [rng.uniform(0.02, 0.15) for _ in range(kills)]))
    server = place.serve()
    assert kept and all(server.found(marker, limit=1) == [path] for marker, path in kept.items())
    assert not any(server.found(marker) for marker in forgotten)
    assert all(file.read_text().endswith("END\n") for file in memory_of(server).rglob("*.md"))
    assert server.save("Still writable.") and server.status()["problems"] == []


@pytest.fixture
def mounted(place):
    """Starts a server in a mount namespace of its own, after a shell command that is given the home as $0."""
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this system does not let a process have mounts of its own")
    return lambda setup: place.serve(
        under=["unshare", "-rm", "sh", "-ec", f'{setup}; exec "$@"', str(place.home)]
    )


def test_a_full_disk_gives_a_clear_error_and_reading_goes_on(place, mounted):
    server = mounted('mount -t tmpfs -o size=3m none "$0"')
    path = server.save("The heron was here first.")
    home = Path(f"/proc/{server.process.pid}/root{place.home}")
    memory = home / memory_of(server).relative_to(place.home)
    put(memory / "by-hand.md", "A heron by hand. " + "many different words " * 3000)
    with pytest.raises(OSError), (home / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert server.refusal("write_candidate", text="The egret is refused.").startswith("disk_full: ")
    assert server.refusal("journal", text="The egret is refused.").startswith("disk_full: ")
    assert path in server.found("heron") and "heron" in server.read(ref=path)["content"]
    assert server.recalled("Was the heron here first?")["citations"][0] == path
    (home / "filler").unlink()
    saved = server.save("The egret fits now.")
    assert server.found("egret") == [saved] and not list(memory.parent.rglob("*.tmp"))


def test_a_read_only_home_gives_a_clear_error_and_reading_goes_on(place, mounted):
    writer = place.serve()
    path, gone = writer.save("The heron is readable."), writer.save("The heron is forgotten.")
    writer.forget(needle=gone)
    assert file_of(writer, gone).exists()
    writer.stop()
    server = mounted('mount --bind -o ro "$0" "$0"')
    assert server.found("heron") == server.recalled("Is the heron readable?")["citations"] == [path]
    for tool, arguments in [("write_candidate", {"text": "No."}), ("forget", {"needle": path})]:
        assert server.refusal(tool, **arguments).startswith("storage_error: Read-only file system")


@pytest.mark.parametrize(("seed", "flags"), [(1, ()), (2, ("--memory-root", "~/shared"))])
def test_the_store_agrees_with_a_model_of_it(place, seed, flags):
    rng, server = random.Random(seed), place.serve(*flags)
    words = [f"topic{letter}" for letter in "bcdfghjk"]
    word_of, live = {}, set()  # by path
    for step in range(240):
        action = rng.choice(["write", "write", "forget", "remember", "supersede"]) if word_of else "write"
        word, old = rng.choice(words), rng.choice(sorted(word_of, key=list(word_of).index) or [None])
        if step % 80 == 79:
            index = server.status()["index"]["path"]
            server.stop()
            if step > 100:
                shutil.rmtree(os.path.dirname(index))
            server = place.serve(*flags)
        elif action in ("write", "supersede"):
            path = server.save(f"About {word}.", supersedes=old if action == "supersede" else None)
            repeats = {other for other in live if word_of[other] == word}
            assert path in repeats if repeats else path not in word_of
            word_of[path] = word
            live = (live - {old} if action == "supersede" else live) | {path}
        elif action == "forget":
            assert server.forget(needle=old)["status"] == "forgotten"
            live.discard(old)
        else:
            assert server.remember(needle=old)["status"] == ("not-forgotten" if old in live else "remembered")
            live.add(old)
        for checked in {word, word_of.get(old, word)}:
            assert set(server.found(checked, limit=25)) == {path for path in live if word_of[path] == checked}

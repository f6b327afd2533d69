"""The installed product, and scratch homes and stores for it to run on."""

import argparse
import json
import os
import random
import re
import shutil
import sys
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from release import NEWEST_PYTHON, ROOT, scratch
from release.building import build
from release.installs import Installed

from .client import Server, Session
from .sets import Sets

TARGET_SIZE = 10_000  # the size at which the targets are set
_SAMPLE = "A sample note about walruses."


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def install(folder: Path, extra: str | None = None) -> Path:
    """Build the wheel and install it with the locked dependencies and bytecode, as pip would."""
    wheel, lock = build(ROOT, "wheel", emptied(folder)), f"requirements{f'-{extra}' if extra else ''}.lock"
    python = sys.executable if extra else NEWEST_PYTHON
    installed = Installed(folder / "venv").create(
        wheel, "--compile-bytecode", lock=ROOT / lock, python=python
    )
    return Path(installed.command)


def repository(folder: Path, files: int = 1) -> Path:
    """A repository of that many files, so a project of its own even inside another checkout."""
    for number in range(1, files):
        scratch.put(folder / f"package{number // 100}" / f"module{number}.py", f"VALUE = {number}\n")
    return scratch.repository(folder)


@dataclass
class Home:
    """A scratch HOME, with default settings, and one project."""

    root: Path
    command: Path

    @property
    def project(self) -> Path:
        return self.root / "project"

    @property
    def memory_home(self) -> Path:
        return self.root / ".ihow-memory"

    def serve(self, **env: str) -> Server:
        return Server([self.command, "serve", "--host"], self.root, scratch.scratch_env(self.root) | env)

    def serve_for(self, client: str) -> Server:
        return Server(
            [self.command, "serve", "--client", client], self.project, scratch.scratch_env(self.root)
        )

    def drop_state(self) -> None:
        shutil.rmtree(self.memory_home / ".state", ignore_errors=True)


@dataclass
class Bench:
    sets: Sets
    work: Path
    command: Path
    floor: Server
    options: argparse.Namespace
    _used: set[Path] = field(default_factory=set)

    @property
    def sizes(self) -> list[int]:
        return list(self.options.sizes)

    @property
    def main_size(self) -> int:
        return min(self.sizes, key=lambda size: abs(size - TARGET_SIZE))

    def rounds(self, share: float = 1, seconds: float = 10) -> Iterator[int]:
        """Count up to `share` of --samples, or until `seconds` have passed."""
        deadline = time.monotonic() + seconds
        for number in range(max(1, round(self.options.samples * share))):
            yield number
            if time.monotonic() > deadline:
                return

    def stored_notes(self, size: int) -> list[str]:
        return list(islice(self.sets.notes("stored"), size))

    def store(self, size: int, events: int = 0, files: int = 1) -> Home:
        """A generated store, without the files that earlier sections added. Its index lasts for one run."""
        key = zlib.crc32(f"{self.work}{self.stored_notes(10)}".encode())  # a space is named after its path
        home = Home(self.work / "stores" / f"{size}-{events}-{files}-{key:08x}", self.command)
        if not (made := home.root / "made").exists():
            emptied(home.root)
            repository(home.project, files)
            generate(home, self.stored_notes(size), events)
            os.sync()  # or the first timed write would have to flush all of this
            made.touch()
        if home.root not in self._used:
            self._used.add(home.root)
            home.drop_state()
        made_at = made.stat().st_mtime_ns
        for space in home.memory_home.glob("[!.]*"):
            for folder, _, names in os.walk(space):
                for name in names:
                    if os.lstat(file := f"{folder}/{name}").st_ctime_ns > made_at:
                        os.unlink(file)
        return home


def generate(home: Home, notes: list[str], events: int = 0, forgotten: Sequence[str] = ()) -> None:
    """Fill a store quickly: save one real note, then copy its file and events with dates over the past year.

    The log is padded to `events` with those of notes that were saved, forgotten and deleted.
    """
    with home.serve() as server:
        session = Session(server, home.project)
        sample = session.write(_SAMPLE)
        session.call("memory.forget", needle=sample["path"])
        space = Path(session.call("memory.status")["workspace"]["memoryRoot"]).parent
    note = (space / sample["path"]).read_text("utf-8")
    logged = [line for log in sorted(space.glob("memory/_events/*")) for line in log.read_text().splitlines()]
    shutil.rmtree(home.memory_home)
    for folder in (Path(sample["path"]).parent, "memory/_events"):
        (space / folder).mkdir(parents=True)

    chance, logs = random.Random(0), defaultdict[str, list[str]](list)
    texts: list[str | None] = [*notes, *forgotten]
    texts += [None] * -(-max(0, events - 2 * len(notes)) // len(logged))
    chance.shuffle(texts)
    hidden = set(forgotten)
    own_ids = [sample["candidateId"], *(json.loads(line)["id"] for line in logged)]
    template = "\0".join([sample["path"], note, *logged]).replace("{", "{{").replace("}", "}}")
    for number, own_id in enumerate(own_ids):
        template = template.replace(own_id, f"{{{number}}}")
    template = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "{at}", re.sub(r"\d{8}T\d{6}Z", "{stamp}", template))
    template = re.sub(r'(?<="bodyHash":")\w+', "{0.hex}", template)
    start = datetime.now(UTC) - timedelta(days=366)
    for number, text in enumerate(texts):
        at = start + timedelta(days=365 * number / len(texts))
        ids = [uuid.UUID(int=chance.getrandbits(128), version=4) for _ in own_ids]
        filled = template.format(*ids, at=f"{at:%Y-%m-%dT%H:%M:%S}.000Z", stamp=f"{at:%Y%m%dT%H%M%S}Z")
        path, content, *lines = filled.split("\0")
        logs[f"{at:%Y-%m-%d}"] += lines[:-1] if text and text not in hidden else lines
        if text:
            (space / path).write_text(content.replace(_SAMPLE, text), "utf-8")
    for day, lines in logs.items():
        (space / f"memory/_events/{day}.ndjson").write_text("\n".join(lines) + "\n", "utf-8")

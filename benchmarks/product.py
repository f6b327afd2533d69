"""The installed product, and scratch homes and stores for it to run on."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from . import ROOT
from .client import Server, Session
from .sets import Sets

UV = (sys.executable, "-m", "uv")
TARGET_SIZE = 10_000  # the size at which the targets are set
_SAMPLE = "A sample note about walruses."


def run(
    *argv: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None, timeout: float = 1800
) -> str:
    """The command's output, followed by its error output."""
    done = subprocess.run(
        argv,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, argv))[:300]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def scratch_env(home: Path) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return inherited | {"HOME": str(home), "LANG": "C.UTF-8", "TZ": "UTC"}


def install(folder: Path, extra: str | None = None) -> Path:
    """Build the wheel and install it with the locked dependencies and bytecode, as pip would."""
    venv = emptied(folder) / "venv"
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    run(*UV, "venv", "--python", sys.executable, venv)
    add: list[str | Path] = [*UV, "pip", "install", "--python", venv, "--compile-bytecode"]
    wheel, lock = next(folder.glob("*.whl")), f"requirements-{extra}.lock" if extra else "requirements.lock"
    run(*add, "--require-hashes", "-r", ROOT / lock)
    run(*add, f"{wheel}[{extra}]" if extra else wheel)
    return venv / "bin" / "dsh-ihow-memory"


def repository(folder: Path, files: int = 1) -> Path:
    """A project of its own, even if the work folder is inside another checkout."""
    for number in range(files):
        (package := folder / f"package{number // 100}").mkdir(parents=True, exist_ok=True)
        (package / f"module{number}.py").write_text(f"VALUE = {number}\n")
    git = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0")
    for args in (["init"], ["add", "."], ["commit", "-qm", "Add the modules"]):
        run(*git, *args, cwd=folder, env=scratch_env(folder.parent))
    return folder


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

    def serve(self) -> Server:
        return Server([self.command, "serve", "--host"], self.root, scratch_env(self.root))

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
        """That share of --samples, cut short when the time is up."""
        deadline = time.monotonic() + seconds
        for number in range(max(1, round(self.options.samples * share))):
            yield number
            if time.monotonic() > deadline:
                return

    def stored_notes(self, size: int) -> list[str]:
        return list(islice(self.sets.notes("stored"), size))

    def store(self, size: int, events: int = 0, files: int = 1) -> Home:
        """A generated store, rid of what was written to it since. It keeps its index within one run."""
        key = zlib.crc32(f"{self.work}{self.stored_notes(10)}".encode())  # a space is named after its path
        home = Home(self.work / "stores" / f"{size}-{events}-{files}-{key:08x}", self.command)
        if not (made := home.root / "made").exists():
            emptied(home.root)
            repository(home.project, files)
            generate(home, self.stored_notes(size), events)
            os.sync()  # else the first durable writes would pay for all of this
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


def generate(home: Home, notes: list[str], events: int = 0) -> None:
    """Copy the file and the events that the product writes for one note, over the past year.

    Further events are those of notes that were saved, forgotten and deleted.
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
    texts: list[str | None] = [*notes, *[None] * -(-max(0, events - 2 * len(notes)) // len(logged))]
    chance.shuffle(texts)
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
        logs[f"{at:%Y-%m-%d}"] += lines[:-1] if text else lines
        if text:
            (space / path).write_text(content.replace(_SAMPLE, text), "utf-8")
    for day, lines in logs.items():
        (space / f"memory/_events/{day}.ndjson").write_text("\n".join(lines) + "\n", "utf-8")

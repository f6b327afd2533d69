"""The compatibility gate: `python -m release.gate [--stub-only]` checks the wheel that HEAD builds."""

import argparse
import json
import platform
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version as tool_version
from pathlib import Path

from dsh_ihow_memory.rehearsal.model import MockModel
from release import ROOT, agents, contract, guards, history, locks, pin, scenarios, shapes, stores, vendoring
from release.building import build, clean_checkout, project, sha256
from release.commands import Failure, Json, expect, git, run, uv
from release.dsh_process import Dsh
from release.dsh_versions import NEWEST, VERSIONS, DshVersion
from release.installs import Installed
from release.real_dsh import RealDsh
from release.stub import Stub

Checks = dict[str, Callable[[], str]]


class Gate:
    """One run on HEAD. `receipt` says what was checked, and how it went."""

    def __init__(self, root: Path, scratch: Path, stub_only: bool = False) -> None:
        commit = git(root, "rev-parse", "HEAD")
        self.scratch, self.stub_only = scratch.resolve(), stub_only
        self.checkout = clean_checkout(root, commit, self.scratch / "checkout")
        self.installed = Installed(self.scratch / "venv")
        hashed = ("vendor/core.lock", "requirements*.lock", str(contract.SNAPSHOT), str(contract.SHAPES))
        files = sorted(path for pattern in hashed for path in self.checkout.glob(pattern))
        self.receipt: Json = {
            "ok": False,
            "stubOnly": stub_only,
            "commit": commit,
            "at": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": {
                "plugin": project(self.checkout)["version"],
                "python": platform.python_version(),
                "platform": f"{sys.platform}-{platform.machine()}",
                "hatchling": tool_version("hatchling"),
                "dsh": [] if stub_only else [version.name for version in VERSIONS],
                "agents": [] if stub_only else list(agents.PACKAGES),
            },
            "sha256": {path.name: sha256(path) for path in files},
            "checks": [],
        }

    def run(self) -> None:
        """Run every check of a stage, and go on to the next stage only if they all passed."""
        for stage in self._stages():
            with ThreadPoolExecutor(2) as pool:
                results = list(pool.map(self._attempt, stage, stage.values()))
            self.receipt["checks"] += results
            if failed := [f"{each['check']}: {each['detail']}" for each in results if not each["ok"]]:
                raise Failure("\n".join(["the gate failed.", *failed]))
        self.receipt["ok"] = True

    def _stages(self) -> list[Checks]:
        files: Checks = {
            "vendored files": self._vendored_files,
            "released Core": partial(history.check_core, self.checkout),
            "locks": partial(locks.check, self.checkout),
            "contract since the last release": self._contract_since_release,
        }
        sessions: Checks = {}
        rest: Checks = {}
        for version in VERSIONS:
            sessions[f"stub {version.name}: lifecycle"] = partial(self._on_stub, scenarios.lifecycle, version)
            rest[f"stub {version.name}: plain row"] = partial(self._on_stub, scenarios.plain_row, version)
        rest["stub: two workspaces"] = partial(self._on_stub, scenarios.two_workspaces, NEWEST)
        rest["demo"] = self._demo
        rest["stores"] = partial(stores.check, self.installed, self.checkout, self.scratch)
        real: Checks = {f"DSH {version.name}": partial(self._on_dsh, version) for version in VERSIONS}
        real |= {name: partial(self._on_agent, name) for name in agents.AGENTS}
        core: Checks = {
            "contract": self._contract,
            "secret": partial(self._on_stub, guards.secret, NEWEST),
            "flagged note": partial(self._on_stub, guards.flagged_note, NEWEST),
        }
        sessions["results and options"] = self._shapes
        stages = [files, {"build and install": self._install}, core, sessions, rest]
        return stages if self.stub_only else [*stages, real]

    def _attempt(self, name: str, check: Callable[[], str]) -> Json:
        start = time.monotonic()
        try:
            ok, detail = True, check()
        except (Failure, pin.PinError, OSError) as failure:
            ok, detail = False, str(failure)
        except Exception as error:  # an unexpected error must also reach the receipt
            ok, detail = False, repr(error)
        seconds, detail = round(time.monotonic() - start, 1), detail.replace(f"{self.scratch}/", "")
        summary = detail.replace("\n", "\n" + " " * 8) if ok else "see below"
        sys.stdout.write(f"{'ok' if ok else 'FAILED':<6}  {name} ({seconds} s): {summary}\n")
        sys.stdout.flush()
        return {"check": name, "ok": ok, "seconds": seconds, "detail": detail}

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def _vendored_files(self) -> str:
        self.receipt["versions"]["core"] = pin.read_lock(self.checkout)[0]
        return vendoring.check_source(self.checkout)

    def _contract_since_release(self) -> str:
        if (changes := contract.since_release(self.checkout)) is None:
            return "nothing has been released yet"
        version, entry = next(iter(history.changelog(self.checkout).items()), ("", ""))
        is_released = version == self.receipt["versions"]["plugin"]
        history.require_upgrade_step(changes, "" if is_released else entry)
        return contract.describe(changes)

    def _install(self) -> str:
        self.wheel = build(self.checkout, "wheel", self.scratch / "wheel")
        self.receipt["sha256"][self.wheel.name] = sha256(self.wheel)
        self.installed.create(self.wheel, lock=self.checkout / locks.BASE)
        uv("pip", "check", "--python", self.installed.venv)
        return f"{self.wheel.name}, on the hashes of {locks.BASE}"

    def _contract(self) -> str:
        offered = json.loads(run(*self.installed.launcher("contract")))
        vendoring.check_contract(self.checkout, offered)
        return f"the snapshot's {len(offered['tools'])} tools and {len(offered['hostCalls'])} host calls"

    def _shapes(self) -> str:
        installed = self.installed
        recorded = shapes.record(installed.python, installed.package / "_vendor", installed.site)
        return shapes.compare(self.checkout, recorded)

    def _on_stub(self, scenario: Callable[[Stub], None], version: DshVersion) -> str:
        scenario(Stub(self.installed, version, self._folder()))
        return "passed"

    def _demo(self) -> str:
        demo = json.loads(Dsh(self._folder()).output(self.installed.command, "demo", "--json"))
        expect(demo["ok"], "the demo passes", demo)
        return f"{len(demo['steps'])} steps"

    def _on_dsh(self, version: DshVersion) -> str:
        with MockModel() as model:
            scenarios.real_host(RealDsh(self.installed, version, self._folder(), model))
        return "the lifecycle, a headless run, and the Core as a plain row"

    def _on_agent(self, name: str) -> str:
        if why := agents.why_not_isolated():
            raise Failure(why)
        scenario = (sys.executable, "-m", "release.agent_scenario", name, self.installed.venv, self._folder())
        run(*agents.isolated(*scenario), cwd=ROOT)
        return "a rule, a note and a task reach the next session, and it uninstalls"


def write_receipt(receipt: Json, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(receipt, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s gate --", description=__doc__)
    parser.add_argument("--stub-only", action="store_true", help="leave out the real hosts")
    parser.add_argument("--receipt", type=Path, default=ROOT / "build" / "gate-receipt.json")
    options = parser.parse_args()
    if git(ROOT, "status", "--porcelain"):
        print("The gate checks HEAD: what is not committed is left out.")
    with tempfile.TemporaryDirectory(prefix="gate-") as scratch:
        gate = Gate(ROOT, Path(scratch), options.stub_only)
        try:
            gate.run()
        finally:
            write_receipt(gate.receipt, options.receipt)
            print(f"Receipt: {options.receipt}")


if __name__ == "__main__":
    try:
        main()
    except Failure as error:
        sys.exit(f"error: {error}")

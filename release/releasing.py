"""`python -m release.releasing VERSION`: check, bump, commit, tag and build. It uploads nothing."""

import re
import signal
import sys
import tempfile
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from release import ROOT, contract, history
from release.building import build, clean_checkout, project, sha256
from release.commands import Failure, Json, git, run
from release.gate import Gate, write_receipt

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _require_clean(root: Path) -> None:
    if changed := git(root, "status", "--porcelain", "--untracked-files=normal"):
        raise Failure(f"the tree is dirty. Commit or remove:\n{changed}")


def _require_rise(root: Path, version: str) -> None:
    try:
        new = Version(version)
    except InvalidVersion:
        raise Failure(f"{version!r} is not a version, such as 0.2.0") from None
    if version != new.public:
        raise Failure(f"write {version} as {new.public}")
    tags = git(root, "tag", "--list", "v[0-9]*").split()
    earlier = [Version(project(root)["version"])]
    for tag in tags:
        with suppress(InvalidVersion):
            earlier.append(Version(tag))
    if new <= max(earlier):
        raise Failure(f"the version must rise, and {version} is not above {max(earlier)}")


def require_entry(root: Path, version: str) -> None:
    newest, entry = next(iter(history.changelog(root).items()), ("", ""))
    if newest != version or not entry:
        raise Failure(f"CHANGELOG.md must open with an entry under `## {version}`")
    history.require_upgrade_step(contract.since_release(root) or [], entry)


def _lint_and_test(root: Path) -> None:
    """On the working tree, which is HEAD since it is clean. The output is shown as it comes."""
    nox = (sys.executable, "-m", "nox", "--stop-on-first-error", "-s", "lint", "tests")
    try:
        run(*nox, cwd=root, stdout=None, stderr=None, timeout=None)
    except Failure as failure:
        raise Failure(f"lint or the tests did not pass: {failure}".rstrip(":\n")) from None


def _put(path: Path, data: bytes, undo: ExitStack) -> None:
    if path.exists():
        undo.callback(path.write_bytes, path.read_bytes())
    else:
        undo.callback(path.unlink, missing_ok=True)
    path.write_bytes(data)


def _commit(root: Path, version: str, records: dict[Path, bytes], undo: ExitStack) -> None:
    manifest = (root / "pyproject.toml").read_bytes()
    bumped = re.sub(rb'(?m)^version = ".*"', f'version = "{version}"'.encode(), manifest, count=1)
    changes = records | {Path("pyproject.toml"): bumped}
    undo.callback(git, root, "reset", "--quiet", "--mixed", git(root, "rev-parse", "HEAD"))
    for name, data in changes.items():
        _put(root / name, data, undo)
    git(root, "add", *changes)
    git(root, "commit", "--quiet", "-m", f"Release {version}")


def _package_files(wheel: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}


def _build(root: Path, gated: Path, scratch: Path) -> list[Path]:
    """The wheel and sdist of HEAD. Each must come out the same when it is built again."""
    checkout = clean_checkout(root, "HEAD", scratch / "tagged")
    wheel, sdist = (build(checkout, target, scratch / "dist") for target in ("wheel", "sdist"))
    if _package_files(wheel) != _package_files(gated):
        raise Failure(f"{wheel.name} does not hold the files that passed the gate")
    run("tar", "-xzf", sdist, cwd=scratch)
    unpacked = scratch / sdist.name.removesuffix(".tar.gz")
    if sha256(build(unpacked, "wheel", scratch / "again")) != sha256(wheel):
        raise Failure(f"the sdist does not build the same {wheel.name}")
    if sha256(build(clean_checkout(root, "HEAD", scratch / "second"), "sdist", scratch / "again")) != sha256(
        sdist
    ):
        raise Failure(f"a second checkout does not build the same {sdist.name}")
    return [wheel, sdist]


def _deliver(root: Path, artifacts: list[Path], receipt: Json, undo: ExitStack) -> None:
    stem = artifacts[1].with_name(artifacts[1].name.removesuffix(".tar.gz"))
    receipt_file, sums = Path(f"{stem}.receipt.json"), Path(f"{stem}.sha256")
    write_receipt(receipt, receipt_file)
    sums.write_text("".join(f"{sha256(path)}  {path.name}\n" for path in [*artifacts, receipt_file]), "utf-8")
    if not (dist := root / "dist").exists():
        dist.mkdir()
        undo.callback(dist.rmdir)
    for path in [*artifacts, receipt_file, sums]:
        _put(dist / path.name, path.read_bytes(), undo)


def release(root: Path, version: str, stub_only: bool = False) -> None:
    """`stub_only` leaves out the real DSH. Only this module's tests use it; the command line cannot."""
    _require_clean(root)
    _require_rise(root, version)
    require_entry(root, version)
    git(root, "var", "GIT_COMMITTER_IDENT")  # fail now, not after the checks, if git cannot commit
    with tempfile.TemporaryDirectory(prefix="release-") as scratch, ExitStack() as undo:
        gate = Gate(root, Path(scratch), stub_only)
        _lint_and_test(root)
        gate.run()
        _require_clean(root)
        if git(root, "rev-parse", "HEAD") != gate.receipt["commit"]:
            raise Failure("HEAD moved while the checks ran")
        _commit(root, version, history.records(gate.checkout), undo)
        artifacts = _build(root, gate.wheel, gate.scratch)
        tag = f"v{version}"
        released = {"version": version, "tag": tag, "commit": git(root, "rev-parse", "HEAD")}
        digests = {path.name: sha256(path) for path in artifacts}
        _deliver(root, artifacts, {**released, "sha256": digests, "gate": gate.receipt}, undo)
        git(
            root,
            "tag",
            "--annotate",
            tag,
            "-m",
            f"Release {version}, with Core {gate.receipt['versions']['core']}",
        )
        undo.pop_all()
    print(f"Tagged {tag}. The wheel, sdist, checksums and receipt are in dist/; nothing was uploaded.")


def _interrupt(*_: object) -> None:
    for ending in _ENDINGS:  # a second signal must not interrupt the undoing
        signal.signal(ending, signal.SIG_IGN)
    raise Failure("interrupted")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: nox -s release -- VERSION")
    for ending in _ENDINGS:
        signal.signal(ending, _interrupt)
    try:
        release(ROOT, sys.argv[1])
    except (Failure, OSError) as error:
        sys.exit(f"error: {error}\nNothing was released, and the tree is as it was.")

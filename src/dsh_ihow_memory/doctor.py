"""The `doctor` command: check the installation, profiles and store, and say how to fix each fault."""

import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dsh_ihow_memory import client, edits, hosts, launcher, migration, shim
from dsh_ihow_memory.launcher import NAME, SetupError
from dsh_ihow_memory.patches import compose
from dsh_ihow_memory.profiles import Profile, Unevaluated, find_dsh, run_dsh

OLDEST_DSH = (0, 1, 5)


@dataclass
class Check:
    """One line of the report: what was checked, whether it passed, and how to fix it if not."""

    check: str
    ok: bool
    detail: str
    remedy: str | None = None
    warning: bool = False  # worth the user's attention, though `ok` is true


def _vendored_files() -> Check:
    try:
        return Check("vendored files", True, f"Core {launcher.verify()} matches core.lock")
    except SetupError as refusal:
        return Check("vendored files", False, refusal.fault, refusal.remedy)


def _dependencies() -> Check:
    """A version outside the declared range fails. One that differs from the lock passes, but is listed."""
    plugin = metadata.distribution(NAME)
    lock = plugin.read_text("extra_metadata/requirements.lock") or ""
    pins = re.findall(r"^([\w.-]+)(?:\[.*\])?==(\S+)", lock, re.M)
    locked = {canonicalize_name(name): version for name, version in pins}
    # Reversed, so that of two copies the dict keeps the one that Python would import.
    found = reversed(list(metadata.distributions(path=launcher.dependency_folders())))
    present = {canonicalize_name(each.name): each.version for each in found if each.name}
    faults, wanted = [], []
    for requirement in map(Requirement, plugin.requires or []):
        name, specifier = canonicalize_name(requirement.name), requirement.specifier
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        if name not in present or not specifier.contains(present[name], prereleases=True):
            faults.append(f"{name} is {present.get(name, 'missing')}, and {specifier or 'it'} is needed")
            wanted.append(f"{name}=={locked[name]}" if name in locked else name)
    if faults:
        return Check("dependencies", False, "; ".join(faults), launcher.install_command(*wanted))
    drift = [f"{n} {present[n]} (locked {v})" for n, v in locked.items() if present.get(n, v) != v]
    detail = f"in range, but not as tested: {', '.join(drift)}" if drift else "as in the lock"
    return Check("dependencies", True, detail)


def _dsh_version(given: str | None) -> Check:
    remedy = "update DSH the way that you installed it (with pip: pip install deepseek-harness-sdk==0.2.1rc2)"
    try:
        dsh = find_dsh(given)
    except SetupError:
        if given:
            raise
        return Check("DSH version", True, "not checked: no dsh on PATH (name it with --dsh)")
    try:
        with tempfile.TemporaryDirectory() as home:
            version = run_dsh(dsh, Path(home), "--version").strip()
    except SetupError as refusal:
        return Check("DSH version", False, refusal.fault, remedy)
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < OLDEST_DSH:
        return Check("DSH version", False, f"{dsh} is {version}, and 0.1.5 or newer is needed", remedy)
    return Check("DSH version", True, f"{version} at {dsh}")


def _bundle_fault(profile: Profile) -> str | None:
    if not profile.lists_plugin():
        return "the plugin is not listed in package.json"
    for name, data in shim.contents().items():
        path = profile.shim_folder / name
        if not path.is_file():
            return f"{path} is missing"
        if name != "runtime.json" and path.read_bytes() != data:
            return f"{path} is not this version's"
    return None


def _interpreter_fault(profile: Profile) -> str | None:
    path = profile.shim_folder / "runtime.json"
    try:
        runtime = json.loads(path.read_bytes())
        python, bundle = Path(runtime["python"]), Path(runtime["bundle"])
    except ValueError, KeyError, TypeError:
        return f"{path} is damaged"
    ours = shim.runtime()
    if missing := [each for each in (python, bundle) if not each.exists()]:
        return f"{missing[0]} no longer exists"
    if not (python.parent.samefile(Path(ours["python"]).parent) and bundle.samefile(ours["bundle"])):
        return f"it runs another installation, with {python}"
    return None


def _profile(profile: Profile) -> Iterator[Check]:
    def check(subject: str, fault: str | None, fine: str) -> Check:
        remedy = profile.install_command if fault else None
        return Check(f"{profile.name}: {subject}", not fault, fault or fine, remedy)

    profile.refuse_npm_plugin()
    yield (bundle := check("bundle", _bundle_fault(profile), str(profile.shim_folder)))
    if bundle.ok:
        yield check("interpreter", _interpreter_fault(profile), shim.runtime()["python"])
    ours, inserted = compose(profile.patches())
    rivals = ", ".join(str(row.fields.get("id")) for row in migration.rivals(inserted))
    if ours.enabled:
        yield check("rows", rivals and f"row {rivals} runs iHow Memory beside the plugin", "one memory row")
    else:
        yield check("rows", None, f"memory is off: {shim.ROW_ID} is disabled")


def _host(host: hosts.Host) -> Iterator[Check]:
    try:
        stale = [path for path, data in host.wanted().items() if edits.contents(path) != data]
    except SetupError as refusal:
        yield Check(f"{host.name}: files", False, refusal.fault, refusal.remedy or host.install_command)
        return
    fault = f"{stale[0]} does not match this installation and DSH's settings" if stale else None
    yield Check(f"{host.name}: files", not fault, fault or str(host.folder), fault and host.install_command)
    if not fault and (approval := host.still_to_approve()):
        yield Check(f"{host.name}: hooks", True, approval, warning=True)


def _round_trip() -> Check:
    calls: list[client.Call] = [
        ("memory.write_candidate", {"text": "The doctor's word is stethoscope."}),
        ("memory.search", {"query": "stethoscope"}),
    ]
    remedy = launcher.install_command("--force-reinstall", launcher.installed_from())
    try:
        with tempfile.TemporaryDirectory() as scratch:
            _, found = client.call_tools(Path(scratch), calls)
    except SetupError as refusal:
        return Check("MCP round trip", False, refusal.fault, remedy)
    if not found["results"]:
        return Check("MCP round trip", False, "a note that was just written was not found", remedy)
    return Check("MCP round trip", True, "wrote and found a note in a temporary store")


def _store(env: dict[str, str], label: str) -> Iterator[Check]:
    try:
        for result in client.ask("check", env):
            detail, remedy = result["detail"] or "no fault in this folder's store", result["remedy"] or None
            yield Check(label + result["check"], result["ok"], detail, remedy, result["warning"])
    except SetupError as refusal:
        remedy = f"correct that setting, in the environment or in row {shim.ROW_ID} of cordis.patch.yml"
        yield Check(f"{label}settings", False, refusal.fault, remedy)


def checks(only: Profile | None, dsh: str | None) -> Iterator[Check]:
    """Every check, on the given profile or all that have the plugin, and on this folder's store."""
    if only:
        only.manifest()
    yield (files := _vendored_files())
    yield _dependencies()
    yield _dsh_version(dsh)
    stores: dict[str, dict[str, str]] = {}
    for profile in [only] if only else Profile.all():
        try:
            if only or profile.lists_plugin() or profile.shim_folder.exists():
                yield from _profile(profile)
                # Not a fault: the user may start this profile with another dsh than the one we found.
                if warning := profile.web_page_warning(dsh):
                    yield Check(f"{profile.name}: page", True, warning, warning=True)
                if (env := profile.core_environment()) not in stores.values():
                    stores[profile.name] = env
        except Unevaluated as refusal:
            yield Check(f"{profile.name}: store", True, f"not checked: {refusal.fault}")
        except SetupError as refusal:
            yield Check(f"{profile.name}: files", False, refusal.fault, refusal.remedy)
    for host in () if only else hosts.installed():
        yield from _host(host)
    if not files.ok:
        return
    yield (round_trip := _round_trip())
    if round_trip.ok:
        for name, env in (stores or {"": {}}).items():
            yield from _store(env, f"{name}: " if len(stores) > 1 else "")

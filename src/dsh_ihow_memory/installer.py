"""Put the plugin in a profile or take it out, all or nothing. Memory is never touched."""

import contextlib
import os
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from dsh_ihow_memory import edits, launcher, migration, shim
from dsh_ihow_memory.launcher import NAME, SetupError
from dsh_ihow_memory.profiles import Profile, find_dsh, run_dsh


@dataclass
class Outcome:
    """What happened to one profile or host. `status`: installed, updated, unchanged, removed or absent."""

    profile: str
    folder: str
    status: str
    messages: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)


def _backup_path(folder: Path, name: str) -> Path:
    stem = folder / f"{name}.{time.strftime('%Y%m%d-%H%M%S')}"
    while os.path.lexists(f"{stem}.bak"):
        stem = stem.with_name(f"{stem.name}+")
    return Path(f"{stem}.bak")


def _is_foreign(folder: Path) -> bool:
    """Whether something other than our shim is in its place: a link, or another package of the same name."""
    is_another_package = (folder / "package.json").exists() and not (folder / "runtime.json").exists()
    return folder.is_symlink() or is_another_package


def install(profile: Profile, dsh: str | None = None) -> Outcome:
    """Add the plugin to the profile, in place of any iHow Memory row. A failed write undoes the others."""
    launcher.verify()
    if not profile.manifest_path.exists():  # let DSH create the profile: its template differs by version
        run_dsh(find_dsh(dsh), profile.home, "--profile", profile.name, "--dump-config")
    profile.refuse_npm_plugin()
    manifest, patches, listed = profile.manifest(), profile.patches(), profile.lists_plugin()
    messages = migration.take_over(patches, first_install=not listed)
    outcome = Outcome(profile.name, str(profile.folder), "unchanged", messages)

    # The manifest comes last: until it lists the plugin, DSH ignores the new folder.
    changes = {profile.shim_folder / name: data for name, data in shim.contents().items()}
    edited = [patch for patch in patches if patch.text != patch.original]
    changes |= {patch.path: patch.text.encode() for patch in edited}
    if not listed:
        manifest["dsh"]["profile"]["bundles"].append(NAME)
        changes[profile.manifest_path] = edits.json_bytes(profile.manifest_path, manifest)

    with contextlib.ExitStack() as undo:
        if _is_foreign(profile.shim_folder):
            moved = profile.shim_folder.rename(_backup_path(profile.folder, NAME))
            undo.callback(moved.rename, profile.shim_folder)
            outcome.backups.append(str(moved))
        for folder in (profile.shim_folder.parent, profile.shim_folder):
            if not folder.exists():
                folder.mkdir()
                undo.callback(folder.rmdir)
        for patch in (patch for patch in edited if patch.original):
            backup = _backup_path(patch.path.parent, patch.path.name)
            undo.callback(backup.unlink, missing_ok=True)
            outcome.backups.append(str(shutil.copy2(patch.path, backup)))
        for path, data in changes.items():
            if edits.write(path, data, undo):
                outcome.status = "updated" if listed else "installed"
        undo.pop_all()
    return outcome


def update(profile: Profile) -> Outcome:
    """Point a profile that already has the plugin at this Python environment."""
    if not profile.lists_plugin():
        raise SetupError(f"profile {profile.name} does not have the plugin", profile.install_command)
    return install(profile)


def uninstall(profile: Profile) -> Outcome:
    """Remove the plugin from the profile. Its settings and the notes are kept."""
    profile.refuse_npm_plugin()
    outcome = Outcome(profile.name, str(profile.folder), "absent")
    if profile.lists_plugin():  # unlist it first: DSH 0.1.5 cannot boot if a listed plugin is missing
        manifest = profile.manifest()
        section = manifest["dsh"]["profile"]
        section["bundles"] = [bundle for bundle in section["bundles"] if bundle != NAME]
        edits.replace(profile.manifest_path, edits.json_bytes(profile.manifest_path, manifest))
        outcome.status = "removed"
    if profile.shim_folder.exists() and not _is_foreign(profile.shim_folder):
        # Delete only the shim's own files, in case the user has kept notes in this folder.
        for name in reversed(shim.contents()):
            (profile.shim_folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            profile.shim_folder.rmdir()
            profile.shim_folder.parent.rmdir()
        outcome.status = "removed"
    return outcome

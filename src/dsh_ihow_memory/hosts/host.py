"""What installing, updating and uninstalling have in common for every host."""

import contextlib
import os
from pathlib import Path
from typing import ClassVar

from dsh_ihow_memory import contract, edits, launcher
from dsh_ihow_memory.edits import Json
from dsh_ihow_memory.installer import Outcome
from dsh_ihow_memory.profiles import Profile, shared_environment

Files = dict[Path, bytes | None]  # what each file should hold; None if it should not exist


class Host:
    name: ClassVar[str]
    home: ClassVar[tuple[str, str]]  # the variable that moves its folder, and that folder's usual place

    def __init__(self) -> None:
        self.folder = Path(os.environ.get(self.home[0]) or self.home[1]).expanduser().absolute()
        self.install_command = f"{launcher.NAME} install --host {self.name}"

    def server(self) -> Json | None:
        """Our server's entry, as it is installed."""
        raise NotImplementedError

    def files(self, server: Json | None) -> Files:
        """The host's files with this server and our hooks in them, or with neither."""
        raise NotImplementedError

    def still_to_approve(self) -> str | None:
        return None

    def hooks(self, server_name: str) -> dict[str, Json]:
        return {
            event: entry | {"hooks": [hook | {"server": server_name} for hook in entry["hooks"]]}
            for event, entry in contract.HOOKS[self.name].items()
        }

    def wanted(self, profile: Profile | None = None) -> Files:
        """The files as they should be, on the store of this profile or else of those that have the plugin."""
        program, *args = launcher.command("serve", "--client", self.name)
        env = (self.server() or {}).get("env", {})  # the user may have added to it
        env = env | shared_environment(profile, env)
        return self.files({"command": program, "args": args, **({"env": env} if env else {})})

    def install(self, profile: Profile | None = None) -> Outcome:
        launcher.verify()
        outcome = self._apply(self.wanted(profile), "updated" if self.server() else "installed", "unchanged")
        outcome.messages += filter(None, [self.still_to_approve()])
        return outcome

    def update(self) -> Outcome:
        if not self.server():
            raise launcher.SetupError(f"{self.name} does not have memory", self.install_command)
        return self.install()

    def uninstall(self) -> Outcome:
        return self._apply(dict(reversed(self.files(None).items())), "removed", "absent")

    def _apply(self, files: Files, if_changed: str, otherwise: str) -> Outcome:
        with contextlib.ExitStack() as undo:
            changed = [path for path, data in files.items() if edits.write(path, data, undo)]
            undo.pop_all()
        for folder in (up for path in changed for up in path.parents if self.folder in up.parents):
            with contextlib.suppress(OSError):
                folder.rmdir()  # only if we have emptied it
        return Outcome(self.name, str(self.folder), if_changed if changed else otherwise)

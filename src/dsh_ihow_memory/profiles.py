"""DSH's home, its command and its profiles, read without changing them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruamel.yaml.comments import TaggedScalar

from dsh_ihow_memory.launcher import NAME, SetupError
from dsh_ihow_memory.patches import Patch, compose
from dsh_ihow_memory.shim import ROW_ID

WEB_APP = "@deepseek-ai/dsh-web-app"
NPM_DSH = "npx @deepseek-ai/dsh"


class Unevaluated(SetupError):
    """A setting is a `!!js` expression, whose value only DSH can work out."""


def dsh_home() -> Path:
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


def find_dsh(given: str | None = None) -> str:
    """The `dsh` given, else the one on PATH, else the one in this Python environment."""
    found = shutil.which(given or "dsh")
    if not found and given:
        raise SetupError(f"--dsh {given} is not an executable.")
    if not (found := found or shutil.which("dsh", path=sysconfig.get_path("scripts"))):
        remedy = "install DSH, or pass --dsh PATH"
        raise SetupError("there is no `dsh` on PATH or in this environment", remedy)
    return os.path.abspath(found)


def is_from_pip(dsh: str) -> bool:
    """Whether `dsh` is the pip wheel's: the script that pip wrote, or the executable that it starts.

    `--version` cannot tell, since it prints only a number, whichever way DSH was installed.
    """
    path = Path(dsh).resolve()
    if path.name.startswith("deepseek-harness-sdk-runtime-"):
        return True
    try:
        with path.open("rb") as file:  # on Windows the script is at the end of a small .exe
            return b"from deepseek_harness_runtime import" in file.read(1 << 20)
    except OSError:
        return False


def run_dsh(dsh: str, home: Path, *args: str) -> str:
    """Run a `dsh` command that does not boot the host, and return its output."""
    try:
        result = subprocess.run(
            [dsh, *args],
            env=os.environ | {"DSH_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=60,
        )
    except subprocess.TimeoutExpired:
        raise SetupError(f"`{dsh} {' '.join(args)}` did not finish within a minute.") from None
    if result.returncode:
        lines = [line for line in result.stderr.splitlines() if line.strip()] or ["it gave no reason"]
        reason = next((line for line in lines if line.startswith("Error")), lines[0])
        raise SetupError(f"`{dsh} {' '.join(args)}` failed: {reason}")
    return result.stdout


@dataclass(frozen=True)
class Profile:
    """One way of running DSH, such as `headless`: a folder with its own plugins and settings."""

    home: Path
    name: str

    @classmethod
    def named(cls, name: str) -> Self:
        if not re.fullmatch(r"\w[\w.@+ -]*", name):
            raise SetupError(f"{name!r} is not a profile name, such as headless, sdk or web.")
        return cls(dsh_home(), name)

    @classmethod
    def all(cls) -> list[Self]:
        home = dsh_home()
        return [cls(home, path.parent.name) for path in sorted(home.glob("profiles/*/package.json"))]

    @classmethod
    def with_plugin(cls) -> list[Self]:
        return [profile for profile in cls.all() if profile.lists_plugin()]

    @property
    def folder(self) -> Path:
        return self.home / "profiles" / self.name

    @property
    def manifest_path(self) -> Path:
        return self.folder / "package.json"

    @property
    def shim_folder(self) -> Path:
        return self.folder / "node_modules" / NAME

    @property
    def install_command(self) -> str:
        return f"{NAME} install --profile {self.name}"

    def manifest(self) -> dict[str, Any]:
        fault, remedy = f"{self.manifest_path} has no list dsh.profile.bundles", "correct that file"
        try:
            manifest: dict[str, Any] = json.loads(self.manifest_path.read_bytes())
            if isinstance(manifest["dsh"]["profile"]["bundles"], list):
                return manifest
        except FileNotFoundError:
            fault, remedy = f"there is no profile {self.name} in {self.home}", "check the name and DSH_HOME"
        except ValueError as error:
            fault = f"{self.manifest_path} is not valid JSON: {error}"
        except KeyError, TypeError:
            pass
        raise SetupError(fault, remedy)

    def lists_plugin(self) -> bool:
        return NAME in self.manifest()["dsh"]["profile"]["bundles"]

    def web_page_warning(self, dsh: str | None) -> str | None:
        """What to tell the user if this profile serves DSH's web page and their `dsh` cannot show it."""
        if WEB_APP not in self.manifest()["dsh"]["profile"]["bundles"]:
            return None
        try:
            dsh = find_dsh(dsh)
        except SetupError:
            return None
        if not is_from_pip(dsh):
            return None
        return (
            f'{dsh} comes from pip, and its web page shows only "Failed to load plugins", with or without '
            "this plugin (seen in 0.1.5rc1 and 0.2.1rc2). With that dsh, use --profile headless or the "
            f"Python SDK. For the page, run DSH from npm: {NPM_DSH} --profile {shlex.quote(self.name)}"
        )

    def refuse_npm_plugin(self) -> None:
        if NAME in (self.manifest().get("dependencies") or {}):  # pnpm would put its copy back over ours
            remedy = f"dsh plugin --profile {self.name} remove {NAME} && {self.install_command}"
            raise SetupError(f"profile {self.name} has the npm plugin of the same name", remedy)

    def patches(self) -> list[Patch]:
        """The profile's patch file and then the home's, which is the order that DSH applies them in."""
        return [Patch(folder / "cordis.patch.yml") for folder in (self.folder, self.home)]

    def core_environment(self) -> dict[str, str]:
        """The variable that passes this profile's settings to the Core, as it is set when DSH starts it."""
        self.manifest()
        config = compose(self.patches())[0].config
        for name, value in config.items():
            if isinstance(value, TaggedScalar):
                raise Unevaluated(
                    f"{name} of row {ROW_ID} in profile {self.name} is an expression that only DSH evaluates",
                    "write its value there instead",
                )
        return {"IHOW_MEMORY_ROW": json.dumps(config, sort_keys=True, default=str)}


def shared_environment(profile: Profile | None, current: dict[str, str] | None = None) -> dict[str, str]:
    """The settings that another program needs to use DSH's store. `current` stays if some profile has it."""
    profiles = [profile] if profile else Profile.with_plugin()
    first, *others = [each.core_environment() for each in profiles] or [{}]
    if current and any(other.items() <= current.items() for other in (first, *others)):
        return current
    if any(other != first for other in others):
        names = ", ".join(each.name for each in profiles)
        raise SetupError(f"profiles {names} differ in their memory settings. Choose one with --profile.")
    return first

"""The `dsh-ihow-memory` command.

The plugin's own commands, such as `install`, are in cli.py. The Core's, such as `search`, go straight to the
launcher, so that they do not wait for cli.py's imports.
"""

import os
import sys

from dsh_ihow_memory import launcher

HIDDEN_CORE_COMMANDS = ("check", "contract")


def _is_core_command(word: str) -> bool:
    """Search contract.json as plain text, since importing json would double the launcher's start-up time."""
    with open(launcher.CONTRACT, encoding="utf-8") as contract:
        commands = contract.read().rpartition('"commands": {')[2]
    return f'"{word}": "' in commands or word in HIDDEN_CORE_COMMANDS


def _profile_option(args: list[str]) -> str | None:
    options = args[: args.index("--")] if "--" in args else args
    profile = None
    for option, following in zip(options, [*options[1:], None], strict=True):
        if option == "--profile":
            profile = following
        elif option.startswith("--profile="):
            profile = option.partition("=")[2]
    return profile


def _run(args: list[str]) -> None:
    if not args or not _is_core_command(args[0]):
        from dsh_ihow_memory import cli

        return cli.main()
    if (profile := _profile_option(args)) is not None:
        from dsh_ihow_memory.profiles import Profile

        os.environ |= Profile.named(profile).core_environment()
    launcher.launch(args)


def main() -> None:
    try:
        _run(sys.argv[1:])
    except launcher.SetupError as refusal:
        launcher.refuse(str(refusal))
    except OSError as error:
        launcher.refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        launcher.refuse(
            str(launcher.SetupError(str(error), launcher.install_command(launcher.installed_from())))
        )


if __name__ == "__main__":
    main()

"""The plugin's own commands. The Core's are listed here only for help and completion."""

import io
import json
import os
import platform
import re
import shlex
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from dsh_ihow_memory import connect, hosts, installer, launcher
from dsh_ihow_memory.contract import COMMANDS, CORE_VERSION
from dsh_ihow_memory.launcher import NAME
from dsh_ihow_memory.profiles import NPM_DSH, Profile, find_dsh

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, options_metavar="")
_HELP_GROUPS = {
    "Every day": "add search list read edit forget pin review console continue",
    "Correct and inspect": "remember unpin move promote recall history journal audit rollback purge",
    "Share and bring in": "share sync link import export organize",
    "Set up": "install update uninstall doctor status semantic connect demo spaces reindex serve",
}


def _profile_names() -> list[str]:
    return [profile.name for profile in Profile.all()]


def _profile_option(help: str) -> Any:
    return typer.Option("--profile", metavar="NAME", help=help, autocompletion=_profile_names)


AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
DshPath = Annotated[
    str | None, typer.Option("--dsh", metavar="PATH", help="The dsh to use, if not the one on PATH.")
]
Profiles = Annotated[list[str] | None, _profile_option("headless, sdk, web or your own. Repeatable.")]
Hosts = Annotated[list[hosts.HostName] | None, typer.Option("--host", help="Another agent. Repeatable.")]
Version = Annotated[bool, typer.Option("--version", help="Show the plugin's and the Core's version.")]
ThroughHost = Annotated[bool, typer.Option("--host", help="Go through the real DSH, with a scripted model.")]
_RECEIPT_OPTION = typer.Option(
    "--receipt", envvar="DEMO_RECEIPT_PATH", dir_okay=False, help="Keep the result as JSON."
)


def _plain(text: str) -> str:
    """Escape control characters, so that a file name or a setting cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)


def _mark(ok: bool, text: str, warning: bool = False) -> None:
    label, colour = ("warn", "yellow") if warning else ("ok  ", "green") if ok else ("FAIL", "red")
    typer.echo(f"{typer.style(label, fg=colour)}  {_plain(text)}")


def _report(outcomes: Iterable[installer.Outcome], as_json: bool, closing: Callable[[], str]) -> None:
    """Print each outcome and then, if a profile changed, the closing line."""
    if as_json:
        return typer.echo(json.dumps([asdict(outcome) for outcome in outcomes]))
    changed = False
    for outcome in outcomes:
        typer.echo(f"{outcome.profile}: {outcome.status} ({outcome.folder})")
        for message in [*outcome.messages, *(f"Backup: {backup}" for backup in outcome.backups)]:
            typer.echo(f"  {_plain(message)}")
        changed |= outcome.status not in ("unchanged", "absent")
    if changed:
        typer.echo(closing())


def _versions() -> dict[str, str]:
    return {"plugin": metadata.version(NAME), "core": CORE_VERSION, "python": platform.python_version()}


@app.callback(invoke_without_command=True)
def root(
    version: Version = False, as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False
) -> None:
    """Local-first shared memory for DeepSeek Harness. In a project's folder, try:

    \b
      dsh-ihow-memory add "Use pnpm, never npm." --pin
      dsh-ihow-memory search pnpm
      dsh-ihow-memory console
    """
    if version:
        text = "{name} {plugin} (Core {core}, Python {python})".format(name=NAME, **_versions())
        typer.echo(json.dumps(_versions()) if as_json else text)
        raise typer.Exit
    if as_json:
        raise typer.BadParameter("it goes after the command.", param_hint="--json")


def _install(profile: Profile, dsh: str | None) -> installer.Outcome:
    outcome = installer.install(profile, dsh)
    if warning := profile.web_page_warning(dsh):
        outcome.messages.append(warning)
    return outcome


def _how_to_start(profile: Profile, dsh: str | None) -> str:
    if profile.name in ("sdk", "sdk-minimal"):  # these speak JSON-RPC, so nobody starts them by hand
        return f"Now start or restart the program that uses DSH's SDK, with {profile.home} as its DSH home."
    # The dsh that comes from pip has no default home.
    home = "" if os.environ.get("DSH_HOME") else f"DSH_HOME={shlex.quote(str(profile.home))} "
    program = NPM_DSH if profile.web_page_warning(dsh) else shlex.quote(dsh or "dsh")
    command = f"{home}{program} --profile {shlex.quote(profile.name)}"
    if profile.name == "headless":
        return f'Now give DSH a task: {command} "your task"'
    return f"Now start DSH, or restart it: {command}"


def _chosen(
    profiles: list[str] | None, named: list[hosts.HostName] | None
) -> tuple[list[Profile], list[hosts.Host]]:
    if not (profiles or named):
        raise typer.BadParameter("give one of them.", param_hint="--profile or --host")
    return [Profile.named(name) for name in profiles or ()], [hosts.HOSTS[name]() for name in named or ()]


@app.command("install")
def install(
    profiles: Profiles = None, named: Hosts = None, dsh: DshPath = None, as_json: AsJson = False
) -> None:
    """Add memory to a DSH profile, or to Claude Code or Codex."""
    chosen, others = _chosen(profiles, named)
    first = next(iter(chosen), None)
    outcomes = chain((_install(profile, dsh) for profile in chosen), (host.install(first) for host in others))
    _report(outcomes, as_json, lambda: _how_to_start(first, dsh) if first else "Now start a new session.")


@app.command("update")
def update(profiles: Profiles = None, named: Hosts = None, as_json: AsJson = False) -> None:
    """Point profiles and hosts at this installation; by default, each one that has memory."""
    chosen, others = (
        _chosen(profiles, named) if profiles or named else (Profile.with_plugin(), hosts.installed())
    )
    if not (chosen or others):
        raise launcher.SetupError("no profile has the plugin", f"{NAME} install --profile headless")
    outcomes = chain(map(installer.update, chosen), (host.update() for host in others))
    _report(outcomes, as_json, lambda: f"Restart {'DSH' if not others else 'them'} to use it.")


@app.command("uninstall")
def uninstall(profiles: Profiles = None, named: Hosts = None, as_json: AsJson = False) -> None:
    """Take memory out of a DSH profile, or out of Claude Code or Codex. Your notes are kept."""
    chosen, others = _chosen(profiles, named)
    outcomes = chain(map(installer.uninstall, chosen), (host.uninstall() for host in others))
    _report(outcomes, as_json, lambda: "Your memory and settings are kept.")


@app.command("demo")
def run_demo(
    host: ThroughHost = False,
    dsh: DshPath = None,
    receipt_path: Annotated[Path | None, _RECEIPT_OPTION] = None,
    as_json: AsJson = False,
) -> None:
    """Write, find, forget and restore a note in a temporary space."""
    from dsh_ihow_memory import demo

    dsh_bin = find_dsh(dsh) if host or dsh else None
    marker, steps = demo.new_marker(), []
    if not as_json:
        route = f"through {dsh_bin}" if dsh_bin else "over MCP"
        typer.echo(f"Marker {marker}, in a temporary space, {route}:")
    for step in demo.steps(marker, dsh_bin):
        steps.append(step)
        if not as_json:
            _mark(step.ok, step.step if step.ok else f"{step.step}: {step.result}")
    ok = all(step.ok for step in steps)
    summary = {"ok": ok, "mode": "host" if dsh_bin else "mcp", "marker": marker, "versions": _versions()}
    receipt = json.dumps(summary | {"steps": [asdict(step) for step in steps]}, indent=2)
    typer.echo(receipt if as_json else f"The demo {'passed' if ok else 'failed'}; its space was removed.")
    if receipt_path:
        receipt_path.parent.mkdir(parents=True, exist_ok=True)
        receipt_path.write_text(receipt + "\n", encoding="utf-8")
    raise typer.Exit(0 if ok else 1)


@app.command("doctor")
def run_doctor(
    profile: Annotated[str | None, _profile_option("Default: each one that has the plugin.")] = None,
    dsh: DshPath = None,
    as_json: AsJson = False,
) -> None:
    """Check the installation, the profiles and this folder's memory."""
    from dsh_ihow_memory import doctor

    checks = []
    for check in doctor.checks(None if profile is None else Profile.named(profile), dsh):
        checks.append(check)
        if not as_json:
            _mark(check.ok, f"{check.check:<22}  {check.detail}", check.warning)
            if check.remedy and not check.ok:
                typer.echo(f"{'mend:':>28}  {_plain(check.remedy)}")
    if as_json:
        typer.echo(json.dumps([asdict(check) for check in checks]))
    raise typer.Exit(0 if all(check.ok for check in checks) else 1)


@app.command("connect")
def run_connect(
    client: Annotated[connect.Client, typer.Argument(help="The MCP client to configure.")],
    profile: Annotated[str | None, _profile_option("Needed only if profiles use different stores.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the MCP configuration that shares this project's memory with another client."""
    result = connect.configuration(client, None if profile is None else Profile.named(profile))
    if not as_json:
        where = ", before its first [table]" if client == "codex" else ""
        typer.echo(f"Add this to {result['file']} in this project{where}:\n", err=True)
    typer.echo(json.dumps(result) if as_json else result["text"])
    if not as_json and (also := result.get("also")):
        typer.echo(f"\nAnd this to {also['file']}, so that its tools may run:\n\n{also['text']}", err=True)


def _completing_arguments_of() -> str | None:
    """The command whose arguments the shell is asking to complete."""
    if "_DSH_IHOW_MEMORY_COMPLETE" not in os.environ:
        return None
    if "COMP_WORDS" in os.environ:
        return os.environ["COMP_WORDS"].split()[1] if int(os.environ["COMP_CWORD"]) > 1 else None
    typed = re.match(r"\S+\s+(\S+)\s", os.environ.get("_TYPER_COMPLETE_ARGS", ""))
    return typed[1] if typed else None


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a redirected configuration is UTF-8 on Windows too
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    if _completing_arguments_of() in COMMANDS:
        launcher.launch([])
    for name, summary in COMMANDS.items():
        app.command(name, help=summary)(lambda: launcher.launch(sys.argv[2:]))
    groups = {name: group for group, names in _HELP_GROUPS.items() for name in names.split()}
    places = {name: place for place, name in enumerate(groups)}
    app.registered_commands.sort(key=lambda each: places.get(each.name or "", len(places)))
    for each in app.registered_commands:
        each.rich_help_panel = groups.get(each.name or "")
    app(prog_name=NAME)

"""What every command shares: the options that find the store, --json, and how failures end."""

import importlib
import inspect
import json
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ... import COMMAND
from ...api.memory import Stores
from ...api.results import Outcome, Summary
from ...errors import Refusal
from ...model import Caller
from ...settings import LOCATIONS, load_settings
from ...text import escaped_controls
from .. import wire
from ..calls import explain
from .terminal import ProgressBar, say, table

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=10**6, help="At most this many.")]
Ref = Annotated[str, typer.Argument(help="The note's id or path.")]

COMMANDS: dict[str, tuple[Callable[..., None], bool]] = {}  # each one's function, and whether it is hidden
# The quickest to import first.
_MODULES = ("finding", "notes", "editing", "review", "history", "services", "upkeep", "sharing")


def application(only: str | None = None) -> typer.Typer:
    """The command line. Given the command to run, it loads and builds just that one, in a third less time."""
    for module in _MODULES:
        if only not in COMMANDS:
            importlib.import_module(f"{__package__}.{module}")
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, callback=lambda: None)
    for name in [only] if only in COMMANDS else COMMANDS:
        app.command(name, hidden=COMMANDS[name][1])(COMMANDS[name][0])
    return app


def command[T](
    name: str,
    show: Callable[[Any], None] | None,
    shape: Callable[[Any], object] = wire.plain,
    *,
    watch: bool = False,
    hidden: bool = False,
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Register a function that takes a `Memory` first. `show` prints its result; `shape` is for --json."""

    def register(function: Callable[..., T]) -> Callable[..., T]:
        def run(profile: str | None, as_json: bool = False, **options: Any) -> None:
            flags = {field: options.pop(field) for field in LOCATIONS}
            try:
                progress = None if watch else ProgressBar("Indexing", least=2000)
                stores = Stores(load_settings(**flags), watch=watch, progress=progress)
                result = function(stores.memory(Caller("person")), **options)
            except (Refusal, OSError, UnicodeError) as error:
                if as_json:
                    print(json.dumps({"error": explain(error)}))
                say(explain(error), error=True)
                raise typer.Exit(2 if getattr(error, "code", "").startswith("invalid_") else 1) from None
            if as_json:
                print(escaped_controls(json.dumps(shape(result), indent=2, ensure_ascii=False)), flush=True)
            elif show:
                show(result)
            if isinstance(result, Outcome) and result.is_unmet:
                raise typer.Exit(1)

        # The launcher has already applied --profile. It is listed so that it is accepted and shown in help.
        flags = {field: (place.flag, place.help) for field, place in LOCATIONS.items()}
        flags["profile"] = ("--profile", "Apply this host profile's settings.")
        added = [
            _option(option, str | None, None, flag, help=text, rich_help_panel="Which memory")
            for option, (flag, text) in flags.items()
        ]
        added += [_option("as_json", bool, False, "--json", help="Print the result as JSON.")] if show else []
        own = list(inspect.signature(function).parameters.values())[1:]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
        run.__doc__ = function.__doc__
        COMMANDS[name] = (run, hidden)
        return function

    return register


def _option(name: str, kind: object, default: object, flag: str, **details: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(flag, **details)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def confirmed(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def show_notes(notes: list[Summary], empty: str = "") -> None:
    rows = ((note.id[1:], note.date, note.waiting or note.pin or note.standing, note.told) for note in notes)
    table(("id", "date", "standing", "note"), rows, empty)


def quote(note: Summary) -> str:
    return f"{note.id[1:]}: “{note.snippet}”"


def show_outcome(result: Outcome) -> None:
    subject = quote(result.note) if result.note else result.path or ""
    say(f"{result.status} {subject}".strip(), error=result.is_unmet)
    if result.matches:
        show_notes(result.matches)
        say("Give one id.", error=True)
    if result.note and result.status == "moved":
        say(f"It is now kept for {'every project' if result.note.scope == 'user' else 'this project alone'}.")
    else:
        for old in result.replaced or ():
            say(f"It replaces {quote(old)}")
    if result.status == "needs-confirm":
        say("Repeat the command with --yes.", error=True)
    elif result.hint:
        say(result.hint)
    if undo := result.undone_by:
        say(f"To undo: {COMMAND} {undo[0]} {undo[1][1:]}")

"""What every command shares: the options that find the store, --json, and how failures end."""

import inspect
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import typer

from ...api.memory import Result, Stores
from ...errors import Refusal
from ...settings import load_settings
from ...text import escaped_controls
from ..terminal import ProgressBar, say, table

T = TypeVar("T")
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, max=10**6, help="At most this many.")]
Ref = Annotated[str, typer.Argument(help="The note's id or path.")]

_UNMET = ("no-match", "ambiguous", "needs-confirm", "not-forgotten", "not-pinned")
_STORE_OPTIONS = {
    "home": ("--root", "The folder of managed spaces. Default: ~/.ihow-memory."),
    "space": ("--space", "A space by name, in place of this project's."),
    "memoryRoot": ("--memory-root", "An existing memory folder, shared with other programs."),
    "stateRoot": ("--state-root", "The folder for the index and runtime state."),
    "workspace": ("--cwd", "The project's folder. Default: the current one."),
    "profile": ("--profile", "Apply this host profile's settings."),  # the launcher has done so already
}


def command(
    name: str, show: Callable[[Any], None] | None, *, watch: bool = False, hidden: bool = False
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Register a function that takes a `Memory` first. `show` prints its result, unless --json is given."""

    def register(function: Callable[..., T]) -> Callable[..., T]:
        def run(as_json: bool = False, **options: Any) -> None:
            flags = {option: options.pop(option) for option in _STORE_OPTIONS}
            del flags["profile"]
            with _reporting_failures(as_json):
                progress = None if watch else ProgressBar("Indexing", least=2000)
                stores = Stores(load_settings(**flags), watch=watch, progress=progress)
                result = function(stores.memory(is_person=True, actor="user"), **options)
            if as_json:
                print(escaped_controls(json.dumps(result, indent=2, ensure_ascii=False)), flush=True)
            elif show:
                show(result)
            if isinstance(result, dict) and result.get("status") in _UNMET:
                raise typer.Exit(1)

        added = [
            _option(option, str | None, None, flag, help=text, rich_help_panel="Which memory")
            for option, (flag, text) in _STORE_OPTIONS.items()
        ]
        added += [_option("as_json", bool, False, "--json", help="Print the result as JSON.")] if show else []
        own = list(inspect.signature(function).parameters.values())[1:]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
        app.command(name, help=function.__doc__, hidden=hidden)(run)
        return function

    return register


def _option(name: str, kind: object, default: object, flag: str, **details: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(flag, **details)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


@contextmanager
def _reporting_failures(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (Refusal, OSError, UnicodeError) as error:
        from ..calls import explain

        if as_json:
            print(json.dumps({"error": explain(error)}))
        say(explain(error), error=True)
        raise typer.Exit(2 if getattr(error, "code", "").startswith("invalid_") else 1) from None


def reference(text: str) -> str:
    """An id may be typed without its #, which a shell would take for a comment."""
    return f"#{text}" if len(text) == 8 and set(text) <= set("0123456789abcdef") else text


def confirmed(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def show_notes(notes: list[Result], empty: str) -> None:
    rows = (
        (
            note["id"][1:],
            note["date"],
            note.get("waiting") or note.get("pin") or note["standing"],
            note["snippet"],
        )
        for note in notes
    )
    table(("id", "date", "standing", "note"), rows, empty)


def show_outcome(result: Result) -> None:
    say(f"{result['status']} {result.get('path', '')}".strip(), error=result["status"] in _UNMET)
    if "matches" in result:
        show_notes(result["matches"], "")
        say("Give one id.", error=True)
    if result["status"] == "needs-confirm":
        say("Repeat the command with --yes.", error=True)
    if "undo" in result:
        say(f"To undo: {result['undo']}")

"""The Core's entry point."""

import gc
import io
import sys

from . import COMMAND


def main() -> None:
    gc.disable()  # imports make no garbage; a command that keeps running turns it on again
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal speaks its locale, a pipe UTF-8
            errors = "surrogateescape" if stream is sys.stdin else "replace"
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors=errors)
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True  # our libraries define hundreds of models and use a few
    from .interfaces.cli import app

    # Typer would build every command's parser in order to run one.
    invoked = [command for command in app.registered_commands if [command.name] == sys.argv[1:2]]
    app.registered_commands = invoked or app.registered_commands
    app.callback()(lambda: None)  # keeps it a group, even of one
    gc.freeze()
    app(prog_name=COMMAND)


if __name__ == "__main__":
    main()

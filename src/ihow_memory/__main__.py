"""The Core's entry point."""

import gc
import io
import sys

from . import COMMAND

# These import much that we never use, such as an HTTP client. Putting it off cuts a server's start by 40%.
_LAZY_IMPORTERS = ("mcp", "mcp_types", "pydantic_settings", "typer")


def main() -> None:
    gc.disable()  # saves a fifteenth of a command's time. A command that keeps running turns it on again
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal uses its locale's encoding, and a pipe UTF-8
            errors = "surrogateescape" if stream is sys.stdin else "replace"
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors=errors)
    if sys.version_info >= (3, 15):
        sys.set_lazy_imports_filter(lambda importer, *_: str(importer).partition(".")[0] in _LAZY_IMPORTERS)
        sys.set_lazy_imports("all")
    from .interfaces.cli.app import application

    app = application(next(iter(sys.argv[1:]), None))
    gc.freeze()  # or the last collection, at exit, would walk every imported module
    app(prog_name=COMMAND)


if __name__ == "__main__":
    main()

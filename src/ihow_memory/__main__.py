"""The Core's entry point."""

import gc
import io
import sys

from . import COMMAND


def main() -> None:
    gc.disable()  # saves a fifteenth of a command's time. A command that keeps running turns it on again
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal uses its locale's encoding, and a pipe UTF-8
            errors = "surrogateescape" if stream is sys.stdin else "replace"
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors=errors)
    from .interfaces.cli.app import application

    app = application(next(iter(sys.argv[1:]), None))
    gc.freeze()  # or the last collection, at exit, would walk every imported module
    app(prog_name=COMMAND)


if __name__ == "__main__":
    main()

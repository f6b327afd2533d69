"""The Core's entry point."""

import gc
import io
import sys

from .product import COMMAND


def main() -> None:
    gc.disable()  # imports make no garbage; a command that keeps running turns it on again
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal speaks its locale, a pipe UTF-8
            errors = "surrogateescape" if stream is sys.stdin else "replace"
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors=errors)
    from .interfaces.cli import app

    gc.freeze()
    app(prog_name=COMMAND)


if __name__ == "__main__":
    main()

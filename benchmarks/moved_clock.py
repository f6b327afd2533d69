"""`python moved_clock.py SECONDS ARGS...` runs the installed Core as the launcher does, that much later.

Under libfaketime, the `git` that the Core starts fails now and then.
"""

import os
import sys

from dsh_ihow_memory import launcher

_PRELUDE = """
import datetime as module
real = module.datetime
class Moved(real):
    now = classmethod(lambda _, tz=None: real.now(tz) + module.timedelta(seconds={seconds}))
module.datetime = Moved
"""

seconds, *arguments = sys.argv[1:]
launcher.verify()
argv = launcher._core_argv(arguments)
code = argv.index("-c") + 1
argv[code] = _PRELUDE.format(seconds=int(seconds)) + argv[code]
os.execve(argv[0], argv, launcher.environment(arguments[0]))

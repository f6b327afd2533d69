"""Local-first shared memory for DeepSeek Harness: the plugin around the vendored Core."""

import os


def sdk_patch(**row: str | os.PathLike[str]) -> str:
    """A patch file that turns memory on in the Python SDK: `DeepSeekHarness(patches=(sdk_patch(),))`.

    The keywords are the row's fields, such as memoryRoot; docs/configuration.md lists them. No profile is
    changed, and the file lasts until this process exits.
    """
    from dsh_ihow_memory.shim import temporary_patch  # every command imports this module: keep it light

    return str(temporary_patch({field: os.fspath(value) for field, value in row.items()}))

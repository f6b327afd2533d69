"""Setting memory up in Claude Code and Codex, for every project of the user's, and taking it out again."""

import contextlib
from enum import StrEnum

from dsh_ihow_memory.hosts.claude_code import ClaudeCode
from dsh_ihow_memory.hosts.codex import Codex
from dsh_ihow_memory.hosts.host import Host as Host
from dsh_ihow_memory.launcher import SetupError

HOSTS: dict[str, type[Host]] = {host.name: host for host in (ClaudeCode, Codex)}


class HostName(StrEnum):
    CLAUDE_CODE = ClaudeCode.name
    CODEX = Codex.name


def installed() -> list[Host]:
    """The hosts that have memory. One whose files cannot be read does not count."""
    found = []
    for host in (kind() for kind in HOSTS.values()):
        with contextlib.suppress(SetupError, OSError):
            found += [host] if host.server() else []
    return found

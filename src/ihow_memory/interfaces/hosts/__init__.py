"""The programs that call memory by themselves, as well as for their models."""

from .claude_code import ClaudeCode
from .codex import Codex

ADAPTERS = {adapter.host.name: adapter for adapter in (ClaudeCode, Codex)}

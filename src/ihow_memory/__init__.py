"""The Core: governed, local-first memory kept as Markdown. Its API is `ihow_memory.api`."""

__version__ = "0.1.0"

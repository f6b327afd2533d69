"""The Core: governed, local-first memory kept as Markdown. docs/architecture.md describes its folders."""

__version__ = "0.3.0"
COMMAND = "dsh-ihow-memory"  # what a person types to run it

"""The command line. Whoever types here is a person."""

from . import console, notes, review, services, upkeep
from .app import app

__all__ = ["app", "console", "notes", "review", "services", "upkeep"]

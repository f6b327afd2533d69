"""The command line. Whoever types here is a person."""

from . import notes, review, services, upkeep
from .app import app

__all__ = ["app", "notes", "review", "services", "upkeep"]

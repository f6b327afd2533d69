"""The files on disk: layouts, notes, the event log and the lock."""

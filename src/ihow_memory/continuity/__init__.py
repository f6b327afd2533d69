"""Picking up work where an earlier session left it."""

"""The disposable index, and what is found through it."""

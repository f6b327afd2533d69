"""The names under which the Core is shipped: all that it knows of its host."""

COMMAND = "dsh-ihow-memory"
RUNTIME = "dsh"

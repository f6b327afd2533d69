"""The command line. Whoever types here is a person."""

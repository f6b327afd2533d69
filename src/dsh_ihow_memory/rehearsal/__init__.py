"""Run the real DSH in a scratch home against a scripted model on loopback."""

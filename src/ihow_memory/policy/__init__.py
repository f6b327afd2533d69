"""The rules, as pure functions: what may come in, how far it is trusted, and who may change it."""

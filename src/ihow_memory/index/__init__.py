"""The SQLite cache of a store: keeping it fresh, and every query on it. It can always be rebuilt."""

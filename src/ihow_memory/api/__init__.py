"""The use cases. Each takes a `Memory` and returns a dataclass; `interfaces/wire.py` makes JSON of those."""

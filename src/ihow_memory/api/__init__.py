"""The one API. Each operation takes a `Memory` first, and returns what JSON can hold."""

"""The lines of a session file, plain or compressed, without holding the file in memory."""

import mmap
from collections.abc import Iterator
from pathlib import Path

from ...errors import Refusal

_CHUNK_BYTES, _LINE_BYTES = 2**20, 32 * 2**20


def lines(path: Path, most_bytes: int) -> Iterator[bytes]:
    rest, size = b"", 0
    for chunk in _chunks(path):
        if (size := size + len(chunk)) > most_bytes:
            raise Refusal("transcript_too_large", f"{path} holds over {most_bytes // 2**20} MiB of text.")
        *whole, rest = (rest + chunk).split(b"\n")
        yield from whole
        rest = rest if len(rest) <= _LINE_BYTES else b"?"  # which reads as a damaged line
    yield rest


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        if path.suffix == ".jsonl" or not file.peek(1):
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
            return
        import zstandard

        # Each frame is found by its mark, so that a damaged one does not hide those after it.
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start, decompressor = 0, zstandard.ZstdDecompressor()
            while start >= 0:
                file.seek(start)
                try:
                    yield from decompressor.read_to_iter(file, read_size=2**14, write_size=_CHUNK_BYTES)
                except zstandard.ZstdError:
                    yield b"?\n"
                start = data.find(zstandard.FRAME_HEADER, start + 1)

"""The lines of a session file, plain or compressed, without holding the file in memory."""

import mmap
from collections.abc import Iterator
from compression import zstd
from pathlib import Path
from typing import BinaryIO

from ...errors import Refusal

_CHUNK_BYTES, _LINE_BYTES = 2**20, 32 * 2**20
_FRAME_MARK = b"\x28\xb5\x2f\xfd"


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
        # Each frame is found by its mark, so that a damaged one does not hide those after it.
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            start = 0
            while start >= 0:
                file.seek(start)
                yield from _frame(file)
                start = data.find(_FRAME_MARK, start + 1)


def _frame(file: BinaryIO) -> Iterator[bytes]:
    frame = zstd.ZstdDecompressor()
    try:
        while not frame.eof and ((more := file.read(2**14 * frame.needs_input)) or not frame.needs_input):
            yield frame.decompress(more, _CHUNK_BYTES)
    except zstd.ZstdError:
        yield b"?\n"

"""Reading and writing single files. A write is owner-only, atomic, and by default synced to disk."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from ..errors import Refusal
from ..limits import FILE_BYTES

_OTHER_ENCODINGS = ["utf-16", "gb18030", "cp1252"]
_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)  # or a named pipe would block the open


def private(path: str, flags: int) -> int:
    """An `open` opener: owner-only, and never through a symlink."""
    return os.open(path, flags | _FLAGS, 0o600)


def read_bytes(path: str | Path, limit: int = FILE_BYTES) -> bytes:
    with open(path, "rb", buffering=0, opener=private) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise Refusal("file_too_large", f"it is over {limit // 2**20} MiB. Split it.")
        return file.readall()


def read_text(path: str | Path, limit: int = FILE_BYTES) -> str:
    return decoded(read_bytes(path, limit))


def decoded(data: bytes) -> str:
    """UTF-8 with a stray byte, or cut short, is still UTF-8: U+FFFD shows where the damage is."""
    text = data.decode("utf-8-sig", "replace")
    if "\ufffd" in text and (damaged := text.count("\ufffd") - data.count("\ufffd".encode())):
        intact = len(text) - len(text.encode("ascii", "ignore")) - damaged
        if damaged > (intact + 7) // 8 and not (damaged == 1 and data.endswith(b"\xe2\x80")):
            import chardet  # slow to import, and few files need it

            # Lines of plain ASCII would outvote a few words of Chinese.
            sample = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
            encoding = chardet.detect(sample, include_encodings=_OTHER_ENCODINGS, no_match_encoding=None)
            text = data.decode(encoding["encoding"], "replace") if encoding["encoding"] else "\0"
    if "\0" in text:
        advice = "it is not text in UTF-8, UTF-16, GBK or Windows-1252. Save it as UTF-8."
        raise Refusal("file_not_text", advice)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    with suppress(OSError):  # Windows and some network mounts cannot sync a folder
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str | bytes, *, durable: bool = True) -> None:
    """Readers see the old file or the new one, never a part."""
    make_folder(path.parent)
    temporary = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        with open(temporary, "xb", opener=private) as file:
            file.write(text.encode() if isinstance(text, str) else text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def append_lines(path: Path, lines: str, *, durable: bool = True) -> None:
    """One append, starting on a line of its own even if the last line was left half written."""
    make_folder(path.parent)
    with open(path, "a+b", opener=private) as file:
        if size := file.tell():
            file.seek(-1, os.SEEK_END)
            lines = lines if file.read(1) == b"\n" else "\n" + lines
        file.write(lines.encode())
        file.flush()
        if durable:
            os.fsync(file.fileno())
            if not os.fstat(file.fileno()).st_nlink:  # a sync has replaced the file since we opened it
                return append_lines(path, lines)
    if durable and not size:
        sync_folder(path.parent)


def stamp_at(path: str | Path) -> str:
    """Empty if nothing is there."""
    try:
        return stamp(os.stat(path))
    except OSError, ValueError:
        return ""


def stamp(status: os.stat_result) -> str:
    """Changes whenever the file does."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

"""Reading a file as text: within the size limit, unpacked if it is gzip, and decoded."""

import gzip
import io
import sys
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from ...model.errors import BoardError

MOST_BYTES = 2**30
MOST_DEPTH = 100
_BLOCK = 2**20
_ENCODINGS = ("ascii", "cp1252", *(f"utf-{form}" for form in (8, "8-sig", 16, "16-le", "16-be", 32, "32-le", "32-be")))


class FileError(BoardError):
    """A file cannot be read. The message names it, and the place."""


class ContentError(BoardError):
    """A fault in a file's content, raised where the file's name is not at hand."""


def read_text(path: Path) -> str:
    """The text of a file, or of standard input for `-`, without what pasting and joining files leave in it."""
    try:
        if str(path) != "-":
            _check_size(path.stat().st_size)
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            text = _decode(_unpack(_read_bounded(file)))
    except OSError as error:
        raise ContentError(error.strerror or str(error)) from None
    if text.startswith("```"):  # Pasted from a bug report. Its first line stays, so that line numbers hold.
        text = text[max(0, text.find("\n")) :].rstrip().removesuffix("```")
    # Files that were joined have a byte order mark inside, and DOS tools end one with Ctrl-Z.
    return text.replace("\n\ufeff", "\n").rstrip("\x1a\0")


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise ContentError(
            f"it is too large: the limit is {MOST_BYTES // 2**20:,} MiB unpacked; split it into several files"
        )


def _read_bounded(file: IO[bytes]) -> bytes:
    buffer = io.BytesIO()
    while buffer.write(file.read(_BLOCK)):
        _check_size(buffer.tell())
    return buffer.getvalue()


def _unpack(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    size = 0
    try:
        # Measured first and kept only then, so that a small file cannot fill the memory.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while block := stream.read(_BLOCK):
                _check_size(size := size + len(block))
            stream.seek(0)
            return stream.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ContentError(f"its gzip data is damaged or cut short, after {size:,} unpacked bytes") from None


def _decode(data: bytes) -> str:
    import chardet  # Late, since only files need it.

    found = chardet.detect(data, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise ContentError(f"it is not text but {found['mime_type']}; unpack an archive first (only gzip is read)")
    # Names are ASCII, so at worst a stray byte spoils a letter in a message.
    return data.decode(found["encoding"], errors="replace")

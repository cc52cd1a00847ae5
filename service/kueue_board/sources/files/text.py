"""From a file's bytes to text, whatever packed or encoded it."""

import codecs
import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import IO

from ...model.errors import BoardError

MOST_BYTES = 2**30
MOST_DEPTH = 100
_BLOCK = 2**20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_OTHER_FORMATS = {b"PK\x03\x04": "a zip archive", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh9": "bzip2"}


class FileError(BoardError):
    """A file cannot be read. The message names it, and the place."""


class ContentError(BoardError):
    """Raised where the file's name is not at hand."""


def read_text(path: Path) -> str:
    """`-` is standard input."""
    try:
        if str(path) == "-":
            return decode(_unpack(_read_bounded(sys.stdin.buffer)))
        if path.stat().st_size > MOST_BYTES:
            raise _too_large()
        with path.open("rb") as file:
            return decode(_unpack(_read_bounded(file)))
    except OSError as error:
        raise ContentError(error.strerror or str(error)) from None


def _too_large() -> ContentError:
    return ContentError(
        f"it is too large: the limit is {MOST_BYTES // 2**20:,} MiB unpacked; split it into several files"
    )


def _read_bounded(file: IO[bytes]) -> bytes:
    buffer = io.BytesIO()
    while block := file.read(_BLOCK):
        buffer.write(block)
        if buffer.tell() > MOST_BYTES:
            raise _too_large()
    return buffer.getvalue()


def _unpack(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    size = 0
    try:
        # Measured first and kept only then, so that a small file cannot fill the memory.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while block := stream.read(_BLOCK):
                if (size := size + len(block)) > MOST_BYTES:
                    raise _too_large()
            stream.seek(0)
            return stream.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ContentError(f"its gzip data is damaged or cut short, after {size:,} unpacked bytes") from None


def decode(data: bytes) -> str:
    for start, name in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise ContentError(f"it is {name}; unpack it first (only gzip is read directly)")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and data[:4].count(0) == 2:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    if encoding is None and b"\0" in data[:4096]:
        raise ContentError("it is not text")
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise ContentError(f"byte {error.start:,} is not valid {encoding.removesuffix('-sig').upper()}") from None
        # Windows PowerShell's Set-Content. Names are ASCII, so at worst a letter in a message is wrong.
        text = data.decode("cp1252", errors="replace")
    if text.startswith("```"):  # Pasted from a bug report. Its first line stays, so that line numbers hold.
        text = text[max(0, text.find("\n")) :].rstrip().removesuffix("```")
    # Files that were joined have a mark inside, and DOS tools end one with Ctrl-Z.
    return text.replace("\n\ufeff", "\n").rstrip("\x1a\0")

"""Reading a file as text: within the size limit, unpacked if it is gzip, and decoded."""

import gzip
import io
import logging
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ...model.errors import BoardError, one_line

if sys.platform != "win32":
    import resource

MOST_BYTES = 2**30
MOST_DEPTH = 100
_BLOCK = 2**20
_GZIP_MAGIC = b"\x1f\x8b"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
"""No code page is among them: it fits any bytes, so one stray byte would change every letter of a UTF-8 file."""

_log = logging.getLogger(__name__)


class FileError(BoardError):
    """A file cannot be read. The message names it, and the place."""


class ContentError(BoardError):
    """A fault in a file's content, raised where the file's name is not at hand."""


@contextmanager
def within_memory(path: Path) -> Iterator[None]:
    """Turn a lack of memory while a file is read into an error that names the file and the limit."""
    try:
        yield
    except MemoryError:
        raise FileError(
            f"{one_line(path)}: it does not fit in {_memory_limit()}; reading takes twice its size or more, "
            "so split it into several files or allow more memory"
        ) from None


def _memory_limit() -> str:
    """Return the words for the limit that this process has on its memory."""
    limits = []
    if sys.platform != "win32":
        soft_limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limits = [limit for limit in soft_limits if limit != resource.RLIM_INFINITY]
    return f"the memory limit of {min(limits) // 2**20:,} MiB" if limits else "the free memory"


def read_text(path: Path) -> str:
    """Return the text of a file, or of standard input for `-`."""
    text = _decode(_unpack(_read_bytes(path)))
    _warn_of_lost_characters(path, text)
    # Files that were joined have a byte order mark inside.
    return text.replace("\n\ufeff", "\n").rstrip("\0")


def _read_bytes(path: Path) -> bytes:
    try:
        if str(path) == "-":
            return _read_bounded(sys.stdin.buffer)
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            return _read_bounded(file)
    except OSError as error:
        raise ContentError(error.strerror or str(error)) from None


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
    """Return the data unpacked if it is gzip, and otherwise as it is."""
    if not data.startswith(_GZIP_MAGIC):
        return data
    size = 0
    try:
        # Measured first and kept only then, so that a small file cannot fill the memory.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while block := stream.read(_BLOCK):
                size += len(block)
                _check_size(size)
            stream.seek(0)
            return stream.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ContentError(f"its gzip data is damaged or cut short, after {size:,} unpacked bytes") from None


def _decode(data: bytes) -> str:
    """Return the data as text. A byte that is not valid in its encoding becomes U+FFFD, and spoils nothing else."""
    import chardet  # Late, since only files need it.

    detected = chardet.detect(data, max_bytes=MOST_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8-sig")
    if detected["encoding"] is None:
        raise ContentError(f"it is not text but {detected['mime_type']}; unpack an archive first (only gzip is read)")
    return data.decode(detected["encoding"], errors="replace")


def _warn_of_lost_characters(path: Path, text: str) -> None:
    offset = text.find("\ufffd")
    if offset >= 0:
        line = text.count("\n", 0, offset) + 1
        _log.warning(
            "%s: line %d is the first with an unreadable character, shown as U+FFFD; save the file as UTF-8",
            one_line(path),
            line,
        )

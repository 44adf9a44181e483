"""From a file to bytes and to lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ._limits import check_limit

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = (
    "this is not text in UTF-8, UTF-16 or Windows-1252; save a workbook as CSV, unpack any "
    "archive but gzip, and save other text as UTF-8"
)


def _chunks(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    """A stream's content, up to the limit. Neither a pipe nor gzip tells its size beforehand."""
    size = 0
    while chunk := stream.read(2**18):
        size += len(chunk)
        check_limit("bytes", size)
        yield chunk


def _read(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    content.writelines(_chunks(stream))
    return content.getvalue()


def read_bytes(path: Path) -> bytes:
    """The content of a file, decompressed if it is gzipped."""
    check_limit("bytes", path.stat().st_size)
    with path.open("rb") as file:
        content = _read(file)
    if not content.startswith(b"\x1f\x8b"):
        return content
    with gzip.GzipFile(fileobj=io.BytesIO(content)) as stream:
        try:
            # The first pass keeps nothing: a file that unpacks past the limit takes no memory.
            for _ in _chunks(stream):
                pass
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data is damaged or cut short ({error})") from error
        stream.rewind()
        return _read(stream)


def _decode(content: bytes) -> str:
    # Not a statistical detector: on short files those take valid UTF-8 for other encodings.
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return content.decode(encoding)
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        return content.decode("cp1252")


def decode(content: bytes) -> str:
    """The text of UTF-8, UTF-16 or Windows-1252 bytes, with every line end a line feed."""
    try:
        text = _decode(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line}: {_NOT_TEXT}") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line}: {_NOT_TEXT}")
    check_limit("lines", text.count("\n"))
    return text


def split_lines(text: str) -> Iterator[str]:
    """Each line with its line feed, without a second copy of the whole text."""
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        check_limit("characters in a line", end - start)
        yield text[start:end]
        start = end

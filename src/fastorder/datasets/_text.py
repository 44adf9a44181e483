"""From a file to bytes and to lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from ._limits import check_limit


def read_bytes(path: Path) -> bytes:
    """The content of a file, decompressed if it is gzipped."""
    check_limit("bytes", path.stat().st_size)
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        content = io.BytesIO()
        try:
            while chunk := stream.read(2**20):
                content.write(chunk)
                check_limit("bytes", content.tell())
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data is damaged or cut short ({error})") from error
    return content.getvalue()


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.removeprefix(codecs.BOM_UTF8).decode("cp1252")


def decode(content: bytes) -> str:
    """The text of UTF-8, UTF-16 or Windows-1252 bytes, with every line end a line feed."""
    fault = "this is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8"
    try:
        text = _decode(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line}: {fault}") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line}: {fault}")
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

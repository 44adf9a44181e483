"""From a file to its bytes and its text, within the limits on size."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import webencodings

LIMITS = {
    "bytes": 2**30,
    "lines": 20_000_000,
    "bytes in a row": 2**25,
    "bytes in a line of JSON": 10**6,
    "rows": 20_000_000,
    "columns": 5_000_000,
    "cells": 250_000_000,
}
_ENCODING_ADVICE = (
    'save it as UTF-8 ("CSV UTF-8" in Excel), or name its encoding with encoding= (--encoding). '
    "Excel usually writes cp1252 in Western Europe and the Americas, cp1250 in Central Europe, "
    "cp1251 for Cyrillic, gbk in China and cp932 in Japan"
)
READ_FORMATS = "the formats read are ARFF, CSV, TSV, svmlight, Parquet, JSON Lines, .npy and .npz"


def check_limit(unit: str, count: int, advice: str = "") -> None:
    if count > LIMITS[unit]:
        raise ValueError(f"past the limit of {LIMITS[unit]:,} {unit}{advice}")


@contextmanager
def blame(what: object) -> Iterator[None]:
    """Say in an error which file, line or column it is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A file or a pipe, decompressed if it is gzipped, as a stream that can be read again."""
    check_limit("bytes", path.stat().st_size)
    with path.open("rb") as file:
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        stream: Any = file if path.is_file() else io.BytesIO(file.read(LIMITS["bytes"] + 1))
        stream = gzip.GzipFile(fileobj=stream) if is_packed else stream
        try:
            # This pass keeps nothing: a file that unpacks past the limit takes no memory.
            while stream is not file and stream.read(2**18):
                check_limit("bytes", stream.tell())
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data is damaged or cut short ({error})") from error
        stream.seek(0)
        yield stream


def _find_encoding(name: str) -> webencodings.Encoding:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"encoding= (--encoding) is {name!r}, which is no text encoding") from None
    return webencodings.Encoding(name, codecs.lookup(name))


def read_utf8(stream: IO[bytes], encoding: str | None) -> bytes:
    """The text as UTF-8, with a line feed at the end of each line. A byte-order mark wins."""
    codec = _find_encoding(encoding or "UTF-8")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    content = io.BytesIO()
    try:
        pieces, _ = webencodings.iter_decode(
            iter(partial(stream.read, 2**18), b""), codec, "strict"
        )
        for piece in pieces:
            # Joined files have byte-order marks inside.
            content.write(newlines.decode(piece).replace("\ufeff", "").encode())
            check_limit("bytes", content.tell())
    except UnicodeError as error:
        line = content.getvalue().count(b"\n") + 1
        if isinstance(error, UnicodeDecodeError):
            line += len((error.object[: error.start] + b".").splitlines()) - 1
        raise ValueError(f"line {line} is not {codec.name} text; {_ENCODING_ADVICE}") from None
    content.write(newlines.decode("", final=True).encode())
    # DOS ends a file with Ctrl-Z.
    text = content.getvalue().removesuffix(b"\x1a")
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        raise ValueError(
            f"this is not text (line {line} has a zero byte); {READ_FORMATS}. For UTF-16 without "
            'a byte-order mark, give encoding="utf-16-le" (--encoding utf-16-le)'
        )
    if len(text) > LIMITS["lines"]:
        check_limit("lines", text.count(b"\n"))
    return text if text.endswith(b"\n") else text + b"\n"


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a file that is no table."""
    with blame(path), open_bytes(path) as stream:
        return read_utf8(stream, encoding).decode()


def cut_into_blocks(content: bytes, start: int, size: int) -> Iterator[tuple[int, bytes]]:
    """Whole lines from `start` on, about `size` bytes at a time, with the first one's number."""
    line = content.count(b"\n", 0, start) + 1
    while start < len(content):
        stop = content.find(b"\n", start + size) + 1 or len(content)
        yield line, content[start:stop]
        line += content.count(b"\n", start, stop)
        start = stop

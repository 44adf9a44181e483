"""From a file to lines of text, a piece at a time, within the limits on size."""

import gzip
import io
import zlib
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

LIMITS = {
    "bytes": 2**30,
    "lines": 20_000_000,
    "characters in a line": 2**25,
    "rows": 20_000_000,
    "columns": 5_000_000,
    "cells": 250_000_000,
}


def check_limit(unit: str, count: int, advice: str = "") -> None:
    if count > LIMITS[unit]:
        raise ValueError(f"past the limit of {LIMITS[unit]:,} {unit}{advice}")


def blame(line: int, cause: object) -> ValueError:
    return ValueError(f"line {line}: {cause}")


def read_pieces(path: Path) -> Generator[bytes, None, None]:
    """A file, decompressed if it is gzipped, in pieces of whole lines."""
    with path.open("rb") as file:
        stream: Any = file if path.is_file() else io.BytesIO(file.read(LIMITS["bytes"] + 1))
        is_packed = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        stream = gzip.GzipFile(fileobj=stream) if is_packed else stream
        try:
            # Gzip states no reliable size. Seeking unpacks it, and keeps nothing.
            stream.seek(LIMITS["bytes"])
            check_limit("bytes", LIMITS["bytes"] + len(stream.read(1)))
            stream.seek(0)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data is damaged or cut short ({error})") from error
        while piece := stream.read(2**20) + stream.readline():
            # Where there are zero bytes, the byte of a line feed need not end a line.
            yield piece + stream.read() if b"\0" in piece else piece


def decode(piece: bytes) -> str:
    return UnicodeDammit(piece, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


class Lines:
    """A place in a text. Iterating moves it on, and `number` is that of the last line given."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._text, self._start = map(decode, pieces), "", 0
        self.number = 0

    def _find_end(self, offset: int) -> int:
        """The offset just past the line that holds `offset`, or of the end of the text."""
        while not (end := self._text.find("\n", self._start + offset) + 1):
            if (piece := next(self._pieces, None)) is None:
                return len(self._text) - self._start
            piece = piece.replace("\r\n", "\n").replace("\r", "\n") if "\r" in piece else piece
            piece = piece.removesuffix("\x1a")
            self._text = self._text[self._start :] + piece + "\n" * (piece[-1:] not in "\n")
            self._start = 0
            if (zero := self._text.find("\0")) >= 0:
                line = self.number + self._text.count("\n", 0, zero) + 1
                raise blame(line, "this is not text; save a workbook as CSV, and unpack an archive")
        check_limit("characters in a line", end - self._start - offset)
        return end - self._start

    def peek(self, size: int = 0, offset: int = 0) -> str:
        """Whole lines from `offset` on: at least one, and `size` characters if there are."""
        end = self._find_end(offset + size)
        return self._text[self._start + offset : self._start + end]

    def preview(self) -> Iterator[str]:
        """The next lines, without moving on."""
        offset = 0
        while line := self.peek(0, offset):
            offset += len(line)
            yield line

    def skip(self, block: str, n_lines: int) -> None:
        self._start, self.number = self._start + len(block), self.number + n_lines
        check_limit("lines", self.number)

    def __iter__(self) -> Iterator[str]:
        while line := self.peek():
            self.skip(line, 1)
            yield line

"""From a file to lines of text, a piece at a time, within the limits on size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from bs4 import UnicodeDammit

LIMITS = {
    "bytes": 2**30,
    "lines": 20_000_000,
    "characters in a line": 2**25,
    "rows": 20_000_000,
    "columns": 5_000_000,
    "cells": 250_000_000,
}
_HELD: dict[Path, bytes] = {}
READ_FORMATS = "the formats read are ARFF, CSV, TSV, svmlight, Parquet, JSON Lines, .npy and .npz"


def check_limit(unit: str, count: int, advice: str = "") -> None:
    if count > LIMITS[unit]:
        raise ValueError(f"past the limit of {LIMITS[unit]:,} {unit}{advice}")


@contextmanager
def hold_pipe(path: Path) -> Iterator[None]:
    """Keep what a pipe gives, so that it can be read more than once."""
    if not (path.is_file() or path in _HELD):
        with path.open("rb") as pipe:
            _HELD[path] = pipe.read(LIMITS["bytes"] + 1)
    try:
        yield
    finally:
        _HELD.pop(path, None)


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """A file or a pipe, decompressed if it is gzipped, as a stream that can be read again."""
    check_limit("bytes", path.stat().st_size)
    with io.BufferedReader(io.BytesIO(_HELD[path])) if path in _HELD else path.open("rb") as file:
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


def _read_pieces(stream: Any) -> Iterator[str]:
    """Whole lines, each with a line feed at its end."""
    while piece := stream.read(2**20) + stream.readline():
        if b"\0" in piece:  # the byte of a line feed then need not end a line
            piece += stream.read()
        text = UnicodeDammit(piece, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
        # Joined files have byte-order marks inside, which Arrow strips only at a block's start.
        text = text.replace("\ufeff", "")
        if len(text) > LIMITS["characters in a line"]:
            check_limit("characters in a line", max(map(len, text.split("\n"))))
        yield text if text.endswith("\n") else text.removesuffix("\x1a").removesuffix("\n") + "\n"


class Lines:
    """A place in a text. Iterating moves it on, and `number` is that of the last line given."""

    def __init__(self, stream: Any) -> None:
        self._pieces, self._text, self._start = _read_pieces(stream), "", 0
        # The text has at most `bound` lines.
        self.number, self.bound = 0, 1
        while (piece := np.frombuffer(stream.read(2**18), np.uint8)).size:
            self.bound += int(np.count_nonzero(piece == 10) + np.count_nonzero(piece == 13))
        stream.seek(0)

    def peek(self, size: int = 0, offset: int = 0) -> str:
        """Whole lines from `offset` on: at least one, and `size` characters if there are."""
        while not (end := self._text.find("\n", self._start + offset + size) + 1):
            if not (piece := next(self._pieces, "")):
                break
            self._text, self._start = self._text[self._start :] + piece, 0
            if (zero := self._text.find("\0")) >= 0:
                line = self.number + self._text.count("\n", 0, zero) + 1
                raise ValueError(f"this is not text (line {line} has a zero byte); {READ_FORMATS}")
        return self._text[self._start + offset : end or None]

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

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Put the number of the last line given into an error."""
        try:
            yield
        except ValueError as error:
            raise ValueError(f"line {self.number}: {error}") from None

"""Telling the format of a file, by its content and its suffix, and opening it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._utils.warn import warn_caller
from ._arff import ArffTable
from ._csv import CsvTable
from ._json_lines import JsonTable
from ._npz import read_npy, read_npz
from ._parquet import ParquetTable
from ._svmlight import is_plain_matrix, looks_like_svmlight, read_svmlight
from ._table import Table
from ._text import READ_FORMATS, Lines, open_bytes

_TEXT_READERS: dict[str, Any] = {".arff": ArffTable, ".csv": CsvTable, ".tsv": CsvTable}
_TEXT_READERS |= dict.fromkeys([".svm", ".svmlight", ".libsvm"], read_svmlight)
_TEXT_READERS |= dict.fromkeys([".jsonl", ".ndjson"], JsonTable)

_APART = "this file keeps its labels apart from its features; omit `labels` and `xml`"
_EXPORT = "save the table as Parquet or CSV"
# Formats that are not read: how each starts, what it is, and what to do.
_OTHER_BYTES = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive; save a workbook as CSV, and "
    "unpack an archive",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{257}ustar": "an archive other than gzip; "
    "unpack it",
    rb"ARROW1\0|FEA1|\xff{4}": f"Arrow's Feather or stream format; {_EXPORT}",
    rb"\x89HDF|MATLAB \d": "an HDF5 or MATLAB file; save X and Y with numpy.savez",
    rb"\x80[\x02-\x05]": f"a Python pickle, which could run code; {_EXPORT}",
    rb"(RD[ABX]\d\n)?X\n\0": f"an R data file; {_EXPORT}",
    rb"SQLite format": f"an SQLite database; {_EXPORT}",
    rb"\x89fastorder": "a saved model, not text or a table",
}
_OTHER_TEXT = {
    r".*__label__.*(\s*\Z|\n\s*.*__label__)": "fastText's raw text, which must be turned into "
    "features first",
    r"[-+\d,. ]+ ('?\w+)?\|\S* \S.*\n[-+\d,. ]+ ('?\w+)?\|": "Vowpal Wabbit's text; save it as "
    "svmlight",
    # An array of rows, an indented object, or one line that holds all the columns.
    r'\[\s*[\[{]|\{\s*\n|\{\s*"(columns"|[^"]*":\s*\[?\s*\{).*\s*\Z': "one JSON document; write "
    'an object on each line, as pandas does with orient="records", lines=True',
    r"(?i:<(\?xml|!doctype|html|labels\s*(>|xmlns)))": "XML or HTML; a list of labels goes in "
    "`xml` (--xml)",
    "%%MatrixMarket": "a Matrix Market file; save it with scipy.sparse.save_npz",
    "version https://git-lfs": "a Git LFS pointer; fetch the data with git lfs pull",
}


def _refuse_others(others: dict[Any, str], start: Any, flags: int = 0) -> None:
    for pattern, what in others.items():
        if re.match(pattern, start, flags):
            raise ValueError(f"this format is not read: it is {what}")


def _read_table(path: Path, stream: Any, is_placed: bool, of_labels: bool) -> Table:
    suffix, start = Path(path.name.lower().removesuffix(".gz")).suffix, stream.read(300)
    stream.seek(0)
    if suffix == ".npy" or start.startswith(b"\x93NUMPY"):
        return read_npy(stream, of_labels)
    if suffix == ".npz" or re.match(rb"(?s)PK\x03\x04.*\.npy", start):
        return read_npz(stream.read(), of_labels)
    if suffix == ".parquet" or start.startswith(b"PAR1\x15"):
        return ParquetTable(stream)
    _refuse_others(_OTHER_BYTES, start, re.DOTALL)
    source, reader = Lines(stream), _TEXT_READERS.get(suffix)
    text = source.peek(2**20).lstrip()
    # One row of JSON Lines may look like a document.
    if not (reader is JsonTable and text.startswith('{"')):
        _refuse_others(_OTHER_TEXT, text)
    if not reader and re.search(r"(?im)^[ \t]*@attribute\s", text):
        reader = ArffTable
    if not reader and re.match(r'\{\s*"', text):
        reader = JsonTable
    if reader is read_svmlight or (not reader and looks_like_svmlight(source.peek(2**20))):
        if is_placed and (of_labels or not is_plain_matrix(text)):
            raise ValueError(_APART)
        return read_svmlight(source, of_labels)
    if reader and reader is not CsvTable:
        return reader(source)
    table = CsvTable(source, of_labels)
    n_uneven = sum(len(cells) != len(table.names) for _, cells in table.sample)
    if not reader and 2 * n_uneven > len(table.sample):
        raise ValueError(f"the lines do not form a table; {READ_FORMATS}")
    return table


@contextmanager
def open_table(path: Path, is_placed: bool = False, of_labels: bool = False) -> Iterator[Table]:
    """Read a file, and put its name in each error and warning about it.

    `is_placed` says that the caller names the label columns. With `of_labels`, a plain matrix
    becomes the table's `labels`.
    """
    try:
        with open_bytes(path) as stream:
            if (table := _read_table(path, stream, is_placed, of_labels)).labels and is_placed:
                raise ValueError(_APART)
            yield table
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for message in [*table.doubts.values(), *table.warnings]:
        warn_caller(f"{path}: {message}")

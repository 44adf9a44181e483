"""Telling the format of a file, by its content and its suffix, and reading it as a table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, AnyStr

from ._arff import read_arff
from ._csv import read_csv
from ._json_lines import read_json_lines
from ._npz import read_npy, read_npz
from ._svmlight import looks_like_svmlight, read_svmlight
from ._table import Table, check_names
from ._text import open_bytes, read_utf8

_TEXT_FORMATS = {
    ".arff": "ARFF",
    ".csv": "CSV",
    ".tsv": "CSV",
    ".svm": "svmlight",
    ".svmlight": "svmlight",
    ".libsvm": "svmlight",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
}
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


def _refuse_others(others: dict[AnyStr, str], start: AnyStr, flags: int = 0) -> None:
    for pattern, what in others.items():
        if re.match(pattern, start, flags):
            raise ValueError(f"this format is not read: it is {what}")


def _read_binary(stream: IO[bytes], suffix: str, of_labels: bool) -> Table | None:
    start = stream.read(300)
    stream.seek(0)
    if suffix == ".npy" or start.startswith(b"\x93NUMPY"):
        return read_npy(stream, of_labels)
    if suffix == ".npz" or re.match(rb"(?s)PK\x03\x04.*\.npy", start):
        return read_npz(stream.read(), of_labels)
    if suffix == ".parquet" or start.startswith(b"PAR1\x15"):
        from ._parquet import read_parquet  # slow to import

        return read_parquet(stream)
    _refuse_others(_OTHER_BYTES, start, re.DOTALL)
    return None


def _tell_text_format(content: bytes, suffix: str) -> str:
    start = content[: 2**20].decode(errors="ignore").lstrip()
    stated = _TEXT_FORMATS.get(suffix)
    # One row of JSON Lines may look like a document.
    if not (stated == "JSON Lines" and start.startswith('{"')):
        _refuse_others(_OTHER_TEXT, start)
    if stated:
        return stated
    if re.search(r"(?im)^[ \t]*@attribute\s", start):
        return "ARFF"
    if re.match(r'\{\s*"', start):
        return "JSON Lines"
    return "svmlight" if looks_like_svmlight(content) else "CSV"


def _rename(table: Table, names: Sequence[str]) -> None:
    if not table.is_numbered:
        raise ValueError("the file names its columns itself; omit columns= (--columns)")
    if len(names) != len(table.names):
        count = len(table.names)
        raise ValueError(f"the file has {count} columns, but columns= (--columns) has {len(names)}")
    table.names = check_names(list(names))
    table.is_numbered = False


def read_table(
    path: Path,
    encoding: str | None = None,
    names: Sequence[str] | None = None,
    *,
    text: str | None = None,
    of_labels: bool = False,
    is_ragged: bool = False,
) -> Table:
    """Read a file. `names` are those of its columns, if it has no header.

    The column `text` may be its only one. With `of_labels`, a plain matrix becomes the table's
    `labels`. With `is_ragged`, the rows of a CSV file may end early.
    """
    if path.is_dir():
        raise ValueError(
            "this is a folder, not a file; join the parts of a Parquet table with "
            'pandas.read_parquet(folder).to_parquet("whole.parquet")'
        )
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with open_bytes(path) as stream:
        table = _read_binary(stream, suffix, of_labels)
        content = b"" if table else read_utf8(stream, encoding)
    if table is None:
        match _tell_text_format(content, suffix):
            case "ARFF":
                table = read_arff(content)
            case "JSON Lines":
                table = read_json_lines(content)
            case "svmlight":
                table = read_svmlight(content, of_labels)
            case _:
                has_suffix = suffix in _TEXT_FORMATS
                return read_csv(
                    content,
                    names=names,
                    text=text,
                    of_labels=of_labels,
                    is_ragged=is_ragged,
                    has_suffix=has_suffix,
                )
    if names is not None:
        _rename(table, names)
    return table

"""Writing a command's table of results: as CSV, or as its file's suffix asks."""

import json
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from .._utils.files import atomic_write, write_csv
from .._utils.names import quote
from ..datasets._request import read_text_column
from ._options import check_output
from ._streams import check_stdout, open_output

TEXT, WHOLE, REAL = pa.string(), pa.int64(), pa.float64()
# The name and the Arrow type of each column.
Header = list[tuple[str, Any]]

_CELLS_IN_GROUP = 2**22
_TYPED_SUFFIXES = (".parquet", ".jsonl", ".ndjson")
_TEXT_SUFFIXES = ("", ".csv", ".tsv", ".txt")


def _get_suffix(path: Path | None) -> str:
    return path.suffix.lower() if path else ""


def is_typed(path: Path | None) -> bool:
    """Whether the format keeps numbers and lists as such. CSV has only text."""
    return _get_suffix(path) in _TYPED_SUFFIXES


def read_identifiers(path: Path, name: str) -> tuple[Any, list[Any]]:
    """A column to copy, and its type: text, unless the file stores it as whole numbers."""
    kind, cells = read_text_column(path, name)
    if kind is not None and pa.types.is_integer(kind):
        return kind, [int(cell) if cell else None for cell in cells]
    return TEXT, cells


def check_table(path: Path | None, force: bool, *inputs: Path | None) -> None:
    """Refuse, before any long work, a table that could not be written."""
    if path:
        check_output(path, force, *inputs)
    else:
        check_stdout()
    if _get_suffix(path) not in _TYPED_SUFFIXES + _TEXT_SUFFIXES:
        message = f"{path} will hold CSV; the other formats written are .tsv, .parquet and .jsonl"
        warnings.warn(message, stacklevel=1)


def write_table(path: Path | None, header: Header, rows: Iterable[Sequence[Any]]) -> None:
    names, rows = [name for name, _ in header], iter(rows)
    # An error in making the first row comes before any output.
    rows = chain(list(islice(rows, 1)), rows)
    if not (path and is_typed(path)):
        with open_output(path) as stream:
            write_csv(stream, chain([names], rows), "\t" if _get_suffix(path) == ".tsv" else ",")
    elif (commonest := Counter(names).most_common(1)[0])[1] > 1:
        raise ValueError(f"cannot write {path}: two columns would be named {quote(commonest[0])}")
    elif _get_suffix(path) == ".parquet":
        schema = pa.schema(header)
        with atomic_write(path) as stream, parquet.ParquetWriter(stream, schema) as writer:
            while group := list(islice(rows, _CELLS_IN_GROUP // len(names) + 1)):
                writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))
    else:
        with open_output(path) as stream:
            for row in rows:
                record = dict(zip(names, row, strict=True))
                stream.write(json.dumps(record, ensure_ascii=False) + "\n")

"""From a data file to features and labels."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._arff import find_xml, read_arff, read_xml
from ._csv import read_csv
from ._features import match_features, read_features
from ._labels import read_labels, read_tags
from ._npz import read_npz
from ._svmlight import looks_like_svmlight, read_svmlight
from ._table import Matrix, Table
from ._text import decode, read_bytes
from ._words import list_names

Labels: TypeAlias = int | str | Sequence[str] | None
Reader: TypeAlias = Callable[[bytes], Table]

_READERS: dict[str, Reader] = {
    ".arff": read_arff,
    ".csv": read_csv,
    ".tsv": read_csv,
    ".svm": read_svmlight,
    ".svmlight": read_svmlight,
    ".libsvm": read_svmlight,
    ".npz": read_npz,
}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The content of a multi-label data file.

    Attributes
    ----------
    X : float64 array of shape (n, n_features), or a CSR array if the file is sparse
        One column for each feature, in the file's order. A missing value is NaN.
    Y : int8 array of shape (n, K)
        1 where a row has a label, else 0.
    feature_names, label_names : list of str
    categories : dict of str to list of str
        The values of each nominal feature. X holds a value's position in its list.
    """

    X: Matrix
    Y: NDArray[np.int8]
    feature_names: list[str]
    label_names: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)

    def __repr__(self) -> str:
        n, n_features = self.X.shape
        return f"Dataset(n={n}, n_features={n_features}, n_labels={len(self.label_names)})"


def _choose_reader(path: Path, content: bytes) -> Reader:
    if reader := _READERS.get(Path(path.name.lower().removesuffix(".gz")).suffix):
        return reader
    if content.startswith(b"PK\x03\x04") and b".npy" in content[:200]:
        return read_npz
    text = decode(content)
    if re.search(r"(?im)^[ \t]*@attribute\s", text):
        return read_arff
    return read_svmlight if looks_like_svmlight(text) else read_csv


@contextmanager
def _open_table(path: Path) -> Iterator[tuple[Table, Reader]]:
    """Read a file, and put its name in each error and warning about it."""
    try:
        content = read_bytes(path)
        reader = _choose_reader(path, content)
        table = reader(content)
        del content
        yield table, reader
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for message in table.warnings:
        warnings.warn(f"{path}: {message}", stacklevel=4)


def _count_columns(table: Table, count: int) -> list[int]:
    width = len(table.names)
    if not 0 < abs(count) < width:
        raise ValueError(
            f"cannot take {abs(count)} of {width} columns as labels: there must be at least one "
            f"label and one feature, and the columns are {list_names(table.names)}"
        )
    return list(range(count) if count > 0 else range(width + count, width))


def _find_stated_labels(table: Table, path: Path, reader: Reader) -> list[int]:
    """The label columns that the file or its XML states; none if they do not."""
    if reader is read_arff and (xml := find_xml(path)):
        return sorted(table.find(read_xml(xml), f"a label in {xml.name}"))
    return [] if table.label_count is None else _count_columns(table, table.label_count)


def _find_labels(table: Table, labels: int | Iterable[str]) -> list[int]:
    if isinstance(labels, Integral) and not isinstance(labels, bool):
        return _count_columns(table, int(labels))
    names = list(labels) if isinstance(labels, Iterable) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(
            "labels must be a count, a list of column names, or the name of a column of tags; "
            f"got {labels!r}"
        )
    return table.find(names, "named as a label")


def _other_columns(table: Table, columns: list[int]) -> list[int]:
    return np.delete(np.arange(len(table.names)), columns).tolist()


def _split_off_labels(
    table: Table, labels: Labels, path: Path, reader: Reader
) -> tuple[NDArray[np.int8], list[str], list[int]]:
    """Y, the names of the labels, and the columns that they came from."""
    if table.labels is not None:
        if labels is not None:
            raise ValueError("this file keeps its labels apart from its features; omit `labels`")
        if not table.labels.names:
            raise ValueError("no row has a label")
        return read_labels(table.labels, _other_columns(table.labels, [])), table.labels.names, []
    if isinstance(labels, str):
        columns = _find_labels(table, [labels])
        return *read_tags(table, columns[0]), columns
    if labels is not None:
        columns = _find_labels(table, labels)
    elif not (columns := _find_stated_labels(table, path, reader)):
        raise ValueError(
            "the file does not say which columns are labels. Give `labels` (--labels): a count "
            "such as 3 for the first three columns or -3 for the last three, a list of column "
            "names, or the name of one column of tags"
        )
    return read_labels(table, columns), [table.names[column] for column in columns], columns


def load(path: str | os.PathLike[str], labels: Labels = None) -> Dataset:
    """Read a multi-label data set from an ARFF, CSV, TSV, svmlight or .npz file, gzipped or not.

    Parameters
    ----------
    path : str or path
    labels : int, list of str, or str, optional
        Where the labels are: a count (positive: the first columns; negative: the last), a list of
        column names, or the name of one column of tags. By default the file must say so itself.

    Raises
    ------
    ValueError
        With the cause, the line and the column, if the file cannot be read without a guess.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "fruit.csv")
    ...     _ = path.write_text("size,tags\\n7.5,red|round\\n18,\\n")
    ...     data = load(path, labels="tags")
    >>> data.label_names, data.Y.tolist()
    (['red', 'round'], [[1, 1], [0, 0]])
    """
    path = Path(path)
    with _open_table(path) as (table, reader):
        Y, label_names, label_columns = _split_off_labels(table, labels, path, reader)
        columns = _other_columns(table, label_columns)
        if not columns:
            raise ValueError("there are no features")
        X, categories = read_features(table, columns)
    return Dataset(X, Y, [table.names[column] for column in columns], label_names, categories)


def _add_absent_columns(table: Table, names: Sequence[str]) -> None:
    """Give an open-ended table a column of zeros for each index that it never mentions."""
    known = set(table.names)
    absent = [name for name in names if name not in known and re.fullmatch("x[0-9]+", name)]
    used = (table.names[column] for column in np.unique(table.values.indices))
    wanted = set(names)
    if surplus := [name for name in used if name not in wanted]:
        table.warnings.append(f"ignored the new features {list_names(surplus)}")
    zeros = sparse.csr_array((table.values.shape[0], len(absent)))
    table.values = sparse.hstack([table.values, zeros], format="csr")
    table.names += absent


def load_features(
    path: str | os.PathLike[str],
    feature_names: Sequence[str],
    categories: Mapping[str, Sequence[str]] | None = None,
) -> Matrix:
    """Read new rows, with their features in the order and the encoding of an earlier `load`.

    Columns are matched by name. Other columns are ignored, so the file needs no labels. A nominal
    value that is not in `categories` becomes NaN, with a warning.

    Parameters
    ----------
    path : str or path
    feature_names, categories
        The attributes of the `Dataset` that the model was fitted on.

    Returns
    -------
    X : float64 array of shape (n, len(feature_names)), or a CSR array if the file is sparse
    """
    categories = categories or {}
    nominal = {i: categories[name] for i, name in enumerate(feature_names) if name in categories}
    with _open_table(Path(path)) as (table, _):
        if table.open_ended:
            _add_absent_columns(table, feature_names)
        X = match_features(table, table.find(feature_names, "a feature"), nominal)
        if table.gaps:
            table.warnings.append(f"skipped empty rows, the first on line {table.gaps[0]}")
    return X

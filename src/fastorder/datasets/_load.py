"""From a data file to features and labels."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._variants import check_label_limit
from ._arff import ArffTable
from ._columns import find_labels, keep_columns, read_columns
from ._csv import CsvTable
from ._labels import binarize, parse_label, read_tags
from ._npz import read_npz
from ._svmlight import looks_like_svmlight, read_svmlight
from ._table import Columns, Table
from ._text import Lines, check_limit, open_bytes
from ._words import Words, unescape_formula

Labels: TypeAlias = int | str | Sequence[str] | None
Matrix: TypeAlias = NDArray[np.float64] | sparse.csr_array

_READERS: dict[str, Any] = {".arff": ArffTable, ".csv": CsvTable, ".tsv": CsvTable}
_READERS |= dict.fromkeys([".svm", ".svmlight", ".libsvm"], read_svmlight)
_APART = "this file keeps its labels apart from its features; omit `labels` and `xml`"


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The content of a multi-label data file.

    Attributes
    ----------
    X : float64 array of shape (n, n_features), or a CSR array if the file is sparse
        One column for each feature, in the file's order. A missing value is NaN.
    Y : int32 array of shape (n, K), or a CSR array under `sparse_labels`
        1 where a row has a label, else 0. scikit-learn's `LabelBinarizer` counts the labels in
        this dtype, and is silently wrong with a narrower one.
    feature_names, label_names : list of str
    categories : dict of str to list of str
        The values of each nominal feature. X holds a value's position in its list.
    """

    X: Matrix
    Y: Any
    feature_names: list[str]
    label_names: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)

    def __repr__(self) -> str:
        n, n_features = self.X.shape
        return f"Dataset(n={n}, n_features={n_features}, n_labels={len(self.label_names)})"


def _read_table(path: Path, stream: Any, n_lines: int, labels_are_given: bool) -> Table:
    suffix, start = Path(path.name.lower().removesuffix(".gz")).suffix, stream.read(250)
    stream.seek(0)
    reader, source = _READERS.get(suffix), Lines(stream, n_lines)
    if suffix == ".npz" or (not reader and re.match(rb"(?s)PK\x03\x04.*\.npy", start)):
        if (table := read_npz(stream.read())).labels and labels_are_given:
            raise ValueError(_APART)
        return table
    if not reader and re.search(r"(?im)^[ \t]*@attribute\s", source.peek(2**20)):
        reader = ArffTable
    reader = reader or (read_svmlight if looks_like_svmlight(source.peek(2**20)) else CsvTable)
    if reader is read_svmlight and labels_are_given:
        raise ValueError(_APART)
    return reader(source)


@contextmanager
def open_table(path: Path, labels_are_given: bool = False) -> Iterator[Table]:
    """Read a file, and put its name in each error and warning about it."""
    try:
        with open_bytes(path) as (stream, n_lines):
            yield (table := _read_table(path, stream, n_lines, labels_are_given))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for message in [*table.doubts.values(), *table.warnings]:
        warnings.warn(f"{path}: {message}", stacklevel=4)


def _finish_labels(table: Table, columns: Columns, as_sparse: bool) -> Any:
    check_label_limit(len(columns))
    Y = binarize(table, columns, *table.read([columns], {}, False))
    if as_sparse:
        return sparse.csr_array(Y, dtype=np.int32)
    check_limit("cells", Y.shape[0] * Y.shape[1], " in Y; give sparse_labels=True")
    return (Y.toarray() if sparse.issparse(Y) else Y).astype(np.int32)


def load(
    path: str | os.PathLike[str],
    labels: Labels = None,
    *,
    drop: str | Iterable[str] = (),
    tag_separator: str | None = None,
    xml: str | os.PathLike[str] | None = None,
    sparse_labels: bool = False,
    like: Dataset | None = None,
) -> Dataset:
    """Read a multi-label data set from an ARFF, CSV, TSV, svmlight or .npz file, gzipped or not.

    Parameters
    ----------
    path : str or path
    labels : int, list of str, or str, optional
        Where the labels are: a count (positive: the first columns; negative: the last), a list of
        column names, or the name of one column of tags. By default the file must say so itself.
    drop : str or list of str
        Columns to leave out, such as identifiers. A count in `labels` does not count them.
    tag_separator : str, optional
        What stands between two tags. By default a comma, a semicolon, ``|`` or a line break.
    xml : str or path, optional
        MULAN's list of the labels, in place of `labels`.
    sparse_labels : bool
        Give Y as a CSR array.
    like : Dataset, optional
        The training data, for a file of test rows. The result has its features, codes and labels.
        Other labels are left out, with a warning.

    Raises
    ------
    ValueError
        With the cause, the line and the column, if the file cannot be read without a guess.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "fruit.csv")
    ...     _ = path.write_text("id,size,tags\\nA,7.5,red|round\\nB,18,\\n")
    ...     data = load(path, labels="tags", drop="id")
    >>> data.label_names, data.Y.tolist()
    (['red', 'round'], [[1, 1], [0, 0]])
    """
    if tag_separator == "":
        raise ValueError("the tag separator is empty")
    path, drop = Path(path), [drop] if isinstance(drop, str) else list(drop or ())
    with open_table(path, labels is not None or xml is not None) as table:
        kept = keep_columns(table, drop, strict=not like)
        if like and labels is None and xml is None:
            labels = like.label_names
        columns = kept[:0] if table.labels else find_labels(table, kept, labels, xml, path)
        check_label_limit(len(columns))
        cells = Words()
        parser = cells.encode if isinstance(labels, str) else parse_label
        known = (like.feature_names, like.categories) if like else None
        X, feature_names, values = read_columns(table, kept, known, columns, parser)
        if cells:
            tags = like.label_names if like else ()
            held = read_tags(table, columns[0], cells.decode(values, "?"), tag_separator, tags)
        else:
            held = table.labels or Table(table.get_names(columns), binarize(table, columns, values))
        if like:
            columns = held.match(like.label_names, "label", table.warnings)
        else:
            columns = keep_columns(held, drop if table.labels else [], strict=False)
        if not (feature_names and len(columns)):
            raise ValueError("no row has a label" if feature_names else "there are no features")
        Y = _finish_labels(held, columns, sparse_labels)
    if like:
        return replace(like, X=X, Y=Y)
    return Dataset(X, Y, list(feature_names), held.get_names(columns), table.categories)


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
    with open_table(Path(path)) as table:
        X, _, _ = read_columns(table, [], (list(feature_names), categories or {}))
        if table.gaps and table.gaps[0] < table.lines[-1]:
            table.warnings.append(f"skipped empty rows, the first on line {table.gaps[0]}")
    return X


def load_column(path: str | os.PathLike[str], name: str) -> list[str]:
    """Read one column as text, such as the identifiers of the rows that `load_features` reads.

    A CSV column without a name is called as in pandas: "Unnamed: 0" if it is the first.
    """
    with open_table(Path(path)) as table:
        cells, columns = Words(), table.find([name], "asked for")
        _, _, values = read_columns(table, [], ([], {}), columns, cells.encode)
    return list(map(unescape_formula, cells.decode(values, "")))

"""The functions that read data files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from ._columns import read_columns
from ._formats import open_table
from ._request import Dataset, Matrix, Request, read_text_column

Labels: TypeAlias = int | str | Sequence[str] | None


def load(
    path: str | os.PathLike[str],
    labels: Labels = None,
    *,
    drop: str | Iterable[str] = (),
    tag_separator: str | None = None,
    xml: str | os.PathLike[str] | None = None,
    label_file: str | os.PathLike[str] | None = None,
    missing: Literal["error", "unknown"] = "error",
    sparse_labels: bool = False,
    like: Dataset | None = None,
) -> Dataset:
    """Read a multi-label data set.

    The file is ARFF, CSV, TSV, svmlight, Parquet, JSON Lines, .npy or .npz, gzipped or not.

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
    label_file : str or path, optional
        A second file, with the labels of the same rows in the same order. All its columns are
        labels, unless `labels` or `xml` picks some.
    missing : {"error", "unknown"}
        What a label cell without a value is: an error, or unknown, which is NaN in Y.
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
    request = Request(labels, drop, tag_separator, xml, label_file, missing, sparse_labels, like)
    return request.read(Path(path))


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
    return read_text_column(Path(path), name)[1]

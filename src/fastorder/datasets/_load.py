"""The functions that read data files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from ._columns import Labels
from ._dataset import Dataset
from ._request import Request
from ._table import Matrix


def load(
    path: str | os.PathLike[str],
    labels: Labels = None,
    *,
    text: str | None = None,
    groups: str | None = None,
    drop: str | Iterable[str] = (),
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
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
    text : str, optional
        A column to read as `Dataset.texts`, beside any other features.
    groups : str, optional
        A column to read as `Dataset.groups`, such as the patient or the author of each row.
    drop : str or list of str
        Columns to leave out, such as identifiers. A count in `labels` passes over them, and over
        `text` and `groups`.
    columns : list of str, optional
        The names of the columns, if the file has no header.
    encoding : str, optional
        That of a text file that is not UTF-8 and has no byte-order mark, such as "cp1252".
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
    request = Request(
        labels=labels,
        text=text,
        groups=groups,
        drop=drop,
        columns=columns,
        encoding=encoding,
        tag_separator=tag_separator,
        xml=xml,
        label_file=label_file,
        missing=missing,
        sparse_labels=sparse_labels,
        like=like,
    )
    return request.read(Path(path))


def load_features(
    path: str | os.PathLike[str],
    feature_names: Sequence[str],
    categories: Mapping[str, Sequence[str]] | None = None,
    *,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
) -> Matrix:
    """Read new rows, with their features in the order and the encoding of an earlier `load`.

    Columns are matched by name. Other columns are ignored, so the file needs no labels. A nominal
    value that is not in `categories` becomes NaN, with a warning. A row whose cells are all empty
    is kept.

    Parameters
    ----------
    path : str or path
    feature_names, categories
        The attributes of the `Dataset` that the model was fitted on.
    columns, encoding
        As in `load`.

    Returns
    -------
    X : float64 array of shape (n, len(feature_names)), or a CSR array if the file is sparse
    """
    known = {name: list(words) for name, words in (categories or {}).items()}
    like = Dataset(np.empty((0, len(feature_names))), None, list(feature_names), [], known)
    return Request(like=like, columns=columns, encoding=encoding).read_features(Path(path)).X


def load_column(
    path: str | os.PathLike[str],
    name: str,
    *,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
) -> list[str]:
    """Read one column as text, such as the identifiers or texts of the rows of `load_features`.

    A CSV column without a name is called as in pandas: "Unnamed: 0" if it is the first. `columns`
    and `encoding` are as in `load`.
    """
    like = Dataset(np.empty((0, 0)), None, [], [])
    request = Request(like=like, text=name, columns=columns, encoding=encoding)
    return request.read_features(Path(path)).texts or []

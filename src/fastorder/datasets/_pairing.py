"""Pairing the rows of a file of features with those of a file of labels."""

import numpy as np

from .._utils.names import quote
from ._table import Columns, Table
from ._words import Finder, parse_decimal


def align_rows(features: Table, labels: Table) -> bool:
    """Pair the rows of two files by position, if they can be. Rows blank in both are left out."""
    n_rows = min(features.n_rows, labels.n_rows)
    for table in (features, labels):
        if not np.isin(np.arange(n_rows, table.n_rows), table.blank_rows).all():
            return False
    blank_in_both = np.intersect1d(features.blank_rows, labels.blank_rows)
    for table in (features, labels):
        table.remove_rows(np.union1d(blank_in_both, np.arange(n_rows, table.n_rows)))
    return True


def compare_shared_columns(features: Table, labels: Table, label_columns: Columns) -> None:
    """A column that both files have, such as an identifier, shows whether their rows pair up."""
    others = np.setdiff1d(np.arange(len(labels.names)), [*label_columns, *labels.lists])
    if not len(others):
        return
    find = Finder(features.names).find
    for column in others.tolist():
        twin = find(labels.names[column])
        if twin is None or twin in features.lists:
            continue
        pairs = zip(labels.read_texts(column), features.read_texts(twin), strict=True)
        for row, (cell, other) in enumerate(pairs):
            if cell != other and not _is_same_number(cell, other):
                raise labels.fault_in(column)(
                    row,
                    f"{quote(cell)} is {quote(other)} in the file of the features. Rows are paired "
                    "by position, so sort both files alike; or, if the column identifies no row, "
                    "remove it from one file",
                )


def _is_same_number(cell: str, other: str) -> bool:
    """One file may write 7 where the other has 7.0 or 007. Longer numbers lose digits."""
    number = parse_decimal(cell)
    return number is not None and abs(number) < 2**53 and number == parse_decimal(other)

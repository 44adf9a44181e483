"""What the readers of votes have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._utils.names import quote
from .._variants import check_pair_limit
from ..datasets._columns import Labels, find_labels, find_usable, keep_columns
from ..datasets._table import Columns, Table
from ..datasets._text import check_limit

SEVERAL_HEADERS = (
    "the header may have several rows, as in a survey's export: keep only one, which names each "
    "column"
)


@dataclass(frozen=True)
class Votes:
    """Ranks, `(voters, items)`, whose `columns` name the items, as those of a data frame do."""

    columns: list[str]
    ranks: NDArray[np.float64]
    weights: NDArray[np.float64] | None = None

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[np.float64]:
        return self.ranks


def make_empty_ranks(n_voters: int, n_items: int) -> NDArray[np.float64]:
    check_pair_limit(n_items, "a ranking cannot have more items")
    check_limit("cells", n_voters * n_items, " of voters times items")
    return np.full((n_voters, n_items), np.nan)


def find_column(table: Table, name: str | None, option: str) -> list[int]:
    """The column that an option names, or none."""
    return [] if name is None else table.find([name], f"named by {option}").tolist()


def choose_columns(table: Table, labels: Labels, drop: list[str], used: Sequence[int]) -> Columns:
    """The columns of the votes. Those that are `used` hold the weights or the items' names."""
    for name in drop:
        table.find([name], "named by --drop")
    kept = np.setdiff1d(keep_columns(table, drop), used).astype(np.intp)
    if labels is not None:
        return find_labels(table, kept, labels, xml=None, needs_features=False)
    columns = find_usable(table, kept)
    if not len(columns):
        raise ValueError("no column is left for the votes")
    # Columns without a name in front of the others are a data frame's index.
    for column in kept[(kept > columns[0]) & np.isin(kept, list(table.unnamed))].tolist():
        if any(table.read_texts(column)):
            raise ValueError(
                f"column {column + 1} has no name, but is not empty; {SEVERAL_HEADERS}. Remove "
                f"any title above it, or give --drop {quote(table.names[column])}"
            )
    return columns


def check_weights(table: Table, column: int, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    is_wrong = ~(np.isfinite(weights) & (weights >= 0))
    if is_wrong.any():
        raise table.fault_in(column)(int(is_wrong.argmax()), "a weight must be 0 or more")
    return weights

"""Users' tables with named columns: those of pandas, polars and Arrow, and our own."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .names import quote


@dataclass(frozen=True, eq=False, repr=False)
class NamedTable:
    """An array or a sparse matrix with the names of its columns. It may stand for X or Y."""

    values: Any
    columns: Sequence[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape


@dataclass(frozen=True, eq=False, repr=False)
class GivenRows:
    """X as the user gave it, since their model may read column names or texts."""

    table: Any

    @classmethod
    def of(cls, X: Any) -> Self:
        from sklearn.utils import indexable  # slow to import

        (X,) = indexable(X)
        return cls(X if hasattr(X, "shape") else np.array(X, object))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.table.shape

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(getattr(self.table, "iloc", self.table)[rows])


def list_columns(table: Any) -> list[Any] | None:
    """The names of the columns, of any type, if the table has them."""
    # Arrow's `columns` are the cells.
    columns = table.column_names if _is_arrow(table) else getattr(table, "columns", None)
    if columns is None:
        return None
    return columns.tolist() if hasattr(columns, "tolist") else list(columns)


def get_names(table: Any) -> list[str] | None:
    """The names of the columns, if all are strings."""
    names = list_columns(table)
    return names if names and all(isinstance(name, str) for name in names) else None


def stack_vectors(table: Any, name: str) -> Any:
    """The table with a column for each number of its vectors, as Parquet gives embeddings.

    They are named as in data files: `v[0]`, `v[1]` and so on. Any other table is returned as it is.
    """
    if isinstance(table, NamedTable | list | tuple) or not _may_hold_vectors(table):
        return table
    names = list_columns(table)
    if names is None:
        column_name = getattr(table, "name", None)
        return _stack_column(table, f"{name}'s column {column_name!r}" if column_name else name)
    if hasattr(table, "iloc"):
        columns = [column for _, column in table.items()]
    else:
        columns = table.columns if _is_arrow(table) else table.get_columns()
    blocks = []
    stacked_names = []
    for column_name, column in zip(names, columns, strict=True):
        block = _stack_column(column, f"{name}'s column {column_name!r}")
        blocks.append(block)
        if block.ndim == 1:
            stacked_names.append(column_name)
        else:
            stacked_names += [f"{column_name}[{place}]" for place in range(block.shape[1])]
    values = np.column_stack(blocks)
    return values if get_names(table) is None else NamedTable(values, stacked_names)


def _is_arrow(table: Any) -> bool:
    return hasattr(type(table), "column_names")


def _may_hold_vectors(table: Any) -> bool:
    """By its first row, or by its types."""
    if hasattr(table, "iloc"):
        if not len(table):
            return False
        frame = table.to_frame() if table.ndim == 1 else table
        places = (place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "O")
        return any(np.ndim(frame.iloc[0, place]) for place in places)
    if isinstance(table, np.ndarray):
        return table.dtype == object and table.ndim == 1 and any(map(np.ndim, table[:1]))
    if _is_arrow(table):
        return any(kind.num_fields for kind in table.schema.types)
    if hasattr(table, "to_pylist"):  # Arrow's column
        return table.type.num_fields > 0
    if hasattr(table, "get_columns"):  # polars' table
        return any(kind.is_nested() for kind in table.dtypes)
    return hasattr(getattr(table, "dtype", None), "is_nested") and table.dtype.is_nested()


def _stack_column(column: Any, name: str) -> np.ndarray:
    cells = np.asarray(column)
    if cells.dtype != object:
        return cells
    try:
        return np.array(cells.tolist())
    except ValueError as error:
        raise ValueError(f"the vectors in {name} differ in length") from error


def order_like(table: Any, names: Any, wanted: Any) -> Any:
    """The array or sparse array with the columns `wanted`, if both lists name the same labels."""
    columns = None if names is None or wanted is None else match_names(names, wanted)
    return table if columns is None else table[:, columns]


def match_names(names: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """The place in `names` of each name in `wanted`, or None if they are other names altogether.

    Letter case, spacing, and what all names of a list start or end with do not count: `P_Red`
    matches `red`. Lists that are mostly the same, but not in the same places, are an error.
    """
    if len(names) != len(wanted):
        return None
    if list(names) == list(wanted):
        return list(range(len(names)))
    for keys, wanted_keys in ((names, wanted), (find_stems(names), find_stems(wanted))):
        places = {key: place for place, key in enumerate(keys)}
        found = [places.get(key, -1) for key in wanted_keys]
        if len(set(found) - {-1}) == len(wanted):
            return found
    n_moved = sum(place not in (-1, position) for position, place in enumerate(found))
    if n_moved and -1 in found and 2 * found.count(-1) < len(wanted):
        raise ValueError(
            f"the columns are named after the labels, in another order, but none after "
            f"{quote(wanted[found.index(-1)])}: name one after each label"
        )
    return None


def find_stems(names: Sequence[str]) -> list[str]:
    """What tells the names apart."""
    stems = [re.sub(r"[\s_-]", "", unicodedata.normalize("NFC", name).casefold()) for name in names]
    for _ in ("start", "end"):
        # A number stays whole.
        shared = os.path.commonprefix(stems).rstrip("0123456789")  # noqa: RUF071
        stems = [stem[len(shared) :][::-1] for stem in stems]
    return stems

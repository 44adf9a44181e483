"""From some columns of a table to a matrix of numbers."""

from collections.abc import Callable, Collection
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute
from scipy import sparse

from .._utils.names import quote
from ._cells import holds_numbers, to_numpy
from ._table import Columns, Matrix, Table, as_slice, check_names
from ._text import check_limit

# Gives the numbers that a column's cells stand for.
Converter: TypeAlias = Callable[[int, pa.Array], np.ndarray]


def make_csr(
    values: np.ndarray,
    indices: NDArray[np.int32],
    lengths: np.ndarray,
    lines: np.ndarray,
    width: int,
) -> sparse.csr_array:
    """A matrix from the rows of a sparse file, which have `lengths` cells."""
    starts = np.append(0, lengths).cumsum(dtype=np.int32)
    matrix = sparse.csr_array((values, indices, starts), (len(lengths), width), copy=True)
    matrix.sum_duplicates()
    if matrix.nnz < len(values):
        row = (np.diff(matrix.indptr) < lengths).argmax()
        twice = np.bincount(indices[starts[row] : starts[row + 1]]).argmax()
        raise ValueError(f"line {lines[row]}: index {twice} occurs twice")
    return matrix


def take_columns(matrix: Matrix, columns: Columns) -> Matrix:
    """SciPy would copy even a slice of all columns."""
    if np.array_equal(columns, np.arange(matrix.shape[1])):
        return matrix
    return matrix[:, as_slice(columns)]


def replace_columns(matrix: Matrix, new: dict[int, np.ndarray]) -> Matrix:
    if not sparse.issparse(matrix):
        for position, values in new.items():
            matrix[:, position] = values
        return matrix
    if not new:
        return matrix
    others = np.delete(np.arange(matrix.shape[1]), list(new))
    parts = [matrix[:, others], sparse.csr_array(np.column_stack(list(new.values())))]
    return sparse.hstack(parts, "csr")[:, np.argsort([*others, *new])]


def _measure_vectors(table: Table, column: int, cells: pa.ChunkedArray) -> int:
    if not holds_numbers(cells.type.value_type):
        cause = "it holds lists of text or of lists, which are no features"
        raise ValueError(f"column {quote(table.names[column])}: {cause}; drop it (--drop)")
    lengths = to_numpy(compute.list_value_length(cells)).astype(float)
    width = int(next(filter(np.isfinite, lengths), 0))
    is_odd = abs(lengths - width) > 0
    if is_odd.any():
        row = int(is_odd.argmax())
        cause = f"the vector has {lengths[row]:.0f} numbers, but the first has {width}"
        raise table.fault_in(column)(row, f"{cause}; if it is no feature, drop it (--drop)")
    check_limit("columns", width)
    return width


def _copy_vectors(cells: pa.ChunkedArray, target: np.ndarray) -> None:
    start = 0
    for chunk in cells.chunks:
        rows = target[start : start + len(chunk)]
        present = np.flatnonzero(to_numpy(chunk.is_valid()))
        if chunk.null_count:
            rows[:] = np.nan
        rows[as_slice(present)] = to_numpy(chunk.flatten()).reshape(len(present), rows.shape[1])
        start += len(chunk)


def read_matrix(
    table: Table, columns: Columns, convert: Converter, recoded: Collection[int]
) -> tuple[Matrix, list[str]]:
    """The numbers of these columns, and their names. A vector gives a column for each position.

    Stored cells go through `convert`. Of the table's own matrix, only the `recoded` columns do.
    """
    if table.matrix is not None:
        new = {}
        for position in np.flatnonzero(np.isin(columns, list(recoded))).tolist():
            column = int(columns[position])
            new[position] = convert(column, table.read_cells(column).combine_chunks())
            check_limit("cells", len(new) * table.n_rows)
        return replace_columns(take_columns(table.matrix, columns), new), table.get_names(columns)

    vectors = {column: table.read_cells(column) for column in table.lists if column in columns}
    names: list[str] = []
    starts = [0]
    for column in columns.tolist():
        name = table.names[column]
        if column in vectors:
            width = _measure_vectors(table, column, vectors[column])
            names += [f"{name}[{position}]" for position in range(width)]
        else:
            names.append(name)
        starts.append(len(names))
    check_limit("cells", table.n_rows * len(check_names(names)))
    # The matrix lies in memory as most of its cells do in the file: by row, or by column.
    is_by_row = len(names) > 2 * len(columns)
    matrix = np.empty((table.n_rows, len(names)), order="C" if is_by_row else "F")
    for position, column in enumerate(columns.tolist()):
        if column in vectors:
            _copy_vectors(vectors.pop(column), matrix[:, starts[position] : starts[position + 1]])
        else:
            matrix[:, starts[position]] = convert(column, table.read_cells(column).combine_chunks())
    return matrix, names

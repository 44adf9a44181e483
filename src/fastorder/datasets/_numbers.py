"""Numbers in cells that declare no type, with a point or a comma as their decimal mark."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from pyarrow import compute

from .._utils.names import quote
from ._cells import cast_numbers, get_bytes, holds_numbers, to_numpy
from ._table import Table

# 1,234 and 1.234 are either a fraction or a thousand and more.
_AMBIGUOUS = r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"


class NumberReader:
    """Reads a table's columns of numbers, and sees to it that they share one decimal mark."""

    def __init__(self, table: Table) -> None:
        self._table = table
        # For each mark, the column and the text of the first number that has it.
        self._examples: dict[str, tuple[int, str]] = {}
        self._is_settled = False

    def cast(self, column: int, cells: pa.Array) -> np.ndarray | None:
        """The numbers of a column that has nothing else, or None."""
        if holds_numbers(cells.type):
            return to_numpy(cells)
        if cells.type != pa.string():
            return None
        content = get_bytes(cells)
        with_points = cells
        if b"," in content:
            buffers = [*cells.buffers()[:2], pa.py_buffer(content.replace(b",", b"."))]
            with_points = pa.Array.from_buffers(
                cells.type, len(cells), buffers, offset=cells.offset
            )
        values = cast_numbers(with_points)
        if values is not None:
            self._note_marks(column, cells, content)
        return values

    def parse(self, column: int, cells: pa.Array, parser: Callable[[str], float]) -> np.ndarray:
        """What `parser` makes of a column that `cast` has refused."""
        values = self._table.encode(column, cells).convert(parser, self._table.fault_in(column))
        words = cells.unique().cast(pa.string())
        self._note_marks(column, words, get_bytes(words))
        return values

    def _note_marks(self, column: int, cells: pa.Array, content: bytes) -> None:
        for mark in ".,":
            if (self._is_settled and mark in self._examples) or mark.encode() not in content:
                continue
            marked = cells.filter(compute.match_substring(cells, mark))
            if not len(marked):
                continue
            self._examples.setdefault(mark, (column, marked[0].as_py().strip()))
            is_usual = mark == self._table.usual_decimal_mark
            if is_usual or compute.match_substring_regex(marked, _AMBIGUOUS).false_count:
                self._is_settled = True

    def check_marks(self) -> None:
        """After the last column: refuse two marks, or one that may group digits."""
        if len(self._examples) == 2:
            (_, other), (column, cell) = self._examples.values()
            cause = (
                f"{quote(cell)} and {quote(other)} mix points and commas; use one decimal mark, "
                "and no thousands separator"
            )
        elif self._examples and not self._is_settled:
            [(mark, (column, cell))] = self._examples.items()
            cause = (
                f"the {'comma' if mark == ',' else 'point'} in {quote(cell)} may be a decimal "
                f"mark or a thousands separator; write {cell}0 or {cell.replace(mark, '')}"
            )
        else:
            return
        words = self._table.encode(column, self._table.read_cells(column))
        raise self._table.fault_in(column)(words.to_list().index(cell), cause)

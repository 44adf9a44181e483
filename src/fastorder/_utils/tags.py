"""Labels that are given as each row's list of tag names."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

Tags = list[Collection[str]]

# A table that mostly holds these is a table of labels that was read as text.
_CELL_WORDS = {"true", "false", "0", "1", "-1", "+1", "0.0", "1.0", "-1.0", "nan", "none", "<na>"}


def read_tags(y: Any, may_be_empty: bool = False) -> Tags | None:
    """Each row's tags, if y is a list or a column of lists of strings.

    With `may_be_empty`, no row need have a tag.
    """
    if sparse.issparse(y):
        return None
    is_column = len(getattr(y, "shape", ())) == 1 or hasattr(y, "to_pylist")
    if not (is_column or isinstance(y, list | tuple)) or hasattr(y, "columns"):
        return None
    rows = y.to_pylist() if hasattr(y, "to_pylist") else list(y)
    first_row = next((row for row in rows if _is_list(row) and len(row)), None)
    if first_row is None and may_be_empty and rows and all(map(_is_list, rows)):
        return rows
    if first_row is None or not isinstance(next(iter(first_row)), str):
        return None
    if all(_is_list(row) and len(row) == len(first_row) for row in rows):
        is_cell = [str(cell).strip().lower() in _CELL_WORDS for row in rows for cell in row]
        if np.mean(is_cell) > 0.5:
            return None
    for number, row in enumerate(rows):
        if not (_is_list(row) and all(isinstance(tag, str) for tag in row)):
            raise ValueError(
                f"row {number} of Y is {row!r}, but must be a list of tag names like the others; "
                "a row without tags is []"
            )
        if any(not tag for tag in row):
            raise ValueError(
                f"row {number} of Y has a tag without a name, as splitting an empty text gives; "
                "a row without tags is []"
            )
    return rows


def _is_list(row: Any) -> bool:
    return isinstance(row, Collection) and not isinstance(row, str | bytes | Mapping)


def collect_names(tags: Tags) -> set[str]:
    return {str(tag) for row in tags for tag in row}


def tabulate_tags(tags: Tags, names: Sequence[str]) -> sparse.csr_array:
    """A table of 0 and 1 with a column for each name, among which all tags must be."""
    places = {name: place for place, name in enumerate(names)}
    columns = [sorted({places[tag] for tag in row}) for row in tags]
    starts = np.cumsum([0, *map(len, columns)])
    indices = np.array([place for row in columns for place in row], np.int32)
    return sparse.csr_array(
        (np.ones(len(indices), np.uint8), indices, starts), (len(tags), len(names))
    )

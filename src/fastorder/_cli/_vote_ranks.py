"""Reading votes from a table of ranks."""

from collections import Counter
from contextlib import suppress
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .._utils.names import list_names, quote
from ..datasets._columns import Labels
from ..datasets._features import refuse_totals
from ..datasets._labels import parse_rank, read_ranks
from ..datasets._table import Columns, Table
from ._votes import SEVERAL_HEADERS, Votes, check_weights, choose_columns, find_column

# Qualtrics writes two more rows below the names.
_MORE_HEADERS = 2
# Ratings go up to this, however few the items are.
_TOP_RATING = 10


def read_voter_rows(
    table: Table, labels: Labels, drop: list[str], weights: str | None, are_scores: bool
) -> Votes:
    """A row for each voter, and a column for each item."""
    weight_column = find_column(table, weights, "--weights")
    columns = choose_columns(table, labels, drop, weight_column)
    for column in columns.tolist():
        if column in table.lists and labels is None:
            name = quote(table.names[column])
            raise ValueError(
                f"column {name} holds lists. If each names items, best first, give --lists. If "
                f"each has the first item's rank, the second's and so on, give --labels {name}"
            )
    # One reading for all, so that they must agree on the decimal mark.
    ranks, names = _read_numbers(table, np.array([*columns, *weight_column]))
    shares = None
    if weight_column:
        shares = check_weights(table, weight_column[0], ranks[:, -1])
        ranks, names = ranks[:, :-1], names[:-1]
    if labels is None:
        highest = max(len(names), _TOP_RATING) if are_scores else len(names)
        _refuse_other_numbers(names, ranks, highest, "--drop or --weights")
    return Votes(names, ranks, shares)


def read_item_rows(
    table: Table, labels: Labels, drop: list[str], items: str, are_scores: bool
) -> Votes:
    """A row for each item, and a column for each voter."""
    (item_column,) = find_column(table, items, "--items")
    names = table.read_texts(item_column)
    if "" in names:
        raise table.fault_in(item_column)(names.index(""), "the item has no name")
    commonest, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"the item {quote(commonest)} has more than one row. If each row is one voter's rank "
            "of one item, pivot the table, so that each voter has a column"
        )
    ranks, voters = _read_numbers(table, choose_columns(table, labels, drop, [item_column]))
    # Each voter's scores may have a scale of their own.
    if labels is None and not are_scores:
        _refuse_other_numbers(voters, ranks, len(names), "--drop")
    return Votes(names, ranks.T)


def _read_numbers(table: Table, columns: Columns) -> tuple[NDArray[np.float64], list[str]]:
    try:
        ranks, names = read_ranks(table, columns, put_last=False)
    except ValueError:
        _refuse_words(table, [column for column in columns.tolist() if column not in table.lists])
        raise
    if table.format == "CSV" and np.isfinite(ranks[-1]).all():
        refuse_totals(table, ranks, [True] * len(names))
    return ranks, names


def _refuse_words(table: Table, columns: list[int]) -> None:
    """Say what words in place of ranks may mean, by where they stand."""
    found = {column: _find_words(table.read_texts(column)) for column in columns}
    words = {column: by_row for column, by_row in found.items() if by_row}
    if not words:
        return
    n_headers = min(_MORE_HEADERS, table.n_rows - 1)
    headed = [column for column, by_row in words.items() if 0 in by_row and max(by_row) < n_headers]
    n_columns_with = Counter(chain.from_iterable(set(by_row.values()) for by_row in words.values()))
    column = next(iter(words))
    if len(headed) > 1:
        column, advice = headed[0], SEVERAL_HEADERS
    elif 2 * len(words[column]) <= table.n_rows:
        advice = "write a number, or leave the cell empty if the item is not ranked"
    elif max(n_columns_with.values()) > 1:
        column = next(c for c in words if any(n_columns_with[w] > 1 for w in words[c].values()))
        advice = "if each row names items, best first, give --lists; else write numbers"
    else:
        advice = (
            "if the column holds no ranks, drop it (--drop), or give --items if it names the "
            "items. If each row names items, best first, give --lists"
        )
    row, word = next(iter(words[column].items()))
    raise table.fault_in(column)(row, f"{quote(word)} is not a rank; {advice}") from None


def _find_words(cells: list[str]) -> dict[int, str]:
    """By row, the cells that are no ranks and start with a letter."""
    words = {cell for cell in set(cells) if cell[:1].isalpha()}
    for word in list(words):
        with suppress(ValueError):
            parse_rank(word)
            words.remove(word)
    return {row: cell for row, cell in enumerate(cells) if cell in words}


def _refuse_other_numbers(
    names: list[str], columns: NDArray[np.float64], highest: int, way_out: str
) -> None:
    """A column of voters' numbers, or of counts, would pass for one more column of ranks."""
    is_large = (np.isfinite(columns) & (columns > highest)).any(axis=0)
    if 0 < 2 * is_large.sum() < len(names):
        large = list_names([names[column] for column in np.flatnonzero(is_large)])
        raise ValueError(
            f"only {large} has numbers above {highest}. If these are no votes, give {way_out}; if "
            "they are, choose the columns with --labels"
        )

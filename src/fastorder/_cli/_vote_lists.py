"""Reading votes from a table in which each row names items, best first."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyarrow import compute

from .._utils.names import list_names, quote
from ..datasets._cells import Words, to_numpy
from ..datasets._columns import Labels
from ..datasets._labels import read_ranks
from ..datasets._table import Table
from ..datasets._words import is_missing, unescape_formula
from ._votes import Votes, check_weights, choose_columns, find_column, make_empty_ranks

_DASHES = "-\N{EN DASH}\N{EM DASH}"
# With fewer rows, the voters' favourites may well all differ, and be named by nobody else.
_MIN_ROWS_FOR_IDENTIFIER = 3


class _Entries(NamedTuple):
    """The cells of one column, or the members of its lists."""

    column: int
    words: Words
    rows: NDArray[np.intp]
    places: NDArray[np.intp]


def read_lists(table: Table, labels: Labels, drop: list[str], weights: str | None) -> Votes:
    """From a column for each place, or from one column of lists."""
    weight_column = find_column(table, weights, "--weights")
    columns = choose_columns(table, labels, drop, weight_column).tolist()
    parts = _split_columns(table, columns)
    item_of_word = _name_items(table, parts)
    names = list(dict.fromkeys(item_of_word.values()))
    _refuse_other_cells(table, parts, item_of_word, is_chosen=labels is not None)

    numbers = {name: number for number, name in enumerate(names)}
    ranks = make_empty_ranks(table.n_rows, len(names))
    for part in parts:
        lookup = [numbers.get(item_of_word.get(word or "", ""), -1) for word in part.words.words]
        items = np.array(lookup, np.intp)[part.words.codes]
        rows, places, items = part.rows[items >= 0], part.places[items >= 0], items[items >= 0]
        is_repeat = ~np.isnan(ranks[rows, items])
        ranks[rows, items] = places
        is_repeat |= ranks[rows, items] != places
        if is_repeat.any():
            first = is_repeat.argmax()
            cause = f"the row names {quote(names[items[first]])} twice; keep one"
            raise table.fault_in(part.column)(rows[first], cause)
    _refuse_inner_marks(table, parts, item_of_word, ranks)
    if not weight_column:
        return Votes(names, ranks)
    shares, _ = read_ranks(table, np.array(weight_column), put_last=False)
    return Votes(names, ranks, check_weights(table, weight_column[0], shares[:, 0]))


def _split_columns(table: Table, columns: list[int]) -> list[_Entries]:
    has_lists = any(column in table.lists for column in columns)
    if has_lists != (len(columns) == 1):
        raise ValueError(
            "--lists needs a column for each place, or only one column of lists as in Parquet and "
            f"JSON Lines; got {list_names([table.names[column] for column in columns])}. Split a "
            "list that is written in one cell, or choose the columns with --labels"
        )
    if has_lists:
        lists = table.read_cells(columns[0]).combine_chunks()
        lengths = to_numpy(compute.list_value_length(lists).fill_null(0)).astype(np.intp)
        rows = np.arange(table.n_rows).repeat(lengths)
        places = 1 + np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        return [_Entries(columns[0], table.encode(columns[0], lists.flatten()), rows, places)]
    rows = np.arange(table.n_rows)
    return [
        _Entries(column, table.encode(column, table.read_cells(column)), rows, 0 * rows + place)
        for place, column in enumerate(columns, 1)
    ]


def _name_items(table: Table, parts: list[_Entries]) -> dict[str, str]:
    """The item that each word names. Words that mark an empty place are left out."""
    counts: Counter[str] = Counter()
    for part in parts:
        uses = np.bincount(part.words.codes, minlength=len(part.words.words))
        for word, n_uses in zip(part.words.words, uses.tolist(), strict=True):
            if word and n_uses:
                counts[word] += n_uses
    is_csv = table.format == "CSV"
    gaps = [word for word in counts if is_csv and (is_missing(word) or not word.strip(_DASHES))]
    if gaps:
        table.warnings.append(f"read {list_names(gaps)} as an empty place, not as an item")
    for word in gaps:
        del counts[word]
    if not counts:
        raise ValueError("no row names an item")
    spellings = table.unify_spellings(parts[0].column, counts)
    return {word: unescape_formula(name) if is_csv else name for word, name in spellings.items()}


def _refuse_inner_marks(
    table: Table, parts: list[_Entries], item_of_word: dict[str, str], ranks: NDArray[np.float64]
) -> None:
    """Marks such as NA pad the end of a list. Before an item, they may well name one."""
    last_places = np.fmax.reduce(ranks, axis=1)
    for part in parts:
        words = [word or "" for word in part.words.words]
        is_mark = np.array([word not in item_of_word and word.isalpha() for word in words])
        is_inner = is_mark[part.words.codes] & (part.places < last_places[part.rows])
        if is_inner.any():
            first = is_inner.argmax()
            raise table.fault_in(part.column)(
                part.rows[first],
                f"{quote(words[part.words.codes[first]])} may be an item or an empty place; write "
                "the item's name in another way, or leave the cell empty",
            )


def _refuse_other_cells(
    table: Table, parts: list[_Entries], item_of_word: dict[str, str], is_chosen: bool
) -> None:
    """A first vote would pass for the header, and the voters' names for their favourites."""
    if len(parts) == 1:
        return
    headings = [table.names[part.column] for part in parts]
    named = [heading for heading in headings if heading in item_of_word]
    if named:
        raise ValueError(
            f"the header holds the item {quote(named[0])}; add a header row that names each place "
            "in words, or name the places with --columns first,second,third"
        )
    first = {word for word in parts[0].words.words if word in item_of_word}
    is_apart = all(first.isdisjoint(part.words.words) for part in parts[1:])
    if not is_chosen and is_apart and len(first) == table.n_rows >= _MIN_ROWS_FOR_IDENTIFIER:
        raise ValueError(
            f"column {quote(headings[0])} differs in every row, and shares no item with the rest. "
            "If it names the voters, drop it (--drop); if not, choose the columns with --labels"
        )

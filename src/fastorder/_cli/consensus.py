"""`fastorder consensus`."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import click
import numpy as np

from .._solver import consensus
from .._utils.names import list_names, quote
from ..datasets import load_column
from ..datasets._request import Request
from ..datasets._table import Table
from ..datasets._text import hold_pipe
from ._options import (
    FILE,
    drop_option,
    force_option,
    refuse_options,
    table_option,
    ties_option,
    unranked_option,
)
from ._tables import TEXT, WHOLE, check_table, write_table


def _read_votes(file: Path, drop: list[str]) -> Table:
    votes = Request(drop=drop, ranks=True).read_labels(file)
    return Table(votes.label_names, votes.Y)


def _warn_of_other_numbers(names: list[str], columns: Any, n_items: int, way_out: str) -> None:
    """A column of voters' numbers, or of counts, would pass for one more column of ranks."""
    is_large = (np.isfinite(columns) & (columns > n_items)).any(axis=0)
    if 0 < 2 * is_large.sum() < len(names):
        large = list_names([names[column] for column in np.flatnonzero(is_large)])
        message = f"only {large} has ranks above {n_items}; if these are no ranks, give {way_out}"
        warnings.warn(message, stacklevel=1)


def _read_voter_rows(file: Path, drop: list[str], weights: str | None) -> tuple[Any, Any, Any]:
    table = _read_votes(file, drop)
    items, shares = np.arange(len(table.names)), None
    if weights is not None:
        (column,) = table.find([weights], "named as the weights")
        items, shares = np.delete(items, column), table.values[:, column]
        for row in np.flatnonzero(~(np.isfinite(shares) & (shares >= 0)))[:1]:
            raise ValueError(f"{file}: {table.fault(row, column, 'a weight must be 0 or more')}")
    names, ranks = table.get_names(items), table.values[:, items]
    _warn_of_other_numbers(names, ranks, len(names), "--drop or --weights")
    return names, ranks, shares


def _read_item_rows(file: Path, drop: list[str], items: str) -> tuple[Any, Any, Any]:
    with hold_pipe(file):
        names, table = load_column(file, items), _read_votes(file, [*drop, items])
    if (commonest := Counter(names).most_common(1)[0])[1] > 1:
        raise ValueError(f"{file}: the item {quote(commonest[0])} has more than one row")
    _warn_of_other_numbers(table.names, table.values, len(names), "--drop")
    return names, table.values.T, None


@click.command()
@click.argument("file", type=FILE)
@drop_option
@click.option("--weights", metavar="COLUMN", help="The column that says how much each row counts.")
@click.option(
    "--items",
    metavar="COLUMN",
    help="The table has a row for each item, named in this column, and a column for each voter.",
)
@ties_option
@unranked_option
@click.option("--time-limit", default=30.0, show_default=True, help="Seconds for the search.")
@table_option
@force_option
def command(
    file: Path,
    drop: list[str],
    weights: str | None,
    items: str | None,
    out: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Merge rankings into the one that agrees best with them.

    FILE has a row for each voter and a column for each item. A cell holds the item's rank: smaller
    is better, and equal ranks are tied. The result lists the items, best first.
    """
    check_table(out, force, file)
    if items is None:
        names, ranks, shares = _read_voter_rows(file, drop, weights)
    else:
        refuse_options("needs a row for each voter, so it cannot go with --items", "weights")
        names, ranks, shares = _read_item_rows(file, drop, items)
    orders = consensus(ranks, shares, **options)
    ranked = zip(names, orders.to_ranks()[0].tolist(), strict=True)
    write_table(out, [("item", TEXT), ("rank", WHOLE)], sorted(ranked, key=lambda pair: pair[1]))
    proof = "proven optimal" if orders.optimal[0] else f"no ranking exceeds {orders.bound[0]:.4f}"
    summary = f"voters: {len(ranks)}, items: {len(names)}, mean tau_x: {orders.objective[0]:.4f}"
    click.echo(f"Merged the rankings ({summary}, {proof})", err=not out)

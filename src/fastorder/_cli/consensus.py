"""`fastorder consensus`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from .._solver import consensus
from .._solver.votes import UNRANKED
from ..datasets._columns import Labels
from ..datasets._formats import read_table
from ..datasets._text import blame, read_text
from ._options import (
    FILE,
    columns_option,
    drop_option,
    encoding_option,
    force_option,
    parse_labels,
    refuse_options,
    table_option,
    ties_option,
)
from ._preflib import is_preflib, read_preflib
from ._tables import TEXT, WHOLE, check_table, write_table
from ._vote_lists import read_lists
from ._vote_ranks import read_item_rows, read_voter_rows
from ._votes import Votes


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--labels",
    metavar="COUNT|NAMES",
    callback=lambda context, option, text: parse_labels(text),
    help="The columns of the votes: 6 (the first six), -6 (the last six), or names separated by "
    "commas.  [default: all]",
)
@drop_option
@click.option("--weights", metavar="COLUMN", help="The column that says how much each row counts.")
@click.option(
    "--items",
    metavar="COLUMN",
    help="The table has a row for each item, named in this column, and a column for each voter.",
)
@click.option("--lists", is_flag=True, help="Each row names items, best first.")
@click.option("--higher-is-better", is_flag=True, help="The cells are scores, not ranks.")
@click.option(
    "--unranked",
    type=click.Choice(UNRANKED),
    help="What a gap says of its item: nothing, or that it is behind all ranked items. Needed if "
    "there are gaps.  [default with --lists: last]",
)
@ties_option
@encoding_option
@columns_option
@click.option("--time-limit", default=30.0, show_default=True, help="Seconds for the search.")
@table_option
@force_option
def command(
    file: Path,
    unranked: str | None,
    ties: bool,
    encoding: str | None,
    time_limit: float,
    out: Path | None,
    force: bool,
    **layout: Any,
) -> None:
    """Merge rankings into the one that agrees best with them.

    FILE has a row for each voter and a column for each item. A cell holds the item's rank: smaller
    is better, and equal ranks are tied. Or FILE is one of PrefLib's: .soc, .soi, .toc or .toi. The
    result lists the items, best first.
    """
    check_table(out, force, file)
    if is_preflib(file):
        refuse_options("is for tables, not for PrefLib's files", *layout)
        text = read_text(file, encoding)
        with blame(file):
            votes = read_preflib(text)
        assert votes.weights is not None
        n_voters = int(votes.weights.sum())
    else:
        votes = _read_table(file, encoding, **layout)
        n_voters = len(votes.ranks)
    if layout["lists"] and unranked is None:
        unranked = "last"
    orders = consensus(votes, votes.weights, ties=ties, unranked=unranked, time_limit=time_limit)

    ranked = zip(votes.columns, orders.to_ranks()[0].tolist(), strict=True)
    write_table(out, [("item", TEXT), ("rank", WHOLE)], sorted(ranked, key=lambda pair: pair[1]))
    proof = "proven optimal" if orders.optimal[0] else f"no ranking exceeds {orders.bound[0]:.4f}"
    summary = f"voters: {n_voters}, items: {orders.n_labels}, mean tau_x: {orders.objective[0]:.4f}"
    click.echo(f"Merged the rankings ({summary}, {proof})", err=not out)


def _read_table(
    file: Path,
    encoding: str | None,
    *,
    columns: list[str] | None,
    labels: Labels,
    drop: list[str],
    weights: str | None,
    items: str | None,
    lists: bool,
    higher_is_better: bool,
) -> Votes:
    if items is not None:
        reason = "needs a row for each voter, so it cannot go with --items"
        refuse_options(reason, "weights", "lists")
    if lists:
        refuse_options("is for numbers, so it cannot go with --lists", "higher_is_better")
    with blame(file):
        table = read_table(file, encoding, columns, of_labels=not lists, is_ragged=lists)
        table = table.labels or table
        table.remove_rows(table.blank_rows)
        table.require_rows()
        if lists:
            votes = read_lists(table, labels, drop, weights)
        elif items is None:
            votes = read_voter_rows(table, labels, drop, weights, higher_is_better)
        else:
            votes = read_item_rows(table, labels, drop, items, higher_is_better)
    for message in table.warnings:
        warnings.warn(f"{file}: {message}", stacklevel=1)
    return replace(votes, ranks=-votes.ranks) if higher_is_better else votes

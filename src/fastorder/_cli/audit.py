"""`fastorder audit`."""

import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np

from .._estimators import audit
from .._estimators.inputs import check_labels, imply_ancestors
from .._hierarchy import Hierarchy
from ..datasets._columns import find_xml
from ..datasets._request import Request
from ..datasets._text import check_limit
from ._learner_options import (
    empty_option,
    hierarchy_option,
    learner_options,
    noise_option,
    take_learner,
)
from ._options import FILE, data_options, force_option, table_option
from ._tables import REAL, TEXT, WHOLE, check_table, write_table
from ._training import name_tables, read_training

_OUR_COLUMNS = ("row", "label", "given", "chance")


@click.command()
@click.argument("data", type=FILE)
@data_options
@click.option(
    "--id", "identifier", metavar="COLUMN", help="Copy this column to the output. It is no feature."
)
@learner_options("joint-forest; auto with --text")
@noise_option
@empty_option
@hierarchy_option
@click.option(
    "--above",
    metavar="CHANCE",
    type=click.FloatRange(0, 1, max_open=True),
    help="List the cells whose chance exceeds this.  [default: 0.5, or 0 with --top]",
)
@click.option("--top", metavar="N", type=click.IntRange(1), help="List at most N cells.")
@table_option
@force_option
def command(
    data: Path,
    noise: Any,
    allow_empty: bool,
    hierarchy: Path | None,
    above: float | None,
    top: int | None,
    out: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """List the labels that are probably wrong, worst first.

    Each line gives the row (counted from 1), the label, its value in the file, and the chance that
    this value is wrong, according to models that have not seen the row. Without --noise, it allows
    for any kind of mistake.
    """
    xml = options["xml"] or find_xml(data)
    check_table(out, force, data, options["label_file"], xml, hierarchy)
    learner = take_learner(options)
    request = Request(**options, sparse_labels=True)
    dataset, parents = read_training(data, request, learner.get("estimator"), hierarchy)
    check_limit("cells", dataset.Y.shape[0] * dataset.Y.shape[1], " to audit; take fewer rows")
    chances = audit(
        *name_tables(dataset, request),
        noise=noise,
        groups=dataset.groups,
        allow_empty=allow_empty,
        hierarchy=parents,
        **learner,
    )

    above = (0 if top else 0.5) if above is None else above
    rows, labels = np.nonzero(chances > above)
    worst = np.argsort(-chances[rows, labels], kind="stable")[:top]
    rows, labels = rows[worst], labels[worst]
    if not len(worst):
        message = f"no label is wrong with a chance above {above:g}; --top N lists the likeliest"
        warnings.warn(message, stacklevel=1)
    labelled = dataset.Y
    if parents is not None:
        edges = Hierarchy.read(parents, len(dataset.label_names), dataset.label_names)
        labelled = imply_ancestors(check_labels(labelled, unknown=True), edges)
    columns = [
        ("row", WHOLE, (rows + 1).tolist()),
        ("label", TEXT, [dataset.label_names[label] for label in labels]),
        ("given", WHOLE, labelled[rows, labels].astype(int).tolist() if len(rows) else []),
        ("chance", REAL, [float(f"{chance:.6g}") for chance in chances[rows, labels]]),
    ]
    if dataset.identifiers is not None:
        name = str(request.identifier)
        if name in _OUR_COLUMNS:
            name += " (copied)"
        cells = dataset.identifiers.to_pylist()
        columns.insert(1, (name, dataset.identifiers.type, [cells[row] for row in rows]))
    header = [(name, kind) for name, kind, _ in columns]
    write_table(out, header, zip(*(cells for *_, cells in columns), strict=True))

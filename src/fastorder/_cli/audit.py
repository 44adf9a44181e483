"""`fastorder audit`."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np

from .._estimators import audit
from ..datasets import load
from ..datasets._columns import find_xml
from ..datasets._text import check_limit, hold_pipe
from ._file_models import name_tables
from ._learner_options import learner_options, noise_option, take_learner
from ._options import FILE, data_options, force_option, table_option
from ._score_columns import show_pairing
from ._tables import REAL, TEXT, WHOLE, check_table, read_identifiers, write_table

_OWN_COLUMNS = ("row", "label", "given", "chance")


def _find_identifiers(name: str, data: Path, label_file: Path | None) -> tuple[Any, list[Any]]:
    try:
        return read_identifiers(data, name)
    except ValueError:
        if label_file:
            with suppress(ValueError):
                return read_identifiers(label_file, name)
        raise


@click.command()
@click.argument("data", type=FILE)
@data_options
@click.option(
    "--id", "identifier", metavar="COLUMN", help="Copy this column to the output. It is no feature."
)
@learner_options("joint-forest")
@noise_option("auto")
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
    identifier: str | None,
    noise: Any,
    above: float | None,
    top: int | None,
    out: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """List the labels that are probably wrong, worst first.

    Each line gives the row (counted from 1), the label, its value in the file, and the chance that
    this value is wrong, according to models that have not seen the row.
    """
    check_table(out, force, data, options["label_file"], options["xml"] or find_xml(data))
    learner, named = take_learner(options), [] if identifier is None else [identifier]
    options["drop"] += named
    with hold_pipe(data), hold_pipe(options["label_file"] or data):
        identifiers = [_find_identifiers(name, data, options["label_file"]) for name in named]
        dataset = load(data, **options, sparse_labels=True)
    if learner.get("estimator") == "precomputed":
        show_pairing(dataset)
    check_limit("cells", dataset.Y.shape[0] * dataset.Y.shape[1], " to audit; take fewer rows")
    chances = audit(*name_tables(dataset), noise=noise, **learner)

    above = (0 if top else 0.5) if above is None else above
    rows, labels = np.nonzero(chances > above)
    worst = np.argsort(-chances[rows, labels], kind="stable")[:top]
    rows, labels = rows[worst], labels[worst]
    if not len(worst):
        message = f"no label is wrong with a chance above {above:g}; --top N lists the likeliest"
        warnings.warn(message, stacklevel=1)
    copied = f"{identifier} (copied)" if identifier in _OWN_COLUMNS else identifier
    columns = [
        ("row", WHOLE, (rows + 1).tolist()),
        *((copied, kind, [cells[row] for row in rows]) for kind, cells in identifiers),
        ("label", TEXT, [dataset.label_names[label] for label in labels]),
        ("given", WHOLE, dataset.Y[rows, labels].astype(int).tolist() if len(rows) else []),
        ("chance", REAL, [float(f"{chance:.6g}") for chance in chances[rows, labels]]),
    ]
    header = [(str(name), kind) for name, kind, _ in columns]
    write_table(out, header, zip(*(cells for *_, cells in columns), strict=True))

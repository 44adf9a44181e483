"""`fastorder predict`."""

import sys
from itertools import chain
from pathlib import Path

import click

from .._estimator import load
from .._utils.files import atomic_write, write_csv
from ._file_models import predict_file
from ._options import FILE, check_output, force_option, jobs_option


@click.command()
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option("--abstain", is_flag=True, help="Write -1 for a label that is left undecided.")
@click.option("--out", "-o", type=FILE, help="Write the CSV to this file instead.")
@jobs_option
@force_option
def command(
    model: Path, data: Path, abstain: bool, out: Path | None, n_jobs: int, force: bool
) -> None:
    """Print the labels of each row of a data file, as CSV.

    Columns are matched with the model's features by name. Other columns are ignored.
    """
    if out:
        check_output(out, force, model, data)
    classifier = load(model).set_params(n_jobs=n_jobs, verbose=sys.stderr.isatty())
    names, Y = predict_file(classifier, data, abstain)
    with atomic_write(out, "w") if out else click.open_file("-", "w", encoding="utf-8") as stream:
        write_csv(stream, chain([names], (row.tolist() for row in Y)))
        stream.flush()

"""`fastorder fit`."""

import sys
from pathlib import Path

import click

from .._decisions import RULES
from .._estimator import OrderClassifier
from .._learners import LEARNERS
from .._variants import VARIANTS
from ..datasets import load
from ..datasets._arff import find_xml
from ..datasets._load import Labels
from ..datasets._words import list_names
from ._file_models import fit_dataset
from ._options import FILE, check_output, force_option, jobs_option, labels_option


@click.command()
@click.argument("data", type=FILE)
@click.option("--out", "-o", metavar="MODEL", required=True, type=FILE, help="The file to write.")
@labels_option
@click.option("--learner", type=click.Choice(list(LEARNERS)), default="forest", show_default=True)
@click.option(
    "--trees",
    type=click.IntRange(1, 100_000),
    help="Trees in each forest, or rounds of LightGBM.  [default: 100]",
)
@click.option(
    "--variant",
    type=click.Choice(list(VARIANTS), case_sensitive=False),
    metavar="NAME",
    default="PR-H",
    show_default=True,
    help=f"One of {', '.join(VARIANTS)}.",
)
@click.option(
    "--rule",
    type=click.Choice(RULES),
    default="consistent",
    show_default=True,
    help="How an order becomes labels.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True, help="Of the models."
)
@jobs_option
@force_option
def command(
    data: Path,
    out: Path,
    labels: Labels,
    learner: str,
    trees: int | None,
    variant: str,
    rule: str,
    seed: int,
    n_jobs: int,
    force: bool,
) -> None:
    """Fit a model on a data file, and save it for `fastorder predict`."""
    check_output(out, force, data, find_xml(data) or data)
    model = OrderClassifier(
        learner,
        estimator_params={"n_estimators": trees} if trees else None,
        **vars(VARIANTS[variant]),
        rule=rule,
        random_state=seed,
        n_jobs=n_jobs,
        verbose=sys.stderr.isatty(),
    )
    dataset = load(data, labels)
    fit_dataset(model, dataset).save(out)
    (n_rows, n_features), n_labels = dataset.X.shape, len(dataset.label_names)
    click.echo(f"Wrote {out} (rows: {n_rows}, features: {n_features}, labels: {n_labels})")
    if dataset.categories:
        click.echo(f"Nominal features: {list_names(list(dataset.categories))}")

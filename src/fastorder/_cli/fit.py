"""`fastorder fit`."""

import sys
from pathlib import Path
from typing import Any

import click

from .._decisions import RULES
from .._estimators import OrderClassifier
from .._learners import LEARNERS
from .._utils.names import list_names
from .._variants import VARIANTS, check_pair_limit
from ..datasets import load
from ..datasets._columns import find_xml
from ..datasets._load import Labels
from ._file_models import fit_dataset
from ._options import (
    FILE,
    check_output,
    force_option,
    jobs_option,
    labels_option,
    params_option,
    reading_options,
    time_limit_option,
)


def _parse_noise(context: click.Context, option: click.Parameter, text: Any) -> Any:
    if text is None or text.lower() == "auto":
        return text and "auto"
    return click.FloatRange(0, 0.5, max_open=True).convert(text, option, context)


@click.command()
@click.argument("data", type=FILE)
@click.option("--out", "-o", metavar="MODEL", required=True, type=FILE, help="The file to write.")
@labels_option
@reading_options
@click.option("--learner", type=click.Choice(list(LEARNERS)), default="forest", show_default=True)
@click.option(
    "--trees",
    type=click.IntRange(1, 100_000),
    help="Trees in each forest, or rounds of LightGBM.  [default: 100]",
)
@params_option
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
    help="How an order becomes labels; f1 takes those of the highest expected F1 instead.",
)
@click.option(
    "--noise",
    metavar="RATE|auto",
    callback=_parse_noise,
    help="Correct for training labels that were flipped at this rate; auto estimates it.",
)
@time_limit_option
@click.option("--total-time-limit", type=float, help="Seconds for a whole prediction.")
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True, help="Of the models."
)
@jobs_option
@force_option
def command(
    data: Path,
    out: Path,
    labels: Labels,
    drop: list[str],
    tag_separator: str | None,
    xml: Path | None,
    learner: str,
    trees: int | None,
    params: dict[str, Any],
    variant: str,
    seed: int,
    force: bool,
    **settings: Any,
) -> None:
    """Fit a model on a data file, and save it for `fastorder predict`."""
    check_output(out, force, data, xml or find_xml(data) or data)
    if trees and params.setdefault("n_estimators", trees) != trees:
        raise ValueError("--trees and --param n_estimators disagree; give one of them")
    model = OrderClassifier(
        learner,
        estimator_params=params or None,
        **vars(VARIANTS[variant]),
        **settings,
        random_state=seed,
        verbose=sys.stderr.isatty(),
    )
    dataset = load(
        data, labels, drop=drop, tag_separator=tag_separator, xml=xml, sparse_labels=True
    )
    (n_rows, n_features), n_labels = dataset.X.shape, len(dataset.label_names)
    if learner != "joint-forest":
        check_pair_limit(n_labels, "--learner joint-forest takes more")
    fit_dataset(model, dataset, labels, tag_separator).save(out)
    click.echo(f"Wrote {out} (rows: {n_rows}, features: {n_features}, labels: {n_labels})")
    if dataset.categories:
        click.echo(f"Nominal features: {list_names(list(dataset.categories))}")
    if model.noise == "auto":
        click.echo(f"Estimated noise: {model.noise_:.3f}")

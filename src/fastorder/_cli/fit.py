"""`fastorder fit`."""

from pathlib import Path
from typing import Any

import click

from .._decisions import RULES
from .._estimators import OrderClassifier, OrderRanker
from .._utils.names import list_names
from .._variants import VARIANTS
from ..datasets._columns import find_xml
from ..datasets._request import Request
from ._file_models import fit_dataset
from ._learner_options import (
    describe_noise,
    is_estimated,
    learner_options,
    noise_option,
    per_option,
    take_learner,
)
from ._options import (
    FILE,
    check_output,
    data_options,
    force_option,
    ranks_option,
    refuse_options,
    ties_option,
    time_limit_option,
    unranked_option,
)
from ._score_columns import show_pairing


@click.command()
@click.argument("data", type=FILE)
@click.option("--out", "-o", metavar="MODEL", required=True, type=FILE, help="The file to write.")
@data_options
@learner_options("forest, or joint-forest with --ranks")
@per_option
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
    help="How an order becomes labels. f1 takes those of the highest expected F1 instead, and "
    "macro-f1 gives each label its own threshold.",
)
@noise_option(None)
@ranks_option
@unranked_option
@ties_option
@time_limit_option
@click.option("--total-time-limit", type=float, help="Seconds for a whole prediction.")
@force_option
def command(data: Path, out: Path, variant: str, ties: bool, force: bool, **options: Any) -> None:
    """Fit a model on a data file, and save it."""
    check_output(out, force, data, options["label_file"], options["xml"] or find_xml(data))
    shared = take_learner(options)
    shared |= {name: options.pop(name) for name in ("time_limit", "total_time_limit")}
    for_labels = {name: options.pop(name) for name in ("per", "rule", "noise")}
    model: OrderClassifier | OrderRanker
    if options["ranks"]:
        refuse_options("is for labels, not for --ranks", *for_labels, "variant", "tag_separator")
        model = OrderRanker(**shared, ties=ties)
    else:
        refuse_options("needs --ranks", "ties", "unranked")
        model = OrderClassifier(**shared, **for_labels, **vars(VARIANTS[variant]))
    dataset = (request := Request(**options, sparse_labels=True)).read(data)
    if model.estimator == "precomputed" and not request.ranks:
        show_pairing(dataset)
    (n_rows, n_features), n_labels = dataset.X.shape, len(dataset.label_names)
    fit_dataset(model, dataset, request).save(out)
    click.echo(f"Wrote {out} (rows: {n_rows}, features: {n_features}, labels: {n_labels})")
    if dataset.categories:
        click.echo(f"Nominal features: {list_names(list(dataset.categories))}")
    if isinstance(model, OrderClassifier) and is_estimated(model.noise):
        click.echo(f"Estimated noise: {describe_noise(model.noise_, '.3f')}")

"""`fastorder fit`."""

from pathlib import Path
from typing import Any

import click

from .._decisions import RULES
from .._estimators import OrderClassifier, OrderRanker
from .._utils.names import list_names
from .._variants import ALL_VARIANTS
from ..datasets._columns import find_xml
from ..datasets._request import Request
from ._learner_options import (
    describe_noise,
    empty_option,
    hierarchy_option,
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
from ._training import name_tables, read_training, remember_file

_FOR_LABELS = ("per", "rule", "calibrate", "noise", "allow_empty")


@click.command()
@click.argument("data", type=FILE)
@click.option("--out", "-o", metavar="MODEL", required=True, type=FILE, help="The file to write.")
@data_options
@learner_options("forest; auto with --text; joint-forest with --ranks")
@per_option
@click.option(
    "--variant",
    type=click.Choice(list(ALL_VARIANTS), case_sensitive=False),
    metavar="NAME",
    default="PR-H",
    show_default=True,
    help=f"One of {', '.join(ALL_VARIANTS)}.",
)
@click.option(
    "--rule",
    type=click.Choice(RULES),
    help="How an order becomes labels. f1 takes those of the highest expected F1 instead, and "
    "macro-f1 gives each label its own threshold.  [default: consistent; f1 with --text]",
)
@click.option(
    "--calibrate/--no-calibrate",
    default=None,
    help="Fit the probabilities to the labels of held-out rows.  [default: where it is needed]",
)
@noise_option
@empty_option
@hierarchy_option
@ranks_option
@unranked_option
@ties_option
@time_limit_option
@click.option("--total-time-limit", type=float, help="Seconds for a whole prediction.")
@force_option
def command(data: Path, out: Path, variant: str, ties: bool, force: bool, **options: Any) -> None:
    """Fit a model on a data file, and save it."""
    xml = options["xml"] or find_xml(data)
    hierarchy = options.pop("hierarchy")
    check_output(out, force, data, options["label_file"], xml, hierarchy)
    shared = take_learner(options)
    shared |= {name: options.pop(name) for name in ("time_limit", "total_time_limit")}
    for_labels = {name: options.pop(name) for name in _FOR_LABELS}
    model: OrderClassifier | OrderRanker
    if options["ranks"]:
        others = "hierarchy", "variant", "tag_separator", "text", "groups"
        refuse_options("is for labels, not for --ranks", *_FOR_LABELS, *others)
        model = OrderRanker(**shared, ties=ties)
    else:
        refuse_options("needs --ranks", "ties", "unranked")
        if for_labels["rule"] is None:
            for_labels["rule"] = "consistent" if options["text"] is None else "f1"
        if for_labels["calibrate"] is None:
            for_labels["calibrate"] = "auto"
        model = OrderClassifier(**shared, **for_labels, **vars(ALL_VARIANTS[variant]))

    request = Request(**options, sparse_labels=True)
    dataset, parents = read_training(data, request, model.estimator, hierarchy)
    if parents is not None:
        model.set_params(hierarchy=parents)
    grouping = {} if dataset.groups is None else {"groups": dataset.groups}
    model.fit(*name_tables(dataset, request), **grouping)
    remember_file(model, dataset, request)
    model.save(out)

    n_rows, n_features = dataset.X.shape
    sizes = f"rows: {n_rows}, features: {n_features}, labels: {len(dataset.label_names)}"
    if model._fitted.vocabulary is not None:
        sizes += f", terms of the texts: {len(model._fitted.vocabulary.terms)}"
    click.echo(f"Wrote {out} ({sizes})")
    if dataset.categories:
        click.echo(f"Nominal features: {list_names(list(dataset.categories))}")
    if isinstance(model, OrderClassifier) and is_estimated(model.noise):
        click.echo(f"Estimated noise: {describe_noise(model.noise_, '.3f')}")

"""Saying how the columns of another model's scores go with the labels."""

import click

from .._estimators.inputs import check_labels
from .._learners.scores.pairing import pair_scores
from .._utils.names import quote
from ..datasets import Dataset

_SHOWN = 3


def show_pairing(data: Dataset) -> None:
    """For `--learner precomputed`, print the pairing that the fit will find."""
    if data.categories:
        name = quote(next(iter(data.categories)))
        raise ValueError(f"column {name} holds text, not scores; drop it (--drop)")
    features, labels = data.feature_names, data.label_names
    columns = pair_scores(data.X, check_labels(data.Y, unknown=True), features, labels)
    pairs = zip(columns[:_SHOWN], labels, strict=False)
    shown = ", ".join(f"{quote(features[column])} for {quote(label)}" for column, label in pairs)
    rest = " and so on" if len(labels) > _SHOWN else ""
    click.echo(f"Scores: {shown}{rest}", err=True)

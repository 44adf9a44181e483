"""Pairing the columns of another model's scores with the labels, for `--learner precomputed`."""

from dataclasses import replace

import click

from .._utils.names import quote
from ..datasets import Dataset
from ..datasets._words import Finder

_SHOWN = 3


def _match_names(features: list[str], labels: list[str]) -> list[int] | None:
    """The features that are the labels' names with one prefix and suffix, as p_red is for red."""
    find, first = Finder(features).find, labels[0].lower()
    for name in map(str.lower, features):
        for start in (start for start in range(len(name)) if name.startswith(first, start)):
            prefix, suffix, columns = name[:start], name[start + len(first) :], []
            for label in labels:
                if (column := find(prefix + label + suffix)) is None:
                    break
                columns.append(column)
            if len(set(columns)) == len(labels):
                return columns
    return None


def pair_scores(data: Dataset) -> Dataset:
    """The data with the scores in the order of the labels, and a line that says how they pair."""
    features, labels = data.feature_names, data.label_names
    if data.categories:
        name = quote(next(iter(data.categories)))
        raise ValueError(f"column {name} holds text, not scores; drop it (--drop)")
    if len(features) != len(labels):
        raise ValueError(
            f"--learner precomputed needs one column of scores for each of the {len(labels)} "
            f"labels, but there are {len(features)} other columns; --drop leaves some out"
        )
    if columns := _match_names(features, labels):
        features = [features[column] for column in columns]
        data = replace(data, X=data.X[:, columns], feature_names=features)
    pairs = zip(features[:_SHOWN], labels, strict=False)
    shown = ", ".join(f"{quote(feature)} for {quote(label)}" for feature, label in pairs)
    rest = " and so on" * (len(labels) > _SHOWN)
    click.echo(f"Scores, by {'name' if columns else 'position'}: {shown}{rest}", err=True)
    return data

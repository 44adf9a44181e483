"""`fastorder info`."""

from pathlib import Path

import click
import numpy as np

from .._variants import count_pairs
from ..datasets import load
from ..datasets._load import Labels
from ..datasets._words import list_names
from ..metrics import cv_ir, mean_ir
from ._options import FILE, labels_option


@click.command()
@click.argument("data", type=FILE)
@labels_option
def command(data: Path, labels: Labels) -> None:
    """Describe a data file: its size, its labels and their imbalance."""
    dataset = load(data, labels)
    Y, names = dataset.Y, np.array(dataset.label_names, object)
    occurs = Y.any(axis=0)
    facts = {
        "rows": len(Y),
        "features": len(dataset.feature_names),
        "labels": len(names),
        "cardinality": f"{Y.sum() / len(Y):.3f}",
        "MeanIR": f"{mean_ir(Y[:, occurs]):.3f}" if occurs.any() else "undefined",
        "CVIR": f"{cv_ir(Y[:, occurs]):.3f}" if occurs.any() else "undefined",
        "pair models": count_pairs(len(names)),
        "label names": list_names(dataset.label_names),
    }
    if dataset.categories:
        facts["nominal"] = list_names(list(dataset.categories))
    if not occurs.all():
        facts["never present"] = f"{list_names(list(names[~occurs]))} (not in MeanIR and CVIR)"
    for name, value in facts.items():
        click.echo(f"{name:<14}{value}")

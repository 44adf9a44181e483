"""`fastorder info`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from .._estimators import load as load_model
from .._saving import is_saved_model
from .._utils.names import list_names
from .._variants import Variant, count_pairs
from ..datasets import Dataset, load
from ..metrics import cv_ir, mean_ir
from ._file_models import get_categories
from ._options import FILE, labels_option, reading_options
from ._streams import print_facts


def _describe_data(data: Dataset) -> dict[str, object]:
    Y, names = data.Y, np.array(data.label_names, object)
    occurs = Y.sum(axis=0) > 0
    present = Y[:, np.flatnonzero(occurs)]
    facts = {
        "rows": Y.shape[0],
        "features": len(data.feature_names),
        "labels": len(names),
        "cardinality": f"{Y.nnz / Y.shape[0]:.3f}",
        "MeanIR": f"{mean_ir(present):.3f}" if occurs.any() else "undefined",
        "CVIR": f"{cv_ir(present):.3f}" if occurs.any() else "undefined",
        "pair models": count_pairs(len(names)),
        "label names": list_names(data.label_names),
    }
    if data.categories:
        facts["nominal"] = list_names(list(data.categories))
    if not occurs.all():
        facts["never present"] = f"{list_names(list(names[~occurs]))} (not in MeanIR and CVIR)"
    return facts


def _describe_model(path: Path) -> dict[str, object]:
    """What the model has: a setting that is None, or names that it lacks, get no line."""
    model = load_model(path)
    params = [f"{name}={value!r}" for name, value in (model.estimator_params or {}).items()]
    estimated = " (estimated)" if model.noise == "auto" else ""
    facts = {
        "learner": model.estimator,
        "parameters": ", ".join(params),
        "variant": Variant(model.order, model.target, model.height).name,
        "rule": model.rule,
        "reward": None if model.reward is None else "given",
        "noise": None if model.noise_ is None else f"{model.noise_:.3g}{estimated}",
        "seed": model.random_state,
        "time limit": model.time_limit and f"{model.time_limit:g} s a row",
        "total time": model.total_time_limit and f"{model.total_time_limit:g} s",
        "features": model.n_features_in_,
        "labels": len(model.classes_),
        "feature names": list_names(getattr(model, "feature_names_in_", [])),
        "label names": list_names(getattr(model, "label_names_in_", [])),
        "nominal": list_names(list(get_categories(model))),
        "bytes": f"{path.stat().st_size:,}",
    }
    return {name: value for name, value in facts.items() if value not in (None, "")}


@click.command()
@click.argument("data", metavar="FILE", type=FILE)
@labels_option
@reading_options
def command(data: Path, **reading: Any) -> None:
    """Describe a data file (its size, its labels and their imbalance) or a saved model."""
    if not is_saved_model(data):
        print_facts(_describe_data(load(data, **reading, sparse_labels=True)))
    elif any(value not in (None, []) for value in reading.values()):
        raise ValueError(f"{data} is a saved model, and the options are for data files")
    else:
        print_facts(_describe_model(data))

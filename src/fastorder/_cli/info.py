"""`fastorder info`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from .._estimators import OrderRanker, load
from .._saving import is_saved_model
from .._utils.names import list_names
from .._variants import Variant, count_pairs
from ..datasets import Dataset
from ..datasets._request import Request
from ..metrics import cv_ir, mean_ir
from ._file_models import get_categories
from ._learner_options import describe_noise, is_estimated
from ._options import FILE, data_options, ranks_option, refuse_options
from ._streams import print_facts


def _describe_labels(data: Dataset) -> dict[str, object]:
    Y, names = data.Y, np.array(data.label_names, object)
    ones = np.bincount(Y.indices[Y.data == 1], minlength=len(names))
    unknown = np.bincount(Y.indices, minlength=len(names)) - ones
    occurs, shares = ones > 0, ones / np.maximum(Y.shape[0] - unknown, 1)
    present = Y[:, np.flatnonzero(occurs)]
    facts = {
        "cardinality": f"{shares.sum():.3f}",
        "MeanIR": f"{mean_ir(present):.3f}" if occurs.any() else "undefined",
        "CVIR": f"{cv_ir(present):.3f}" if occurs.any() else "undefined",
        "pair models": count_pairs(len(names)),
        "label names": list_names(data.label_names),
    }
    if unknown.any():
        facts["unknown cells"] = f"{unknown.sum()} ({unknown.mean() / Y.shape[0]:.1%})"
    facts["nominal"] = list_names(list(data.categories))
    if not occurs.all():
        facts["never present"] = f"{list_names(list(names[~occurs]))} (not in MeanIR and CVIR)"
    return facts


def _describe_ranks(data: Dataset) -> dict[str, object]:
    rising, n_unranked = np.sort(data.Y, axis=1), np.isnan(data.Y).sum()
    n_tied = (rising[:, 1:] == rising[:, :-1]).any(axis=1).sum()
    return {
        "rows with ties": f"{n_tied} ({n_tied / len(rising):.1%})",
        "unranked cells": f"{n_unranked} ({n_unranked / rising.size:.1%})",
        "label names": list_names(data.label_names),
        "nominal": list_names(list(data.categories)),
    }


def _describe_data(request: Request, path: Path) -> dict[str, object]:
    data = request.read(path)
    return {
        "rows": data.X.shape[0],
        "features": len(data.feature_names),
        "labels": len(data.label_names),
        "empty texts": None if data.texts is None else data.texts.count(""),
        "groups": None if data.groups is None else len(set(data.groups)),
        **(_describe_ranks if request.ranks else _describe_labels)(data),
    }


def _describe_task(model: Any) -> dict[str, object]:
    if isinstance(model, OrderRanker):
        return {
            "predicts": f"ranks, {'with' if model.ties else 'without'} ties",
            "unranked": getattr(model, "metadata_", {}).get("unranked"),
        }
    estimated = " (estimated)" if is_estimated(model.noise) else ""
    vocabulary, hierarchy = model._fitted.vocabulary, model._fitted.hierarchy
    text = None
    if vocabulary is not None:
        text = f"{vocabulary.column or 'unnamed'} ({len(vocabulary.terms):,} terms)"
    return {
        "text": text,
        "hierarchy": None if hierarchy is None else f"{len(hierarchy.edges):,} edges",
        "models": "per label" if model.per == "label" else None,
        "variant": Variant(model.order, model.target, model.height).name,
        "rule": model.rule,
        "reward": None if model.reward is None else "given",
        "noise": None if model.noise is None else describe_noise(model.noise_, ".3g") + estimated,
    }


def _describe_model(path: Path) -> dict[str, object]:
    model = load(path)
    params = [f"{name}={value!r}" for name, value in (model.estimator_params or {}).items()]
    return {
        "learner": model.estimator,
        "parameters": ", ".join(params),
        **_describe_task(model),
        "seed": model.random_state,
        "time limit": model.time_limit and f"{model.time_limit:g} s a row",
        "total time": model.total_time_limit and f"{model.total_time_limit:g} s",
        "features": getattr(model, "n_features_in_", None),
        "labels": model._fitted.n_labels,
        "feature names": list_names(getattr(model, "feature_names_in_", [])),
        "label names": list_names(getattr(model, "label_names_in_", [])),
        "nominal": list_names(list(get_categories(getattr(model, "metadata_", {})))),
        "bytes": f"{path.stat().st_size:,}",
    }


@click.command()
@click.argument("data", metavar="FILE", type=FILE)
@data_options
@ranks_option
def command(data: Path, **reading: Any) -> None:
    """Describe a data file or a saved model."""
    if not is_saved_model(data):
        facts = _describe_data(Request(**reading, sparse_labels=True), data)
    else:
        refuse_options(f"is for data files, but {data} is a saved model", *reading)
        facts = _describe_model(data)
    print_facts({name: value for name, value in facts.items() if value not in (None, "")})

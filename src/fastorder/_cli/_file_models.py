"""Models that are fitted on a data file, and that predict other files by their column names.

`metadata_["categories"]` holds `Dataset.categories`. Saved models keep it, so its form is fixed.
"""

from copy import copy
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._estimator import OrderClassifier
from ..datasets import Dataset, load_features
from ..datasets._table import number_names


def fit_dataset(model: OrderClassifier, data: Dataset) -> OrderClassifier:
    model.fit(data.X, data.Y)
    model.feature_names_in_ = np.array(data.feature_names, object)
    model.label_names_in_ = np.array(data.label_names, object)
    model.metadata_ = {"categories": data.categories}
    return model


def _get_categories(model: OrderClassifier) -> dict[str, list[str]]:
    categories = getattr(model, "metadata_", {}).get("categories", {})
    if not isinstance(categories, dict) or not all(
        isinstance(words, list) and all(isinstance(word, str) for word in words)
        for words in categories.values()
    ):
        raise ValueError('the model\'s metadata_["categories"] must map names to lists of strings')
    return categories


def predict_file(
    model: OrderClassifier, path: Path, abstain: bool
) -> tuple[list[str], NDArray[np.int64]]:
    """The names of the labels, and the prediction for each row."""
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            "the model has no feature names to match the columns with: fit it with `fastorder "
            "fit` or on a DataFrame, or set its feature_names_in_ before saving it"
        )
    X = load_features(path, list(model.feature_names_in_), _get_categories(model))
    # The names have been matched, and scikit-learn would warn that a plain array has none.
    model = copy(model)
    del model.feature_names_in_
    Y = model.predict_partial(X) if abstain else model.predict(X)
    return list(getattr(model, "label_names_in_", number_names("y", range(Y.shape[1])))), Y

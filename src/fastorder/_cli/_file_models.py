"""Models that are fitted on a data file, and that predict other files by their column names.

`metadata_["categories"]` holds `Dataset.categories`, and `metadata_["tags"]` the column and the
separator of the tags, if the labels came from one. `metadata_["unranked"]` is "last" if an empty
rank means that. Saved models keep all three, so their form is fixed.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._estimators import OrderClassifier, OrderRanker, load
from .._utils.names import number_names
from .._utils.tables import NamedTable
from .._utils.threads import cut
from .._variants import count_rows_that_fit
from ..datasets import Dataset
from ..datasets._request import Request

FOR_LABELS = "is for a model of labels, but this one predicts ranks"

Model = OrderClassifier | OrderRanker


def name_tables(data: Dataset) -> tuple[NamedTable, NamedTable]:
    """X and Y, for a fit."""
    return NamedTable(data.X, data.feature_names), NamedTable(data.Y, data.label_names)


def fit_dataset(model: Model, data: Dataset, request: Request) -> Model:
    X, Y = name_tables(data)
    model.fit(X, data.Y if request.ranks else Y)
    model.label_names_in_ = np.array(data.label_names, object)
    model.metadata_ = {"categories": data.categories}
    if isinstance(request.labels, str) and not request.ranks:
        model.metadata_["tags"] = {"column": request.labels, "separator": request.tag_separator}
    if request.unranked == "last":
        model.metadata_["unranked"] = "last"
    return model


def count_labels(model: Model) -> int:
    return model.n_outputs_ if isinstance(model, OrderRanker) else len(model.classes_)


def get_categories(model: Model) -> dict[str, list[str]]:
    categories = getattr(model, "metadata_", {}).get("categories", {})
    if not isinstance(categories, dict) or not all(
        isinstance(words, list) and all(isinstance(word, str) for word in words)
        for words in categories.values()
    ):
        raise ValueError('the model\'s metadata_["categories"] must map names to lists of strings')
    return categories


class FileModel:
    """A saved model, and what it knows of the columns of its training file."""

    def __init__(self, path: Path, n_jobs: int) -> None:
        model = self._model = load(path).set_params(n_jobs=n_jobs, verbose=sys.stderr.isatty())
        if not hasattr(model, "feature_names_in_"):
            raise ValueError(
                "the model has no feature names to match the columns with: fit it with `fastorder "
                "fit` or on a DataFrame, or set its feature_names_in_ before saving it"
            )
        # The readers match the names, and scikit-learn would warn that a plain array has none.
        self.feature_names = list(model.feature_names_in_)
        del model.feature_names_in_
        self.categories = get_categories(model)
        self.is_ranker = isinstance(model, OrderRanker)
        self.unranked = getattr(model, "metadata_", {}).get("unranked", "unknown")
        self.has_label_names = hasattr(model, "label_names_in_")
        numbered = number_names("y", count_labels(model))
        self.label_names = list(getattr(model, "label_names_in_", numbered))
        self.tag_column: str | None = None
        self.tag_separator: str | None = None
        match getattr(model, "metadata_", {}):
            case {"tags": {"column": str(column), "separator": str() | None as separator}}:
                self.tag_column, self.tag_separator = column, separator

    def as_dataset(self) -> Dataset:
        """The training data without its rows, for `load(like=)`."""
        X, Y = (np.empty((0, len(names))) for names in (self.feature_names, self.label_names))
        return Dataset(X, Y, self.feature_names, self.label_names, self.categories)

    def predict(
        self, X: Any, abstain: bool, cost: float | None, recall: float | None
    ) -> Iterator[sparse.csr_array]:
        """The labels, with -1 for an abstention, or else the ranks, in blocks of rows."""
        if self.is_ranker:
            return iter([sparse.csr_array(self._model.predict(X))])
        if abstain:
            return self._in_blocks(self._model.predict_partial, X, cost=cost, recall=recall)
        if self._model.rule == "paper":
            return self._in_blocks(self._model.predict, X)
        return iter([self._model.predict(X, sparse_output=True)])

    def predict_marginals(self, X: Any) -> Iterator[sparse.csr_array]:
        return self._in_blocks(self._model.predict_marginals, X)

    def _in_blocks(self, method: Any, X: Any, **options: Any) -> Iterator[sparse.csr_array]:
        """For results that may fill every cell. Each block gets its share of the total time."""
        n, seconds = X.shape[0], self._model.total_time_limit
        for rows in cut(n, count_rows_that_fit(len(self.label_names))):
            self._model.total_time_limit = seconds and seconds * (rows.stop - rows.start) / n
            yield method(X[rows], sparse_output=True, **options)
        self._model.total_time_limit = seconds

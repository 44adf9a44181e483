"""Models that are fitted on a data file, and that predict other files by their column names.

`metadata_["categories"]` holds `Dataset.categories`, and `metadata_["tags"]` the column and the
separator of the tags, if the labels came from one. `metadata_["unranked"]` is "last" if an empty
rank means that, and `metadata_["columns"]` names the columns of a file without a header. Saved
models keep all these, so their form is fixed.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._estimators import OrderClassifier, OrderRanker, load
from .._texts import TextRows
from .._utils.names import number_names
from .._utils.threads import cut
from .._variants import count_rows_that_fit
from ..datasets import Dataset
from ..datasets._request import Request

FOR_LABELS = "is for a model of labels, but this one predicts ranks"

Model = OrderClassifier | OrderRanker


def remember_file(model: Model, data: Dataset, request: Request) -> None:
    """Give a fitted model what `FileModel` reads."""
    model.label_names_in_ = np.array(data.label_names, object)
    model.metadata_ = {"categories": data.categories}
    if isinstance(request.labels, str) and not request.ranks:
        model.metadata_["tags"] = {"column": request.labels, "separator": request.tag_separator}
    if request.unranked == "last":
        model.metadata_["unranked"] = "last"
    if request.columns is not None:
        model.metadata_["columns"] = request.columns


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
        self.hierarchy = model._fitted.hierarchy
        self._vocabulary = model._fitted.vocabulary
        if hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_"):
            raise ValueError(
                "the model has no feature names to match the columns with: fit it with `fastorder "
                "fit` or on a DataFrame, or set its feature_names_in_ before saving it"
            )
        # The readers match the names, and scikit-learn would warn that a plain array has none.
        self.feature_names = list(vars(model).pop("feature_names_in_", []))
        columns = getattr(model, "metadata_", {}).get("columns")
        self.columns: Any = columns if isinstance(columns, list) else None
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

    def find_text_column(self, given: str | None) -> str | None:
        """The column that --text names, or else that of the training file."""
        if self._vocabulary is None:
            if given is not None:
                raise ValueError("--text is for a model that was fitted on texts")
            return None
        if given is None and self._vocabulary.column is None:
            raise ValueError("the model was fitted on texts: name their column with --text")
        return self._vocabulary.column if given is None else given

    def hint_at_columns(self, error: ValueError) -> ValueError:
        """The error of reading a file by its header, if the training file had none."""
        names = ",".join(map(str, self.columns))
        return ValueError(f"{error}; the training file was read with --columns {names}")

    def get_rows(self, data: Dataset) -> Any:
        """X for the methods below."""
        return data.X if data.texts is None else TextRows(data.texts, data.X)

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

    def predict_marginals(self, X: Any, sparse_output: bool) -> Iterator[Any]:
        return self._in_blocks(self._model.predict_marginals, X, sparse_output)

    def _in_blocks(
        self, method: Any, X: Any, sparse_output: bool = True, **options: Any
    ) -> Iterator[Any]:
        """For results that may fill every cell. Each block gets its share of the total time."""
        n, seconds = X.shape[0], self._model.total_time_limit
        for rows in cut(n, count_rows_that_fit(len(self.label_names))):
            self._model.total_time_limit = seconds and seconds * (rows.stop - rows.start) / n
            yield method(X[rows], sparse_output=sparse_output, **options)
        self._model.total_time_limit = seconds

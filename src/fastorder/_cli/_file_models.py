"""Models that are fitted on a data file, and that predict other files by their column names.

`metadata_["categories"]` holds `Dataset.categories`, and `metadata_["tags"]` the column and the
separator of the tags, if the labels came from one. `metadata_["unranked"]` is "last" if an empty
rank means that, and `metadata_["columns"]` names the columns of a file without a header. Saved
models keep all these, so their form is fixed.
"""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from .._decisions import RULES, Decision, Fitted, Predictor, abstention, make_search, read_fitted
from .._features import read_new_features
from .._saving import Contents, load_model
from .._texts import TextRows
from .._utils.names import number_names
from .._utils.threads import cut
from .._variants import check_option, count_rows_that_fit
from ..datasets import Dataset

FOR_LABELS = "is for a model of labels, but this one predicts ranks"

_RANKS = Decision(lambda chunk: chunk.orders.to_ranks(), reads_order=True)


def get_categories(metadata: Mapping[str, object]) -> dict[str, list[str]]:
    categories = metadata.get("categories", {})
    if not isinstance(categories, dict) or not all(
        isinstance(words, list) and all(isinstance(word, str) for word in words)
        for words in categories.values()
    ):
        raise ValueError('the model\'s metadata_["categories"] must map names to lists of strings')
    return categories


def _build(contents: Contents) -> tuple[Contents, Fitted]:
    check_option("class", contents.name, ("OrderClassifier", "OrderRanker"))
    if contents.name == "OrderClassifier":
        check_option("rule", contents.params["rule"], RULES)
    return contents, read_fitted(contents)


class FileModel:
    """A saved model, and what it knows of the columns of its training file.

    It makes no estimator, since importing scikit-learn takes longer than most predictions.
    """

    def __init__(self, path: Path, n_jobs: int) -> None:
        contents, self._fitted = load_model(path, _build)
        self._params: dict[str, Any] = contents.params | {"n_jobs": n_jobs}
        self.hierarchy = self._fitted.hierarchy
        self._vocabulary = self._fitted.vocabulary
        self.is_ranker = contents.name == "OrderRanker"
        attributes = contents.attributes
        if "n_features_in_" in attributes and "feature_names_in_" not in attributes:
            raise ValueError(
                "the model has no feature names to match the columns with: fit it with `fastorder "
                "fit` or on a DataFrame, or set its feature_names_in_ before saving it"
            )
        self.feature_names = list(attributes.get("feature_names_in_", []))
        self.has_label_names = "label_names_in_" in attributes
        numbered = number_names("y", self._fitted.n_labels)
        self.label_names = list(attributes.get("label_names_in_", numbered))

        metadata = attributes.get("metadata_", {})
        self.categories = get_categories(metadata)
        self.unranked = metadata.get("unranked", "unknown")
        columns = metadata.get("columns")
        self.columns: Any = columns if isinstance(columns, list) else None
        self.tag_column: str | None = None
        self.tag_separator: str | None = None
        match metadata:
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
        """X for the methods below. The readers have matched its columns by name."""
        X = data.X if data.texts is None else TextRows(data.texts, data.X)
        width = SimpleNamespace(n_features_in_=len(self.feature_names))
        return read_new_features(width, X, self._fitted.model.dtype, self._vocabulary)

    def predict(
        self, X: Any, abstain: bool, cost: float | None, recall: float | None
    ) -> Iterator[sparse.csr_array]:
        """The labels, with -1 for an abstention, or else the ranks, in blocks of rows."""
        if self.is_ranker:
            return iter([sparse.csr_array(self._make_predictor(X).decide(_RANKS))])
        rule = self._params["rule"]
        decision = abstention(cost, recall) if abstain else RULES[rule]
        may_be_full = abstain or rule == "paper"
        predictors = self._in_blocks(X) if may_be_full else [self._make_predictor(X)]
        return (predictor.decide(decision, as_sparse=True) for predictor in predictors)

    def predict_marginals(self, X: Any, sparse_output: bool) -> Iterator[Any]:
        return (predictor.marginals(sparse_output) for predictor in self._in_blocks(X))

    def _in_blocks(self, X: Any) -> Iterator[Predictor]:
        """For results that may fill every cell."""
        for rows in cut(X.shape[0], count_rows_that_fit(len(self.label_names))):
            block = X[rows]
            yield self._make_predictor(block, block.shape[0] / X.shape[0])

    def _make_predictor(self, X: Any, share_of_time: float = 1) -> Predictor:
        seconds = self._params["total_time_limit"]
        search = make_search(
            self._params | {"total_time_limit": seconds and seconds * share_of_time}
        )
        return Predictor(self._fitted, X, search, sys.stderr.isatty())

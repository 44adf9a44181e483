"""scikit-learn's conventions for classifiers of label tables."""

from collections.abc import Iterable
from traceback import walk_stack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_consistent_length

from .._labels import split_unknown
from .._utils.aliases import LabelMatrix, LabelsLike, MatrixLike
from .._utils.tables import get_names, order_like
from .._utils.tags import collect_names, read_tags, tabulate_tags
from .._variants import MAX_PAIR_LABELS
from .base import LearnerEstimator
from .inputs import check_labels, imply_ancestors


class MultiLabelClassifier(ClassifierMixin, LearnerEstimator):
    """A classifier of `(n, K)` labels."""

    def score(self, X: MatrixLike, y: LabelsLike, sample_weight: ArrayLike | None = None) -> float:
        """Subset accuracy: the share of rows with every known label right.

        Named columns and lists of tags are matched with the model's labels by name. A row with a
        tag that the model does not know is wrong.
        """
        labels, has_new_tag = self._read_truth(y)
        truth, unknown = split_unknown(labels)
        is_large = len(getattr(self, "classes_", ())) > MAX_PAIR_LABELS
        predicted = sparse.csc_array(
            self.predict(X, **({"sparse_output": True} if is_large else {}))
        )
        if predicted.shape != truth.shape:
            raise ValueError(f"y must have shape {predicted.shape}; got {truth.shape}")
        is_right = (((truth != predicted) > unknown).sum(axis=1) == 0) & ~has_new_tag
        has_known = unknown.sum(axis=1) < truth.shape[1]
        if sample_weight is not None:
            check_consistent_length(is_right, sample_weight)
        return accuracy_score(
            is_right,
            np.ones_like(is_right),
            sample_weight=has_known * (1.0 if sample_weight is None else np.asarray(sample_weight)),
        )

    def _read_truth(self, y: LabelsLike) -> tuple[LabelMatrix, NDArray[np.bool_]]:
        """The labels as the fit would have read them, and the rows with a tag that it lacked."""
        names = getattr(self, "label_names_in_", None)
        tags = None if names is None else read_tags(y, may_be_empty=True)
        if names is None or tags is None:
            labels = check_labels(y, unknown=True, to_learn=False)
            labels = order_like(labels, get_names(y), names)
            has_new_tag = np.zeros(labels.shape[0], bool)
        else:
            table = tabulate_tags(tags, [*names, *collect_names(tags).difference(names)])
            labels = table[:, : len(names)]
            has_new_tag = table[:, len(names) :].sum(axis=1) > 0
        hierarchy = getattr(getattr(self, "_fitted", None), "hierarchy", None)
        if hierarchy is not None and labels.shape[1] == hierarchy.ancestors.shape[0]:
            labels = imply_ancestors(labels, hierarchy)
        return labels, has_new_tag

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        tags.target_tags.single_output = tags.classifier_tags.multi_class = False
        return tags


def list_classes(n_labels: int) -> list[NDArray[np.intp]]:
    """`classes_`: 0 and 1 for every label, also for one that was constant in training."""
    classes = [np.arange(2)] * n_labels
    for label in _find_single_class_labels(n_labels):
        classes[label] = np.arange(1)
    return classes


def split_by_label(
    marginals: NDArray[np.float64], classes: list[NDArray[np.intp]]
) -> list[NDArray[np.float64]]:
    """`predict_proba`: for each label, the probabilities of its classes."""
    return [
        np.column_stack([1 - column, column][: len(known)])
        for column, known in zip(marginals.T, classes, strict=True)
    ]


def _find_single_class_labels(n_labels: int) -> Iterable[int]:
    """The labels of which a calling `cross_val_predict` accepts only a single class.

    It recodes a label that is constant in all of Y to 0, and then fails on a second column. Every
    other caller is promised two columns. scikit-learn tells an estimator nothing of its caller, so
    there is no public means to tell them apart: only the call stack.
    """
    frames = {
        frame.f_code.co_name: frame
        for frame, _ in walk_stack(None)
        if frame.f_globals.get("__name__", "").startswith("sklearn.model_selection.")
    }
    # A worker process has only the private function on its stack.
    frame = frames.get("_fit_and_predict") or frames.get("cross_val_predict")
    if frame is None:
        return ()
    if not {"y", "method"}.issubset(frame.f_locals):
        raise RuntimeError(
            "cross_val_predict of this version of scikit-learn is not supported: fit each fold "
            "yourself, or use cross_validate"
        )
    Y, is_recoded = frame.f_locals["y"], frame.f_locals["method"] == "predict_proba"
    if is_recoded and isinstance(Y, np.ndarray) and Y.shape[1:] == (n_labels,):
        return np.flatnonzero(~Y.any(axis=0))
    return ()

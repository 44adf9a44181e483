"""A user's own classifier for each pair or label, kept as it is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._saving import Arrays, Stored
from ..._utils.aliases import FeatureMatrix
from ..._utils.arrays import require
from ..._utils.threads import run_pieces
from ..packed.importances import average_importances


@dataclass(frozen=True, eq=False, repr=False)
class EstimatorModels:
    """Any other classifier: each fitted estimator, with the states of its columns."""

    dtype: ClassVar[Any] = (np.float64, np.float32)

    members: list[tuple[Any, Any]]
    n_states: int

    def __len__(self) -> int:
        return len(self.members)

    @staticmethod
    def keep(fitted: Any, states: NDArray[Any], n_states: int) -> tuple[Any, Any]:
        return fitted, states

    @staticmethod
    def certain(state: int, n_states: int) -> tuple[Any, Any]:
        return None, state

    @classmethod
    def join(cls, parts: Iterable[Any], n_features: int, n_states: int) -> "EstimatorModels":
        return cls(list(parts), n_states)

    def predict(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.float64]:
        X = as_matrix(X)
        proba = np.zeros((X.shape[0], len(self), self.n_states))

        def work(member: int) -> None:
            fitted, states = self.members[member]
            proba[:, member, states] = 1 if fitted is None else fitted.predict_proba(X)

        run_members(work, len(self), n_threads)
        return proba

    def to_arrays(self) -> Arrays:
        return {"members": np.fromiter(self.members, object)}

    @classmethod
    def from_arrays(cls, stored: Stored, group: str, n_states: int) -> Self:
        (members,) = stored.group(group, "members")
        require(members.dtype == object, "only a pickle can hold estimators")
        return cls(list(members), n_states)

    def feature_importances(self) -> NDArray[np.float64] | None:
        fitted = ((model, 1) for model, _ in self.members if model is not None)
        return average_importances(fitted, len(self))


def as_matrix(X: FeatureMatrix) -> Any:
    """LightGBM warns about a sparse array, but not about a sparse matrix."""
    return sparse.csr_matrix(X) if isinstance(X, sparse.csr_array) else X


def run_members(work: Callable[[int], object], count: int, n_threads: int) -> None:
    """Call `work` for each member with the caller's settings: scikit-learn's are per thread."""
    from sklearn import config_context, get_config  # slow to import

    config = get_config()

    def configured(member: int) -> None:
        with config_context(**config):
            work(member)

    run_pieces(configured, range(count), n_threads)

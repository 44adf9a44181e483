"""Everything that fitting an `OrderClassifier` learns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._variants import N_STATES, check_label_limit, count_pairs
from .arrays import check_layout, check_range, require
from .base import Learner, Model, Stored
from .correction import CorrectedModel, fit_corrected
from .registry import read_model
from .separate import SeparateModels


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """`constants` has 0 or 1 for a label that never varied in training, and -1 for the others."""

    order: str
    constants: NDArray[np.int8]
    model: Model
    noise: float | str | None = None  # as it was asked for

    def __post_init__(self) -> None:
        check_layout("constants", self.constants, np.int8, 1)
        check_range("constants", self.constants, -1, 1)
        check_label_limit(self.n_labels)
        require(self.n_labels, "there must be a label")
        is_met = self.rate is not None if self.noise == "auto" else self.noise == self.rate
        require(is_met, f"noise is {self.noise!r}, but the models correct for {self.rate!r}")

    @classmethod
    def fit(
        cls,
        learner: Learner,
        X: Any,
        Y: Any,
        weights: Any,
        order: str,
        marginals: bool = True,
        noise: float | str | None = None,
    ) -> "Fitted":
        counts = np.diff(Y.indptr)
        constants = np.select([counts == 0, counts == Y.shape[0]], [0, 1], -1).astype(np.int8)
        if noise is None:
            return cls(order, constants, learner.fit(X, Y, weights, order, marginals))
        model = fit_corrected(learner, X, Y, weights, order, constants, noise)
        return cls(order, constants, model, noise)

    @classmethod
    def from_arrays(cls, order: str, stored: Stored, noise: float | str | None) -> "Fitted":
        require(isinstance(stored.kinds, dict), "models are missing")
        read = CorrectedModel.from_arrays if "correction" in stored.kinds else read_model
        return cls(order, stored.arrays["constants"], read(stored), noise)

    @property
    def rate(self) -> float | None:
        """The rate of flipped labels that the model corrects for, if it is calibrated."""
        return self.model.calibration.rate if isinstance(self.model, CorrectedModel) else None

    @property
    def n_labels(self) -> int:
        return len(self.constants)

    @property
    def n_pairs(self) -> int:
        return count_pairs(self.n_labels)

    @property
    def n_states(self) -> int:
        return N_STATES[self.order]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "model" not in state:  # a pickle of version 0.1
            pairs, labels = state.pop("pairs"), state.pop("labels")
            whole = [part for part in (pairs, labels) if isinstance(part, Model)]
            n_labels = len(state["constants"])
            state["model"] = whole[0] if whole else SeparateModels(n_labels, pairs, labels)
        vars(self).update(state)

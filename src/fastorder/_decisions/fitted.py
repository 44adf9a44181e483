"""What decisions are made from: all that fitting an estimator has learnt."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._calibration import CorrectedModel, fit_corrected
from .._labels import find_constants
from .._learners import Learner, Model, read_model
from .._saving import Groups, Stored
from .._utils.arrays import check_layout, check_range, require
from .._variants import N_STATES, check_label_limit, check_option, count_pairs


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
        constants = find_constants(Y)
        if noise is None:
            return cls(order, constants, learner.fit(X, Y, weights, order, marginals))
        model = fit_corrected(learner, X, Y, weights, order, constants, noise)
        return cls(order, constants, model, noise)

    def to_arrays(self) -> Groups:
        kinds, arrays = self.model.to_arrays()
        return kinds, {"constants": self.constants, **arrays}

    @classmethod
    def from_arrays(cls, groups: Groups, n_features: int, order: str, noise: Any) -> "Fitted":
        check_option("order", order, N_STATES)
        constants = groups[1]["constants"]
        stored = Stored(*groups, n_features, len(constants), N_STATES[order])
        read = CorrectedModel.from_arrays if "correction" in stored.kinds else read_model
        return cls(order, constants, read(stored), noise)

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

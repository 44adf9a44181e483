"""What decisions are made from: all that fitting an estimator has learnt."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._calibration import (
    CorrectedModel,
    Noise,
    fit_corrected,
    list_given,
    must_calibrate,
    read_any_model,
)
from .._labels import find_constants
from .._learners import Learner, Model
from .._saving import Groups, Stored
from .._utils.arrays import check_layout, check_range, require
from .._variants import N_STATES, check_label_limit, check_option, count_pairs


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """`constants` has 0 or 1 for a label that never varied in training, and -1 for the others."""

    order: str
    constants: NDArray[np.int8]
    model: Model
    noise: Noise = None  # as it was asked for

    def __post_init__(self) -> None:
        check_layout("constants", self.constants, np.int8, 1)
        check_range("constants", self.constants, -1, 1)
        check_label_limit(self.n_labels)
        require(self.n_labels, "there must be a label")
        rates = self.model.calibration.rates if isinstance(self.model, CorrectedModel) else None
        is_met = (
            self.noise is None
            if rates is None
            else (
                all(
                    given in (None, rate)
                    for given, rate in zip(list_given(self.noise), rates, strict=True)
                )
                and (isinstance(self.noise, tuple) or rates.spurious == rates.missing)
            )
        )
        require(is_met, f"noise is {self.noise!r}, but the models correct for {rates!r}")

    @classmethod
    def fit(
        cls,
        learner: Learner,
        X: Any,
        Y: Any,
        weights: Any,
        order: str,
        marginals: bool = True,
        noise: Noise = None,
        calibrate: bool = False,
    ) -> "Fitted":
        constants = find_constants(Y)
        if noise is None and not calibrate and not must_calibrate(learner, Y):
            return cls(order, constants, learner.fit(X, Y, weights, order, marginals))
        model = fit_corrected(learner, X, Y, weights, order, noise)
        return cls(order, constants, model, noise)

    def to_arrays(self) -> Groups:
        kinds, arrays = self.model.to_arrays()
        return kinds, {"constants": self.constants, **arrays}

    @classmethod
    def from_arrays(cls, groups: Groups, n_features: int, order: str, noise: Any) -> "Fitted":
        check_option("order", order, N_STATES)
        constants = groups[1]["constants"]
        stored = Stored(*groups, n_features, len(constants), N_STATES[order])
        return cls(order, constants, read_any_model(stored), noise)

    @property
    def rate(self) -> float | tuple[float, float] | None:
        """The noise that the model corrects for, in the form in which it was asked for."""
        if self.noise is None or not isinstance(self.model, CorrectedModel):
            return None
        spurious, missing = self.model.calibration.rates
        return (spurious, missing) if isinstance(self.noise, tuple) else spurious

    def with_thresholds(self, wanted: str) -> CorrectedModel:
        """The model, if it has what held-out rows say of the `wanted` option."""
        if not isinstance(self.model, CorrectedModel) or self.model.thresholds is None:
            raise ValueError(
                f"{wanted} needs held-out scores, which this model lacks: fit it with noise=0, "
                'which only calibrates, or with noise="auto"'
            )
        return self.model

    @property
    def n_labels(self) -> int:
        return len(self.constants)

    @property
    def n_pairs(self) -> int:
        return count_pairs(self.n_labels)

    @property
    def n_states(self) -> int:
        return N_STATES[self.order]

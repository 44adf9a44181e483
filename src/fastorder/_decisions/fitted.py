"""What decisions are made from: all that fitting an estimator has learnt."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .._calibration import CalibratedModel, Noise, list_given, read_model
from .._hierarchy import Hierarchy
from .._learners import Model
from .._saving import Groups, Stored
from .._texts import Vocabulary
from .._utils.arrays import check_layout, check_range, require
from .._variants import N_STATES, check_label_limit, check_option, count_pairs


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """`constants` has 0 or 1 for a label that never varied in training, and -1 for the others."""

    order: str
    constants: NDArray[np.int8]
    model: Model
    noise: Noise = None  # as it was asked for
    allow_empty: bool = True
    hierarchy: Hierarchy | None = None
    vocabulary: Vocabulary | None = None  # its terms are the model's last features

    def __post_init__(self) -> None:
        check_layout("constants", self.constants, np.int8, 1)
        check_range("constants", self.constants, -1, 1)
        check_label_limit(self.n_labels)
        require(self.n_labels, "there must be a label")
        self._check_noise()

    def to_arrays(self) -> Groups:
        kinds, arrays = self.model.to_arrays()
        arrays = {"constants": self.constants, **arrays}
        for part in (self.hierarchy, self.vocabulary):
            if part is not None:
                arrays |= part.to_arrays()
        return kinds, arrays

    @classmethod
    def from_arrays(
        cls, groups: Groups, n_features: int, order: str, noise: Noise, allow_empty: bool = True
    ) -> "Fitted":
        check_option("order", order, N_STATES)
        kinds, arrays = groups
        constants = arrays["constants"]
        hierarchy = Hierarchy.from_arrays(arrays, len(constants))
        vocabulary = Vocabulary.from_arrays(arrays)
        if vocabulary is not None:
            n_features += len(vocabulary.terms)
        stored = Stored(kinds, arrays, n_features, len(constants), N_STATES[order])
        model = read_model(stored)
        if isinstance(model, CalibratedModel):
            model = replace(model, hierarchy=hierarchy)
        return cls(order, constants, model, noise, allow_empty, hierarchy, vocabulary)

    def _check_noise(self) -> None:
        if not isinstance(self.model, CalibratedModel):
            require(self.noise is None, f"noise is {self.noise!r}, but the models correct for None")
            return
        rates = self.model.calibration.rates
        problem = f"noise is {self.noise!r}, but the models correct for {rates!r}"
        for given, rate in zip(list_given(self.noise), rates, strict=True):
            require(given in (None, rate), problem)
        require(isinstance(self.noise, tuple) or rates.spurious == rates.missing, problem)

    @property
    def is_calibrated(self) -> bool:
        return isinstance(self.model, CalibratedModel)

    @property
    def per(self) -> str:
        """Whether the models are those of each "pair", or of each "label" with odds ratios."""
        if isinstance(self.model, CalibratedModel) and not isinstance(self.model.pairs, Model):
            return "label"
        return "pair"

    @property
    def rate(self) -> float | tuple[float, float] | None:
        """The noise that the model corrects for, in the form in which it was asked for."""
        if self.noise is None or not isinstance(self.model, CalibratedModel):
            return None
        spurious, missing = self.model.calibration.rates
        return (spurious, missing) if isinstance(self.noise, tuple) else spurious

    def with_thresholds(self, wanted: str) -> CalibratedModel:
        """The model, if it has what held-out rows say of the `wanted` option."""
        if not isinstance(self.model, CalibratedModel) or self.model.thresholds is None:
            raise ValueError(
                f"{wanted} needs held-out scores, which this model lacks: fit it with "
                "calibrate=True (--calibrate)"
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

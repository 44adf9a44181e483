"""The learner "joint-forest"."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..._ranks import Levels
from ..._utils.threads import count_threads
from ..._variants import N_STATES
from ..base import Learner, Model
from ..tree_settings import with_bootstrap
from .growth import grow_trees
from .guides import Guide
from .model import READERS, JointForest
from .rank_growth import grow_for_ranks
from .rank_model import KIND, RankForest


class JointLearner(Learner):
    """One joint forest, whichever probabilities are asked for."""

    dtype = JointForest.dtype
    readers: ClassVar[dict[str, type[Model]]] = READERS | {KIND: RankForest}
    is_one_model = True
    revision = 2

    @property
    def tree_params(self) -> dict[str, Any]:
        return self.prototype.get_params()

    def fit(self, X: Any, Y: Any, weights: Any, order: str, marginals: bool = True) -> Model:
        return self._grow(X, Y, weights, N_STATES[order])

    def fit_labels(self, X: Any, Y: Any, weights: Any) -> Model:
        return self.fit(X, Y, weights, "preorder")

    def fit_ranks(self, X: Any, levels: Levels, weights: Any) -> Model:
        return grow_for_ranks(self.prototype, X, levels, weights, self.n_jobs, self.verbose)

    def fit_held_out(
        self, X: Any, Y: Any, weights: Any, random: np.random.RandomState, guide: Any = None
    ) -> tuple[Model, NDArray[Any]]:
        forest = with_bootstrap(self)._grow(X, Y, weights, N_STATES["preorder"], guide)
        return forest, forest.out_of_bag_marginals(X, count_threads(self.n_jobs))

    def _grow(self, X: Any, Y: Any, weights: Any, n_states: int, guide: Any = None) -> JointForest:
        guide = Guide.of(Y if guide is None else guide, weights)
        trees = grow_trees(self.prototype, X, guide, weights, self.n_jobs, self.verbose)
        return JointForest.from_trees(trees, Y, X.shape[1], n_states, weights)

"""What only forests get: a second forest on the relabelled rows."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._learners import Learner
from .._learners.joint_forest.growth import JointSettings
from .._learners.joint_forest.learner import JointLearner
from .._utils.threads import cut
from .chances import Array, Calibration
from .noise import Rates

_SHARED = "n_estimators", "n_components", "max_depth", "random_state"
# The rows in a leaf, on clean labels.
_LEAF_ROWS = 3
# Leaves stay small enough for a tree to have about this many.
_LEAST_LEAVES = 12
# Below this chance a label guides no split, which keeps the guide sparse.
_LEAST_CHANCE = 0.005
_BLOCK_CELLS = 2**18


def make_second(forest: Learner, n_rows: int, n_features: int, rates: Rates) -> JointLearner:
    """A joint forest that averages more rows the noisier they are, and tries more features."""
    params = forest.prototype.get_params()
    leaf, features = params["min_samples_leaf"], params["max_features"]
    if leaf == "auto":
        leaf = 1
    if isinstance(leaf, Integral):
        wanted = min(_LEAF_ROWS / rates.width**1.5, n_rows / _LEAST_LEAVES)
        leaf = max(int(leaf), round(wanted))
    settings = JointSettings(
        min_samples_leaf=leaf,
        max_features=2 * math.isqrt(n_features) if features == "sqrt" else features,
        **{name: params[name] for name in _SHARED if name in params},
    )
    return JointLearner(settings, forest.n_jobs, forest.verbose)


def relabel(calibration: Calibration, marginals: Array, observed: NDArray[np.uint8]) -> Any:
    """The chance of each training label, by Bayes' rule from its marginal and what was observed."""
    blocks = []
    for rows in cut(len(observed), _BLOCK_CELLS // observed.shape[1]):
        chances = calibration.infer(marginals[:, rows], observed[rows]).marginals
        blocks.append(sparse.csr_array(chances * (chances >= _LEAST_CHANCE), dtype=np.float32))
    return sparse.vstack(blocks, "csr")

"""The arrays that the solver fills."""

import numpy as np
from numpy.typing import NDArray

from .._orders import Orders
from .instances import Instances


class Results:
    """What is known of each instance. `stage` is a position in `STAGES`, 0 if unproven.

    An objective of minus infinity means that no allowed order was found, and such a bound that
    there is none.
    """

    def __init__(self, instances: Instances) -> None:
        n, n_pairs = len(instances), instances.values.shape[1]
        self.order = instances.order
        self.states = np.empty((n, n_pairs), np.uint8)
        self.objective = np.zeros(n)
        self.bound = np.zeros(n)
        self.stage = np.zeros(n, np.uint8)
        self.seconds = np.zeros(n)

    def improve(self, positions: NDArray[np.int64], other: "Results") -> None:
        """Keep the better order and the better bound of a second run on some instances."""
        # A proven order is always taken, so that it is the one that a run without limits gives.
        better = (other.stage != 0) | (other.objective > self.objective[positions])
        self.states[positions[better]] = other.states[better]
        self.objective[positions[better]] = other.objective[better]
        tighter = np.minimum(self.bound[positions], other.bound)
        self.bound[positions] = np.where(
            other.stage != 0, other.bound, np.maximum(tighter, self.objective[positions])
        )
        self.stage[positions] = other.stage
        self.seconds[positions] += other.seconds

    def to_orders(self) -> Orders:
        optimal = (self.stage != 0) & (self.objective > -np.inf)
        return Orders(self.states, self.objective, self.bound, optimal, self.order)

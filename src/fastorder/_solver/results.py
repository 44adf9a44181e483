"""The arrays that the solver fills."""

import numpy as np

from .._orders import Orders
from .instances import Instances


class Results:
    """What is known of each instance. `stage` is a position in `STAGES`, 0 if unproven."""

    def __init__(self, instances: Instances) -> None:
        n, n_pairs, _ = instances.values.shape
        self.order = instances.order
        self.states = np.empty((n, n_pairs), np.uint8)
        self.objective = np.zeros(n)
        self.gap = np.zeros(n)
        self.stage = np.zeros(n, np.uint8)
        self.seconds = np.zeros(n)

    def to_orders(self) -> Orders:
        bound = self.objective + self.gap
        return Orders(self.states, self.objective, bound, self.stage != 0, self.order)

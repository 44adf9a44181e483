"""The solver's options as an estimator holds them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._orders import Orders
from .._solver import Budget, Instances, solve_instances, solve_rankings
from .._variants import Variant


@dataclass(frozen=True)
class Search:
    """The arguments of `solve`. With a `budget`, all that this solves shares its limits."""

    variant: Variant = field(default_factory=Variant)
    reward: ArrayLike | None = None
    time_limit: float | None = 30.0
    n_jobs: int | None = 1
    total_time_limit: float | None = None
    budget: Budget | None = None

    @property
    def can_reduce(self) -> bool:
        """Whether the proof of `reduction.py` holds: a pair's score is its own p, or log p."""
        return self.reward is None and self.variant.target != "f1"

    def check(self, n_pairs: int) -> None:
        """Find a bad option now, not after hours of fitting."""
        # Only a reward has to match the number of pairs, which may be past the solver's limit.
        self.solve(np.empty((0, 0 if self.reward is None else n_pairs, self.variant.n_states)))

    def make_budget(self, n_instances: int) -> Budget:
        return Budget(self.time_limit, self.total_time_limit, n_instances)

    def solve(self, proba: NDArray[np.float64]) -> Orders:
        return self.run(Instances.from_proba(proba, self.variant, self.reward))

    def run(self, instances: Instances) -> Orders:
        budget = self.budget or self.make_budget(len(instances))
        return solve_instances(instances, budget, n_jobs=self.n_jobs)


@dataclass(frozen=True)
class RankSearch(Search):
    """The search for the ranking of highest expected tau_x."""

    ties: bool = True

    def solve(self, proba: NDArray[np.float64]) -> Orders:
        budget = self.budget or self.make_budget(len(proba))
        return solve_rankings(proba, 1, self.ties, budget, self.n_jobs)

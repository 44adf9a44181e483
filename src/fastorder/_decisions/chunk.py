"""What a decision may know about some rows. Each part is computed when first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._orders import Orders, read_labels
from .._solver import Budget
from .._utils.aliases import DenseOrSparse, FeatureMatrix
from .fitted import Fitted
from .reduction import ReducedOrders, solve_reduced
from .search import Search


@dataclass(eq=False, repr=False)
class Chunk:
    """Some rows of X, whose searches draw on the `budget`.

    `proven` is false for a row once an unproven order has been read.
    Without `with_pairs`, orders are read without listing the pairs, see `Predictor.needs_pairs`.
    """

    fitted: Fitted
    X: FeatureMatrix
    search: Search
    budget: Budget
    n_threads: int
    with_pairs: bool

    def __post_init__(self) -> None:
        self.proven = np.ones(self.X.shape[0], bool)

    @cached_property
    def pair_proba(self) -> NDArray[np.float64]:
        if self.fitted.n_pairs == 0:
            return np.empty((self.X.shape[0], 0, self.fitted.n_states))
        return self.fitted.model.pair_proba(self.X, self.n_threads)

    @cached_property
    def marginals(self) -> NDArray[np.float64]:
        return self.fitted.model.marginals(self.X, self.n_threads)

    @cached_property
    def marginals_and_empty(self) -> tuple[DenseOrSparse, NDArray[np.float64]]:
        """The marginals in the form that the model gives fastest, dense or sparse."""
        return self.fitted.model.marginals_and_empty(self.X, self.n_threads)

    @cached_property
    def sparse_marginals(self) -> sparse.csr_array:
        return self.fitted.model.sparse_marginals(self.X, self.n_threads)

    @cached_property
    def orders(self) -> Orders:
        orders = replace(self.search, budget=self.budget).solve(self.pair_proba)
        self.proven &= orders.optimal
        return orders

    @cached_property
    def reduced_orders(self) -> ReducedOrders:
        batches = self.fitted.model.list_mixtures(self.X, self.n_threads)
        search = replace(self.search, budget=self.budget)
        orders = ReducedOrders.join([solve_reduced(batch, search) for batch in batches])
        self.proven &= orders.optimal
        return orders

    def read_order(self, reading: str) -> DenseOrSparse:
        """Each row's optimal order as labels, dense or sparse, under one of `READINGS`."""
        if self.fitted.n_pairs == 0:
            return (self.marginals > 0.5).astype(np.int8)
        if not self.with_pairs:
            return self.reduced_orders.read(reading)
        return read_labels(self.orders.states, reading)

"""Predicting chunk by chunk, so that memory does not grow with rows times pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from .._orders import Orders
from .._utils.progress import progress
from .._utils.threads import count_threads, cut
from .._variants import check_pair_limit, count_rows_that_fit
from .chunk import Chunk
from .fitted import Fitted
from .rules import Decision
from .search import Search

_CHUNK_ROWS = 2048
# Up to this many labels, listing a row's pairs is as quick as reducing them.
_FEW_LABELS = 64


@dataclass(frozen=True)
class Predictor:
    """A fitted model with its search, for an X from `check_features`."""

    fitted: Fitted
    X: Any
    search: Search
    verbose: int = 0

    @property
    def needs_pairs(self) -> bool:
        """Whether orders are read from all pairs. A reward would break the reduction's proof."""
        can_reduce = self.fitted.model.has_neighbours and self.search.reward is None
        return not can_reduce or self.fitted.n_labels <= _FEW_LABELS

    def chunks(self, with_pairs: bool, step: int = _CHUNK_ROWS) -> Iterator[tuple[slice, Chunk]]:
        """Slices of rows, few enough for all their pairs if `with_pairs`.

        They share a progress bar, the total time limit, and one warning about unproven orders.
        """
        n = self.X.shape[0]
        budget, proven = self.search.make_budget(n), np.ones(n, bool)
        search = replace(self.search, budget=budget)
        if with_pairs:
            check_pair_limit(self.fitted.n_labels)
            step = min(step, count_rows_that_fit(self.fitted.n_pairs * self.fitted.n_states))
        with progress("Predicting", n, "row", self.verbose) as advance:
            for rows in cut(n, max(step, count_threads(self.search.n_jobs))):
                chunk = Chunk(self.fitted, self.X[rows], search, with_pairs)
                yield rows, chunk
                proven[rows] = chunk.proven
                advance(rows.stop - rows.start)
        budget.warn_unproven(proven)

    def decide(
        self, decision: Decision, as_sparse: bool = False, dtype: DTypeLike = np.int64
    ) -> Any:
        """The `(n, K)` table."""
        n, n_labels = self.X.shape[0], self.fitted.n_labels
        table = _make_table(0 if as_sparse else n, n_labels, dtype)
        blocks = [sparse.csr_array((0, n_labels), dtype=dtype)]
        step = _CHUNK_ROWS if as_sparse else min(_CHUNK_ROWS, count_rows_that_fit(n_labels))
        for rows, chunk in self.chunks(decision.reads_order and self.needs_pairs, step):
            block = decision.decide(chunk)
            if as_sparse:
                blocks.append(sparse.csr_array(block, dtype=dtype))
                blocks[-1].eliminate_zeros()
            elif sparse.issparse(block):
                cells = block.tocoo()
                table[rows][cells.row, cells.col] = cells.data
            else:
                table[rows] = block
        return sparse.vstack(blocks, "csr") if as_sparse else table

    def marginals(self, as_sparse: bool = False) -> Any:
        name = "sparse_marginals" if as_sparse else "marginals"
        return self.decide(Decision(attrgetter(name), reads_order=False), as_sparse, np.float64)

    def pair_proba(self) -> NDArray[np.float64]:
        check_pair_limit(self.fitted.n_labels)
        proba = np.empty((self.X.shape[0], self.fitted.n_pairs, self.fitted.n_states))
        for rows, chunk in self.chunks(with_pairs=True):
            proba[rows] = chunk.pair_proba
        return proba

    def orders(self) -> Orders:
        check_pair_limit(self.fitted.n_labels)
        n = self.X.shape[0]
        states = np.empty((n, self.fitted.n_pairs), np.uint8)
        whole = Orders(states, np.empty(n), np.empty(n), np.empty(n, bool), self.fitted.order)
        for rows, chunk in self.chunks(with_pairs=True):
            for field in ("states", "objective", "bound", "optimal"):
                getattr(whole, field)[rows] = getattr(chunk.orders, field)
        return whole


def _make_table(n: int, n_labels: int, dtype: DTypeLike) -> NDArray[Any]:
    try:
        return np.zeros((n, n_labels), dtype)
    except MemoryError as error:
        raise MemoryError(f"{error}: pass sparse_output=True, or fewer rows at a time") from None

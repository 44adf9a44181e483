"""Predicting chunk by chunk, so that memory does not grow with rows times pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from .._orders import Orders
from .._utils.aliases import FeatureMatrix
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
    X: FeatureMatrix
    search: Search
    verbose: int = 0

    @property
    def needs_pairs(self) -> bool:
        """Whether orders are read from all pairs."""
        can_reduce = self.fitted.model.has_mixtures and self.search.can_reduce
        return not can_reduce or self.fitted.n_labels <= _FEW_LABELS

    def chunks(self, with_pairs: bool, step: int = _CHUNK_ROWS) -> Iterator[tuple[slice, Chunk]]:
        """Slices of rows, few enough for all their pairs if `with_pairs`.

        They share a progress bar, the total time limit, and one warning about unproven orders.
        """
        n = self.X.shape[0]
        budget = self.search.make_budget(n)
        if with_pairs:
            check_pair_limit(self.fitted.n_labels)
            step = min(step, count_rows_that_fit(self.fitted.n_pairs * self.fitted.n_states))
        n_threads = count_threads(self.search.n_jobs) if n > 1 else 1
        proven = np.ones(n, bool)
        with progress("Predicting", n, "row", self.verbose) as advance:
            for rows in cut(n, max(step, n_threads)):
                size = rows.stop - rows.start
                X = self.X if size == n else self.X[rows]
                chunk = Chunk(self.fitted, X, self.search, budget, n_threads, with_pairs)
                yield rows, chunk
                proven[rows] = chunk.proven
                advance(size)
        budget.warn_unproven(proven)

    def decide(
        self, decision: Decision, as_sparse: bool = False, dtype: DTypeLike = np.int64
    ) -> Any:
        """The `(n, K)` table."""
        n_labels = self.fitted.n_labels
        with_pairs = decision.reads_order and self.needs_pairs
        if as_sparse:
            blocks = [sparse.csr_array((0, n_labels), dtype=dtype)]
            for _, chunk in self.chunks(with_pairs):
                blocks.append(sparse.csr_array(decision.decide(chunk), dtype=dtype))
                blocks[-1].eliminate_zeros()
            return sparse.vstack(blocks, "csr")
        table = _make_table(self.X.shape[0], n_labels, dtype)
        for rows, chunk in self.chunks(with_pairs, min(_CHUNK_ROWS, count_rows_that_fit(n_labels))):
            block = decision.decide(chunk)
            if isinstance(block, np.ndarray):
                table[rows] = block
            else:
                places = np.arange(rows.start, rows.stop).repeat(
                    block.indptr[1:] - block.indptr[:-1]
                )
                table[places, block.indices] = block.data
        return table

    def list_labels(self, rule: Decision, top: int | None) -> Iterator[NDArray[np.intp]]:
        """Each row's labels, likeliest first: those of the `rule`, or else the `top` likeliest."""
        hierarchy = self.fitted.hierarchy
        with_pairs = top is None and rule.reads_order and self.needs_pairs
        for _, chunk in self.chunks(with_pairs):
            marginals, _ = chunk.marginals_and_empty
            chosen = rule.decide(chunk) if top is None else None
            for row in range(chunk.X.shape[0]):
                chances = _read_row(marginals, row)
                if chosen is None:
                    least = -np.partition(-chances, min(top or 1, len(chances)) - 1)[:top].max()
                    labels = np.flatnonzero(chances >= least)
                else:
                    labels = _read_row(chosen, row).nonzero()[0]
                if hierarchy is not None:
                    labels = labels[hierarchy.depths[labels].argsort(kind="stable")]
                yield labels[(-chances[labels]).argsort(kind="stable")][:top]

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


def _read_row(table: Any, row: int) -> NDArray[Any]:
    """Of an array or a CSR matrix, whose own indexing is slow."""
    if isinstance(table, np.ndarray):
        return table[row]
    cells = slice(table.indptr[row], table.indptr[row + 1])
    values = np.zeros(table.shape[1], table.dtype)
    values[table.indices[cells]] = table.data[cells]
    return values


def _make_table(n: int, n_labels: int, dtype: DTypeLike) -> NDArray[Any]:
    try:
        return np.zeros((n, n_labels), dtype)
    except MemoryError as error:
        raise MemoryError(f"{error}: pass sparse_output=True, or fewer rows at a time") from None

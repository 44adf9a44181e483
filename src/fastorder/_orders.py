"""The result type: a batch of orders over the labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._ext.orders import decode
from ._ranks import INCOMPARABLE, from_states, read_ranks, to_states
from ._variants import (
    N_STATES,
    ORDER_RULES,
    check_option,
    check_pair_limit,
    count_labels,
    count_pairs,
)

# The state of a pair, by 2 * y_i + y_j.
STATE_OF_LABELS = {
    "preorder": np.array([2, 1, 0, 3], np.uint8),
    "partial": np.array([2, 1, 0, 2], np.uint8),
}

# What each reading of an order makes of a label that is neither over nor under any: one that is
# tied with some label, and one that stands alone.
READINGS = {"consistent": (1, 0), "paper": (1, 1), "abstain": (-1, -1)}


def read_labels(states: NDArray[np.uint8], reading: str) -> NDArray[np.int8]:
    """Label vectors, `(n, K)`, from the pairs' states."""
    labels = np.zeros((len(states), count_labels(states.shape[1])), np.int8)
    decode.decode_labels(np.ascontiguousarray(states), labels, *READINGS[reading])
    return labels


@dataclass(frozen=True, eq=False, repr=False)
class Orders:
    """One order over K labels for each of n instances.

    `solve`, `solve_scores`, `consensus`, `from_labels` and `from_ranks` make these. Indexing works
    as on the first axis of an array, except that an integer gives a batch of one.

    Attributes
    ----------
    states : uint8 array of shape (n, K(K-1)/2)
        The state of each pair i < j, in `numpy.triu_indices(K, 1)` order: 0 is i over j, 1 is j
        over i, 2 is incomparable and 3 is tied.
    objective : float64 array of shape (n,)
        The sum of the chosen states' scores.
    bound : float64 array of shape (n,)
        No order has a larger objective.
    optimal : bool array of shape (n,)
        Whether the bound meets the objective, within the solver's tolerance.
    order : {"preorder", "partial"}
    """

    __module__ = "fastorder"

    states: NDArray[np.uint8]
    objective: NDArray[np.float64]
    bound: NDArray[np.float64]
    optimal: NDArray[np.bool_]
    order: str

    @classmethod
    def from_labels(cls, Y: ArrayLike, order: str = "preorder") -> "Orders":
        """The orders of 0/1 label vectors, `(n, K)` or one `(K,)`, dense or sparse.

        Nothing was optimised, so `objective` and `bound` are NaN and `optimal` is false.

        >>> Orders.from_labels([1, 0, 1]).states
        array([[0, 3, 1]], dtype=uint8)
        """
        check_option("order", order, N_STATES)
        shape = np.shape(Y)
        if len(shape) not in (1, 2) or shape[-1] == 0:
            raise ValueError(f"Y must have shape (n, K) with K >= 1; got {shape}")
        check_pair_limit(shape[-1])
        labels = np.atleast_2d(Y.toarray() if hasattr(Y, "toarray") else np.asarray(Y))
        n, n_labels = labels.shape
        wrong = (labels != 0) & (labels != 1)
        if wrong.any():
            row, label = np.argwhere(wrong)[0]
            raise ValueError(f"Y[{row}, {label}] is {labels.item(row, label)!r}, not 0 or 1")
        states = np.empty((n, count_pairs(n_labels)), np.uint8)
        decode.encode_labels(np.ascontiguousarray(labels, np.uint8), STATE_OF_LABELS[order], states)
        return cls._given(states, order)

    @classmethod
    def from_ranks(cls, ranks: ArrayLike) -> "Orders":
        """The preorders of rankings, `(n, K)` or one `(K,)`: smaller is better, equal is tied.

        A label whose rank is NaN is incomparable with all others. As in `from_labels`, nothing
        was optimised.

        >>> Orders.from_ranks([0.5, 2, 0.5]).states
        array([[0, 3, 1]], dtype=uint8)
        """
        levels = np.atleast_2d(read_ranks(ranks, "ranks", {2: "(n, K)", 1: "(K,)"}))
        return cls._given(to_states(levels), "preorder")

    @classmethod
    def _given(cls, states: NDArray[np.uint8], order: str) -> "Orders":
        n = len(states)
        return cls(states, np.full(n, np.nan), np.full(n, np.nan), np.zeros(n, bool), order)

    @property
    def n_labels(self) -> int:
        return count_labels(self.states.shape[1])

    @property
    def feasible(self) -> NDArray[np.bool_]:
        """False where `solve_scores` found no order without a forbidden state, `(n,)`.

        There `objective` is minus infinity and `states` means nothing, so it cannot be decoded.
        `bound` is minus infinity too if it is proven that no allowed order exists.
        """
        return self.objective != -np.inf

    def to_labels(self, rule: str = "consistent") -> NDArray[np.int8]:
        """Label vectors, `(n, K)`: 1 for a label over some other, else 0 for one under some other.

        The rules differ on a label that is neither. "paper" makes it 1. "consistent" makes it 1
        only if it is tied with some label, which inverts `from_labels` for preorders with K >= 2.
        """
        check_option("rule", rule, ORDER_RULES)
        return read_labels(self._valid_states(), rule)

    def to_partial_labels(self) -> NDArray[np.int8]:
        """Label vectors, `(n, K)`, with -1 for a label that is neither over nor under any."""
        return read_labels(self._valid_states(), "abstain")

    def to_ranks(self) -> NDArray[np.int64]:
        """Ranks, `(n, K)`, from 1 and without gaps. Tied labels have the same rank.

        An order with incomparable labels is no ranking, and raises a ValueError.

        >>> Orders.from_ranks([0.5, 2, 0.5]).to_ranks().tolist()
        [[1, 2, 1]]
        """
        states = self._valid_states()
        is_incomparable = states == INCOMPARABLE
        if is_incomparable.any():
            instance, pair = divmod(is_incomparable.argmax(), states.shape[1])
            first, second = (labels[pair] for labels in np.triu_indices(self.n_labels, 1))
            raise ValueError(
                f"instance {instance} is no ranking: its labels {first} and {second} are "
                "incomparable. to_matrix gives the arcs of any order"
            )
        levels = from_states(states)
        has_cycle = (to_states(levels) != states).any(axis=1)
        if has_cycle.any():
            instance = has_cycle.argmax()
            raise ValueError(f"instance {instance} is no ranking: its states are not transitive")
        return levels.astype(np.int64)

    def to_matrix(self) -> NDArray[np.bool_]:
        """Arcs, `(n, K, K)`: cell i, j is true if i is over j or tied with it; never for i = j."""
        arcs = np.zeros((len(self), self.n_labels, self.n_labels), np.uint8)
        decode.decode_arcs(np.ascontiguousarray(self._valid_states()), arcs)
        return arcs.view(np.bool_)

    def _valid_states(self) -> NDArray[np.uint8]:
        feasible = self.feasible
        if not feasible.all():
            raise ValueError(
                f"instance {feasible.argmin()} has no allowed order; orders[orders.feasible] "
                "keeps those that have one"
            )
        return self.states

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, index: Any) -> "Orders":
        if isinstance(index, int | np.integer):
            index = [index]
        objective = self.objective[index]
        if objective.ndim != 1:
            raise IndexError("Orders takes an integer, a slice, or a list or mask of instances")
        return Orders(
            self.states[index], objective, self.bound[index], self.optimal[index], self.order
        )

    def __iter__(self) -> Iterator["Orders"]:
        return (self[instance] for instance in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"Orders(n={len(self)}, n_labels={self.n_labels}, order={self.order!r}, "
            f"proven={np.count_nonzero(self.optimal)}/{len(self)})"
        )

"""A hierarchy of labels: wherever a label is present, so are its parents."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._utils.arrays import check_layout, check_range, require

Label = str | int

# Each label's ancestors are listed in full.
_MAX_ANCESTORS = 2**24
_ARRAY = "hierarchy"


def read_parents(hierarchy: Any) -> dict[Label, list[Label]]:
    """The parameter `hierarchy`, checked. A single parent needs no list."""
    if not isinstance(hierarchy, Mapping):
        raise ValueError(
            f"hierarchy must be a dict of {{child: [parents]}}; got a {type(hierarchy).__name__}"
        )
    parents_of = {}
    for child, parents in hierarchy.items():
        if isinstance(parents, str) or not isinstance(parents, Iterable):
            parents = [parents]
        parents_of[_read_label(child)] = [_read_label(parent) for parent in parents]
    return parents_of


def _read_label(label: Any) -> Label:
    if isinstance(label, str):
        return str(label)
    if isinstance(label, Integral) and not isinstance(label, bool):
        return int(label)
    raise ValueError(f"hierarchy must give each label by its name or position; got {label!r}")


def list_implied_tags(hierarchy: Any, tags: Iterable[str]) -> set[str]:
    """These tags and their ancestors. One that the hierarchy names only once may be misspelt."""
    parents_of = read_parents(hierarchy)
    mentions = Counter(parents_of.keys())
    for parents in parents_of.values():
        mentions.update(parents)
    implied = set(tags)
    waiting = list(implied)
    while waiting:
        for parent in parents_of.get(waiting.pop(), []):
            if isinstance(parent, str) and parent not in implied and mentions[parent] > 1:
                implied.add(parent)
                waiting.append(parent)
    return implied


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """`edges` has rows of (child, parent). `ancestors[k]` marks label k and all above it."""

    edges: NDArray[np.int32]
    ancestors: sparse.csr_array

    @classmethod
    def read(cls, hierarchy: Any, n_labels: int, names: Sequence[str] | None) -> Self:
        """From the user's dict, by name or position."""
        places: dict[Label, int] = {label: label for label in range(n_labels)}
        if names is not None:
            places |= {name: label for label, name in enumerate(names)}
        edges = []
        for child, parents in read_parents(hierarchy).items():
            for label in (child, *parents):
                if label not in places:
                    raise ValueError(_describe_unknown(label, n_labels, names))
            edges += [(places[child], places[parent]) for parent in parents]
        table = np.array(edges, np.int32).reshape(-1, 2)
        return cls(table, _find_ancestors(table, n_labels, names))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {_ARRAY: self.edges}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], n_labels: int) -> Self | None:
        if _ARRAY not in arrays:
            return None
        edges = arrays[_ARRAY]
        check_layout(_ARRAY, edges, np.int32, 2)
        check_range(_ARRAY, edges, 0, n_labels - 1)
        require(edges.shape[1] == 2, "the hierarchy must have a child and a parent in each row")
        return cls(edges, _find_ancestors(edges, n_labels, None))

    @cached_property
    def depths(self) -> NDArray[Any]:
        """A number for each label that is higher than any of its ancestors'."""
        return np.diff(self.ancestors.indptr)

    def add_ancestors(self, labels: Any, undecided: int) -> sparse.csr_array:
        """A table in which every ancestor of a 1 is 1, and none of an `undecided` cell is 0."""
        labels = sparse.csr_array(labels)
        is_one = (labels == 1) @ self.ancestors
        is_open = ((labels == undecided) @ self.ancestors) > is_one
        dtype = np.promote_types(labels.dtype, np.min_scalar_type(undecided))
        return is_one.astype(dtype) + is_open.astype(dtype) * dtype.type(undecided)

    def make_coherent(self, marginals: NDArray[np.float64]) -> NDArray[np.float64]:
        """The mean of two repairs: no parent below its children, and no child above its parents."""
        above, below = self.ancestors, self._descendants
        by_label = marginals.T
        highest = np.maximum.reduceat(by_label[below.indices], below.indptr[:-1])
        lowest = np.minimum.reduceat(by_label[above.indices], above.indptr[:-1])
        return (highest + lowest).T / 2

    def nest_pairs(self, proba: NDArray[np.float64], marginals: NDArray[np.float64]) -> None:
        """Set the pairs of a label and its ancestor, which coherent marginals alone decide."""
        pairs, first, second = self._nested_pairs
        both = np.minimum(marginals[:, first], marginals[:, second])
        neither = 1 - np.maximum(marginals[:, first], marginals[:, second])
        proba[:, pairs, 0] = marginals[:, first] - both
        proba[:, pairs, 1] = marginals[:, second] - both
        if proba.shape[2] == 3:
            proba[:, pairs, 2] = neither + both
        else:
            proba[:, pairs, 2] = neither
            proba[:, pairs, 3] = both

    @cached_property
    def nested(self) -> sparse.csr_array:
        """For each label, itself and all above or below it, in rising order."""
        return (self.ancestors + self._descendants).sorted_indices()

    @cached_property
    def _descendants(self) -> sparse.csr_array:
        return self.ancestors.T.tocsr()

    @cached_property
    def _nested_pairs(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        n_labels = self.ancestors.shape[0]
        first, second = sparse.triu(self.nested, 1).nonzero()
        pairs = first * (2 * n_labels - first - 1) // 2 + second - first - 1
        return pairs, first, second


def _describe_unknown(label: Label, n_labels: int, names: Sequence[str] | None) -> str:
    if isinstance(label, int):
        return f"hierarchy has the label {label}, but positions run from 0 to {n_labels - 1}"
    if names is None:
        return f"hierarchy has the name {label!r}, but the labels have no names: give positions"
    return (
        f"hierarchy has the name {label!r}, which is not among the labels: correct it, or give "
        "that label to a training row"
    )


def _find_ancestors(
    edges: NDArray[np.int32], n_labels: int, names: Sequence[str] | None
) -> sparse.csr_array:
    parents_of: dict[int, list[int]] = {}
    for child, parent in edges.tolist():
        parents_of.setdefault(child, []).append(parent)
    try:
        top_down = list(TopologicalSorter(parents_of).static_order())
    except CycleError as error:
        cycle = [repr(label if names is None else names[label]) for label in error.args[1]]
        raise ValueError(f"hierarchy has a cycle: {' above '.join(cycle)}") from None
    ancestors_of: dict[int, set[int]] = {}
    rows: list[int] = []
    columns: list[int] = []
    for label in top_down:
        ancestors: set[int] = set()
        for parent in parents_of.get(label, []):
            ancestors |= {parent} | ancestors_of[parent]
        ancestors_of[label] = ancestors
        rows += [label] * len(ancestors)
        columns += ancestors
        require(
            len(rows) <= _MAX_ANCESTORS,
            f"the hierarchy is past the limit of {_MAX_ANCESTORS:,} ancestors of all labels",
        )
    cells = np.ones(len(rows), bool), (np.array(rows, np.intp), np.array(columns, np.intp))
    strict = sparse.csr_array(cells, (n_labels, n_labels))
    return strict + sparse.eye_array(n_labels, dtype=bool, format="csr")

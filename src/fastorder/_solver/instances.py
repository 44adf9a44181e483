"""Checked input for the solver."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ext.search.problem import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE
from .._ext.search.screen import PROBABILITY_FLOOR, SUM_SLACK
from .._variants import HEIGHTS, Variant, check_option, check_pair_limit, count_labels

# Leaves room for the expectation, whose weights may add up to a little over 1.
_LARGEST_REWARD = 1e300

_OTHER = "; solve_scores takes logits, log-probabilities and any other scores"
_ONLY_MINUS = "; the only such score is minus infinity, which forbids a state"


@dataclass(frozen=True)
class Instances:
    """A batch of instances. The kernels check the numbers in `values` as they read them."""

    values: NDArray[Any]  # (n, pairs, 3 or 4), float32 or float64, with any strides
    n_labels: int
    n_states: int
    height: int | None
    scoring: str  # "hamming", "subset", "reward" or "scores"
    reward: NDArray[np.float64] | None = None  # (1 or pairs, states, states)
    subset: NDArray[np.int64] | None = None  # the positions in `values` that count, if not all

    @classmethod
    def from_proba(
        cls, proba: ArrayLike, variant: Variant, reward: ArrayLike | None = None
    ) -> "Instances":
        values, n_labels = _read_batch(proba, "proba")
        if values.shape[2] < variant.n_states:
            raise ValueError(
                'proba has 3 states on its last axis, but preorders need 4; pass order="partial"'
            )
        if reward is None:
            return cls(values, n_labels, variant.n_states, variant.height, variant.target)
        if variant.target != "hamming":
            raise ValueError(f'reward needs target="hamming"; got target={variant.target!r}')
        tables = _read_reward(reward, values.shape[1], variant.n_states)
        return cls(values, n_labels, variant.n_states, variant.height, "reward", tables)

    @classmethod
    def from_scores(cls, scores: ArrayLike, height: int | None) -> "Instances":
        check_option("height", height, HEIGHTS)
        values, n_labels = _read_batch(scores, "scores")
        return cls(values, n_labels, values.shape[2], height, "scores")

    def __len__(self) -> int:
        return len(self.values if self.subset is None else self.subset)

    @property
    def chosen(self) -> NDArray[np.int64]:
        """Each instance's position in `values`."""
        return np.arange(len(self), dtype=np.int64) if self.subset is None else self.subset

    def take(self, positions: NDArray[np.int64]) -> "Instances":
        """Some of the instances, without a copy of their values."""
        return replace(self, subset=self.chosen[positions])

    @property
    def order(self) -> str:
        return "preorder" if self.n_states == 4 else "partial"

    def scores(self, instance: int) -> NDArray[np.float64]:
        """One instance's table of scores, `(pairs, states)`."""
        position = instance if self.subset is None else self.subset[instance]
        table = self.values[position].astype(np.float64)
        if table.shape[1] > self.n_states:
            table = np.column_stack([table[:, :2], table[:, 2] + table[:, 3]])
        if self.reward is not None:
            return (table[:, :, None] * self.reward).sum(axis=1)
        return np.log(np.maximum(table, PROBABILITY_FLOOR)) if self.scoring == "subset" else table

    def tolerance(self, loss: float) -> float:
        """The largest gap that counts as a proof."""
        is_absolute = self.scoring in ("hamming", "subset")
        return ABSOLUTE_TOLERANCE if is_absolute else RELATIVE_TOLERANCE * loss

    def raise_first_fault(self) -> NoReturn:
        """Name the first number that the kernels refuse."""
        name = "scores" if self.scoring == "scores" else "proba"
        for instance, values in enumerate(self.values):
            table = values.astype(np.float64)
            faults = [("not finite", ~(table < np.inf), _ONLY_MINUS)]
            if name == "proba":
                faults = [("not finite", ~np.isfinite(table), ""), ("negative", table < 0, _OTHER)]
            for cause, cells, advice in faults:
                if cells.any():
                    pair, state = np.argwhere(cells)[0]
                    raise ValueError(
                        f"{name}[{instance}, {pair}, {state}] is {cause}: {table[pair, state]:g} "
                        f"({self._describe(instance, pair)}){advice}"
                    )
            if name == "proba":
                with np.errstate(over="ignore"):
                    sums = table[:, :2].sum(axis=1) + table[:, 2:].sum(axis=1)
                is_off = np.abs(sums - 1) > SUM_SLACK
                if is_off.any():
                    pair = is_off.argmax()
                    raise ValueError(
                        f"proba[{instance}, {pair}] is not a distribution: it sums to "
                        f"{sums[pair]:g} ({self._describe(instance, pair)}){_OTHER}"
                    )
        raise ValueError(f"{name} changed while it was being solved")

    def check_objectives(self, objective: NDArray[np.float64]) -> None:
        """A search marks a sum that overflows with NaN."""
        overflows = np.isnan(objective)
        if overflows.any():
            instance = self.chosen[overflows.argmax()]
            raise ValueError(
                f"the objective of instance {instance} overflows: its scores add up to more than "
                "a float64 holds; divide them by a constant, which changes no order"
            )

    def _describe(self, instance: int, pair: int) -> str:
        first, second = np.triu_indices(self.n_labels, 1)
        return f"instance {instance}, labels {first[pair]} and {second[pair]}"


def _read_numbers(numbers: ArrayLike, name: str) -> NDArray[Any]:
    if np.ma.is_masked(numbers):
        raise ValueError(f"{name} has masked values")
    try:
        array = np.asarray(numbers)
    except ValueError as error:
        raise ValueError(f"{name} is not an array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers; got dtype {array.dtype}")
    return array


def _read_batch(batch: ArrayLike, name: str) -> tuple[NDArray[Any], int]:
    values = _read_numbers(batch, name)
    advice = _advise_on_square(values.shape, name)
    if values.ndim not in (2, 3) or values.shape[-1] not in (3, 4):
        raise ValueError(
            f"{name} must have shape (n, pairs, states) or (pairs, states), with 3 or 4 states; "
            f"got {values.shape}{advice}"
        )
    try:
        n_labels = count_labels(values.shape[-2])
    except ValueError as error:
        raise ValueError(f"{error}{advice}") from None
    check_pair_limit(n_labels)
    if values.dtype not in (np.float32, np.float64) or not values.flags.aligned:
        values = values.astype(np.float64)
    return values if values.ndim == 3 else values[None], n_labels


def _advise_on_square(shape: tuple[int, ...], name: str) -> str:
    """How to list the pairs of an array that has two axes of labels."""
    if len(shape) not in (3, 4) or shape[-1] not in (3, 4):
        return ""
    layouts = [
        (size, layout)
        for size, other, layout in [
            (shape[-3], shape[-2], f"{name}[..., i, j, :]"),
            (shape[0], shape[1], f"{name}[i, j].swapaxes(0, 1)"),  # preorder4mlc's
        ]
        if size == other
    ]
    if not layouts:
        return ""
    size, layout = layouts[0]
    return f". To list the pairs of a K by K table: i, j = np.triu_indices({size}, 1); {layout}"


def _read_reward(reward: ArrayLike, n_pairs: int, n_states: int) -> NDArray[np.float64]:
    tables = _read_numbers(reward, "reward").astype(np.float64, order="C")
    square = (n_states, n_states)
    if tables.shape not in (square, (n_pairs, *square)):
        raise ValueError(
            f"reward must have shape {square} or {(n_pairs, *square)}; got {tables.shape}"
        )
    is_valid = np.abs(tables) <= _LARGEST_REWARD
    if not is_valid.all():
        position = np.argwhere(~is_valid)[0]
        raise ValueError(
            f"reward{position.tolist()} is {tables[tuple(position)]:g}; rewards must be finite "
            f"and within {_LARGEST_REWARD:g} of 0"
        )
    return tables.reshape(-1, *square)

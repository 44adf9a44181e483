"""Where a study's instances come from: the generator, stored probabilities, or a data set."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

from .._estimators import OrderClassifier
from .._solver import Instances
from .._utils.threads import cut
from .._variants import N_STATES, Variant, count_pairs, count_rows_that_fit
from ..datasets import Dataset
from .generator import fill_proba

_TEST_SHARE = 0.3  # as in the paper


class Source(NamedTuple):
    """`take` gives the pair probabilities for a number of labels and a slice of the instances.

    Its next call may overwrite them.
    """

    take: Callable[[int, slice], NDArray[Any]]
    n_instances: int


def from_generator(n: int, noise: float, seed: int) -> Source:
    if not 0 <= noise <= 0.5:
        raise ValueError(f"noise must be between 0 and 0.5; got {noise}")
    # Getting new memory from the system would take longer than filling it.
    memory = np.empty(0, np.float32)

    def take(n_labels: int, rows: slice) -> NDArray[Any]:
        nonlocal memory
        shape = rows.stop - rows.start, count_pairs(n_labels), N_STATES["preorder"]
        if len(memory) < math.prod(shape):
            memory = np.empty(math.prod(shape), np.float32)
        proba = memory[: math.prod(shape)].reshape(shape)
        fill_proba(proba, n_labels, noise, seed, rows.start)
        return proba

    return Source(take, n)


def from_corpus(proba: NDArray[Any], n: int, seed: int) -> tuple[Source, int]:
    """The corpus on random subsets of its labels, and its number of labels."""
    batch = Instances.from_proba(proba, Variant())
    if len(batch.values) == 0:
        raise ValueError("the corpus has no instances")

    def take(n_labels: int, rows: slice) -> NDArray[Any]:
        return batch.values[rows].take(_choose_pairs(batch.n_labels, n_labels, seed), axis=1)

    return Source(take, min(n, len(batch.values))), batch.n_labels


def from_data(data: Dataset, learner: str, n: int, seed: int, verbose: bool) -> Source:
    """The test rows of a model that is fitted here, on random subsets of the labels."""
    X = data.X if data.texts is None else np.array(data.texts, object)
    X, X_test, Y, _ = train_test_split(X, data.Y, test_size=_TEST_SHARE, random_state=seed)
    model = OrderClassifier(learner, random_state=seed, verbose=verbose).fit(X, Y)
    all_labels = Y.shape[1]
    n = min(n, X_test.shape[0])
    step = count_rows_that_fit(count_pairs(all_labels) * N_STATES["preorder"])
    if n <= step:
        source, _ = from_corpus(model.predict_pair_proba(X_test[:n]), n, seed)
        return source

    def take(n_labels: int, rows: slice) -> NDArray[Any]:
        pairs = _choose_pairs(all_labels, n_labels, seed)
        blocks = [
            model.predict_pair_proba(X_test[rows][block]).take(pairs, axis=1)
            for block in cut(rows.stop - rows.start, step)
        ]
        return np.concatenate(blocks)

    return Source(take, n)


def _choose_pairs(all_labels: int, n_labels: int, seed: int) -> NDArray[np.intp]:
    """The pairs of a random subset. Labels keep their order, so pairs keep their orientation."""
    is_chosen = np.random.default_rng([seed, n_labels]).permutation(all_labels) < n_labels
    first, second = np.triu_indices(all_labels, 1)
    return np.flatnonzero(is_chosen[first] & is_chosen[second])

"""The scores of rankings, against their definitions and SciPy."""

import numpy as np
import pandas as pd
import pytest
from ranking import all_rankings, delete, score_matrix
from scipy.stats import kendalltau

from fastorder import Orders
from fastorder.metrics import kendall_tau, tau_x

RANDOM = np.random.default_rng(0)
TRUE, PREDICTED = RANDOM.integers(5, size=(2, 30, 9))
WEIGHTS = RANDOM.random(30)
both = pytest.mark.parametrize("metric", [tau_x, kendall_tau])


@pytest.mark.parametrize(("deleted", "mark"), [(0, np.nan), (0.7, np.nan), (0.7, np.inf)])
def test_tau_x_is_the_mean_product_over_known_pairs(deleted, mark):
    ranks = delete(TRUE, deleted, mark=mark)
    true = score_matrix(ranks)
    sums, counts = (true * score_matrix(PREDICTED)).sum((1, 2)), abs(true).sum((1, 2))
    expected = np.average(sums[counts > 0] / counts[counts > 0], weights=WEIGHTS[counts > 0])
    assert tau_x(ranks, PREDICTED, sample_weight=WEIGHTS) == pytest.approx(expected)


@pytest.mark.parametrize("deleted", [0, 0.2])
def test_kendall_tau_is_scipy_s(deleted):
    true = delete(TRUE, deleted)
    rows = [kendalltau(*row, nan_policy="omit")[0] for row in zip(true, PREDICTED, strict=True)]
    expected = np.average(rows, weights=WEIGHTS)
    assert kendall_tau(true, PREDICTED, sample_weight=WEIGHTS) == pytest.approx(expected)


def test_without_ties_the_two_agree():
    for ranks in all_rankings(4, ties=False):
        assert tau_x([1, 2, 3, 4], ranks) == pytest.approx(kendall_tau([1, 2, 3, 4], ranks))


@both
def test_edges(metric):
    assert metric(TRUE, Orders.from_ranks(TRUE)) == pytest.approx(1)
    assert metric([1, 2, np.inf], [3, 2, 1]) == -1
    assert metric([[4], [2]], [[1], [1]]) == metric([5, 5], [1, 1]) == 1
    assert metric([1, 2], [1, 1]) == metric([1, 1], [1, 2]) == 0
    assert metric(*[np.arange(2048)] * 2) == 1


@both
@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ([1, 2], [1, 2, 3], "y_true has shape"),
        (TRUE[:0], TRUE[:0], "no rows"),
        ([1, 2], [1, np.nan], r"y_pred\[0, 1\] is NaN"),
        ([1, np.nan], [1, 2], "nothing to score"),
        ([1, "b"], [1, 2], r"y_true\[1\] is 'b'"),
        (pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"b": [2], "a": [1]}), "their order"),
    ],
)
def test_bad_input_is_named(metric, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        metric(true, predicted)

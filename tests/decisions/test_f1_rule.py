"""`rule="f1"` against enumeration of all label vectors."""

from itertools import accumulate, product

import numpy as np
import pytest
from learning import small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

from fastorder._decisions.f1 import maximise_f1


def decide(marginals, empty):
    table, empty = np.atleast_2d(marginals).astype(float), np.atleast_1d(empty).astype(float)
    labels = maximise_f1(table, empty, 2)
    assert_array_equal(maximise_f1(sparse.csr_array(table), empty, 1).toarray(), labels)
    return labels


def list_vectors(n_labels):
    return np.array(list(product([0, 1], repeat=n_labels)))


def predict_with_forest(chances):
    """Each row of `chances` becomes a leaf, as the weights of all label vectors."""
    n, n_vectors = chances.shape
    rows, trees = np.arange(n)[:, None], {"n_estimators": 1, "bootstrap": False}
    Y = np.tile(list_vectors(n_vectors.bit_length() - 1), (n, 1))
    model = small("joint-forest", estimator_params=trees, rule="f1")
    return model.fit(rows.repeat(n_vectors, axis=0), Y, chances.ravel()).predict(rows)


def assert_best(predicted, chances):
    """`chances` has a row for each prediction, and a column for each of `list_vectors`."""
    vectors = list_vectors(predicted.shape[1])
    sizes = vectors.sum(axis=1)[:, None] + vectors.sum(axis=1)
    expected = chances @ np.where(sizes, 2 * vectors @ vectors.T / np.maximum(sizes, 1), 1)
    own = predicted @ 2 ** np.arange(predicted.shape[1])[::-1]
    assert_allclose(expected[np.arange(len(own)), own], expected.max(axis=1), atol=1e-9)


@pytest.mark.parametrize("n_labels", range(1, 9))
def test_no_vector_expects_more(n_labels):
    random = np.random.default_rng(n_labels)
    vectors = list_vectors(n_labels)
    q = random.random((500, n_labels)) ** random.choice([0.2, 1, 4], (500, 1))
    q[:100] = np.maximum(q[:100].round(1), np.eye(n_labels)[0] / 10)
    q[100:200] *= 1e-4
    chances = np.where(vectors, q[:, None], 1 - q[:, None]).prod(axis=2)
    empty = random.random(500) * random.choice([0, 0.5, 1], 500)
    chances *= ((1 - empty) / chances[:, 1:].sum(axis=1))[:, None]
    chances[:, 0] = empty
    predicted = decide(chances @ vectors, empty)
    assert_best(predict_with_forest(chances[::10]), chances[::10])
    assert_best(predicted, chances)
    assert {0, 1, n_labels} <= set(predicted.sum(axis=1))


def test_the_chance_of_an_empty_row_decides():
    marginals = [[0.2, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]] * 2
    assert_array_equal(decide(marginals, [0, 0.5]).any(axis=1), [True, False])


def test_certain_rows():
    marginals = [[0, 0, 0], [1, 1, 1], [0, 1, 0]]
    assert_array_equal(decide(marginals, [1, 0, 0]), marginals)


@pytest.mark.parametrize(("high", "low"), [(0.9, 0.05), (0.6, 0.2), (0.6, 0.3), (0.45, 0.01)])
def test_hundreds_of_labels_of_two_probabilities(high, low):
    # The counts of each kind, inside and outside the prediction, are binomial.
    def expect(n_high, n_low):
        def total(n_first, n_second):
            first = stats.binom.pmf(np.arange(n_first + 1), n_first, high)
            return np.convolve(first, stats.binom.pmf(np.arange(n_second + 1), n_second, low))

        hits, misses = total(n_high, n_low), total(100 - n_high, 400 - n_low)
        found, missed = np.ogrid[: len(hits), : len(misses)]
        return hits @ (2 * found / (n_high + n_low + found + missed)) @ misses

    (labels,) = decide([low] * 400 + [high] * 100, 0)
    others = [expect(n, 0) for n in range(10, 101, 10)] + [
        expect(100, n) for n in range(0, 401, 20)
    ]
    assert expect(labels[400:].sum(), labels[:400].sum()) >= max(others) - 1e-9


def expect_of_likeliest(q):
    """The expected F1 of the first 0, 1, ... of independent labels, given that one is present."""

    def count(chances):
        return list(accumulate(([1 - p, p] for p in chances), np.convolve, initial=np.ones(1)))

    expected = [0]
    for size, (hits, misses) in enumerate(zip(count(q), count(q[::-1])[::-1], strict=True)):
        found, missed = np.ogrid[: len(hits), : len(misses)]
        if size:
            expected.append(hits @ (2 * found / (size + found + missed)) @ misses)
    return np.array(expected) / (1 - np.prod(1 - q))


@pytest.mark.parametrize("n_labels", [9, 30, 100, 250])
@pytest.mark.parametrize("centre", [-7, -4, -1, 3])
def test_no_number_of_the_likeliest_labels_expects_more(n_labels, centre):
    random = np.random.default_rng(n_labels)
    for spread in (0.3, 1, 3):
        q = np.sort(special.expit(random.normal(centre, spread, n_labels)))[::-1]
        expected = expect_of_likeliest(q)
        (labels,) = decide(q / (1 - np.prod(1 - q)), 0)
        assert labels[: labels.sum()].all()
        assert expected[labels.sum()] > expected.max() - 1e-12


def test_a_hundred_thousand_labels_in_one_row():
    # The count hardly varies, so F1 is about 0.8, and a label pays if it has half that marginal.
    marginals = np.repeat([0.8, 0.41, 0.39, 0.05], [20_000, 100, 100, 80_000])
    assert_array_equal(decide(marginals, 0)[0], marginals > 0.4)

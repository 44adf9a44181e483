"""A joint forest whose training labels have unknown cells."""

import numpy as np
import pytest
from learning import make_problem, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastorder._labels import UNKNOWN
from fastorder._learners.joint_forest.growth import JointSettings, grow_trees
from fastorder._learners.joint_forest.guides import Guide
from fastorder._learners.joint_forest.model import JointForest
from fastorder._saving import Stored


@pytest.fixture(scope="module")
def problem():
    """X, the table, and what makes a forest of the same trees for any table."""
    X, Y, _ = make_problem(5, n=120)
    X, table = np.float32(X), np.uint8(Y)
    table[np.random.default_rng(0).random(Y.shape) < [0, 0.3, 0.6, 0.95, 1]] = UNKNOWN
    settings = JointSettings(n_estimators=6, min_samples_leaf=2, random_state=0)
    trees = list(grow_trees(settings, X, Guide.of(Y, None), None, 1, 0))

    def make(cells):
        return JointForest.from_trees(trees, sparse.csc_array(cells, dtype=np.uint8), X.shape[1], 4)

    return X, table, make


@pytest.mark.parametrize("method", ["marginals", "out_of_bag_marginals"])
def test_marginals_are_frequencies_among_the_known_cells(problem, method):
    X, table, make = problem
    found, ones, known = (
        getattr(make(cells), method)(X, 1) for cells in (table, table == 1, table != UNKNOWN)
    )
    overall = (table == 1).sum(axis=0) / np.maximum((table != UNKNOWN).sum(axis=0), 1)
    is_mostly_known, is_unknown = known > 0.5, known == 0

    assert_array_equal(found[:, 0], ones[:, 0])
    assert_array_equal(np.isnan(found), np.isnan(ones))
    assert_allclose(
        found[is_mostly_known], ones[is_mostly_known] / known[is_mostly_known], atol=0.02
    )
    assert is_unknown[:, 3].any()
    assert_allclose(found[is_unknown], np.broadcast_to(overall, found.shape)[is_unknown])


def test_an_unknown_cell_is_not_taken_for_a_0():
    X = np.arange(600)[:, None] % 2
    Y = np.hstack([X, 1 - X]).astype(float)
    Y[np.random.default_rng(0).random(Y.shape) < 0.7] = np.nan
    model = small("joint-forest").fit(X, Y)
    assert_allclose(model.predict_marginals([[1], [0]]), np.eye(2), atol=0.1)


def read(kinds, arrays, X):
    return JointForest.from_arrays(Stored(kinds, arrays, X.shape[1], 5, 4))


def test_it_is_stored_under_a_kind_of_its_own(problem):
    X, table, make = problem
    kinds, arrays = make(table).to_arrays()
    assert kinds == {"labels": "joint-unknown"}
    assert_array_equal(
        read(kinds, arrays, X).sparse_marginals(X, 1).toarray(), make(table).marginals(X, 1)
    )
    with pytest.raises(ValueError, match="marginals only"):
        read(kinds, arrays, X).pair_proba(X, 1)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("labels", lambda labels: labels + 1),
        ("frequencies", lambda shares: shares[1:]),
        ("frequencies", lambda shares: shares * np.nan),
    ],
)
def test_damaged_arrays_are_refused(problem, name, damage):
    X, table, make = problem
    kinds, arrays = make(table).to_arrays()
    arrays[f"labels/{name}"] = damage(arrays[f"labels/{name}"])
    with pytest.raises(ValueError, match=name[:7]):
        read(kinds, arrays, X)

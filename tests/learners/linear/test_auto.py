"""The learner "auto", and its kernel against scikit-learn's kernel ridge regression."""

from dataclasses import replace

import numpy as np
import pytest
from learning import assert_kept, assert_sound, generate, make_problem, small
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score

from fastorder._learners import Holdout, auto
from fastorder._learners.linear import direct
from fastorder._learners.linear.features import Features
from fastorder._learners.linear.kernel import fit_kernel
from fastorder._learners.linear.model import KernelModel, LinearModel
from fastorder._learners.registry import make_learner
from fastorder._saving import Stored


def make_rings(n, seed=0):
    """Labels that no linear model can learn."""
    X = np.random.default_rng(seed).normal(size=(n, 3))
    return X, np.c_[np.hypot(X[:, 0], X[:, 1]) < 1.2, X[:, 0] * X[:, 2] > 0].astype(int)


def fit_ridge(X, Y, weights=None, groups=None):
    holdout = Holdout(np.random.RandomState(0), 5, groups)
    labels = sparse.csc_array(Y.astype(np.uint8))
    return make_learner("auto").fit_held_out(X.astype(np.float32), labels, weights, holdout)[1]


@pytest.mark.parametrize("size", [1, 4])
def test_the_kernel_and_its_held_out_scores_are_kernel_ridge(size, monkeypatch):
    monkeypatch.setattr(direct, "choose_penalty", lambda *_: 0.1)
    X, Y = make_rings(120)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(X))
    groups = np.arange(len(X)) // size
    scored = fit_ridge(X, Y, weights, groups)
    points = X / np.sqrt(3 * np.cov(X.T, aweights=weights, ddof=0).diagonal())
    # A large constant in the kernel is a free intercept.
    kernel = 1 / (1 + cdist(points, points, "sqeuclidean")) + 1e5

    def predict(seen):
        ridge = KernelRidge(0.1, kernel="precomputed")
        return ridge.fit(kernel[seen][:, seen], Y[seen], weights[seen]).predict(kernel[:, seen])

    assert_allclose(scored.scorer.scores(X, 1), predict(groups >= 0), atol=1e-3)
    for row in (0, 50, 119):
        seen = groups != groups[row]
        shift = np.average(Y, 0, weights) - np.average(Y[seen], 0, weights[seen])
        assert_allclose(scored.scores[row], predict(seen)[row] + shift, atol=1e-3)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_matrix])
def test_the_kernel_gives_sparse_rows_the_scores_of_dense_ones(form):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 60)) * (random.random((150, 60)) < 0.04)
    X[0] = 1  # too full for a sparse product
    X[1, 0] = np.nan
    labels = sparse.csc_array((X[:, :3] > 0).astype(np.uint8))
    weights = np.ones(len(X))

    def fit(X):
        holdout = Holdout(np.random.RandomState(0), 5, None)
        return fit_kernel(X, Features.of(X, weights), labels, weights, holdout)

    expected, found = fit(X), fit(form(X))
    assert_allclose(found.scores, expected.scores, atol=1e-4)
    for rows in (slice(None), slice(0, 1), slice(1, 2)):
        scores = found.scorer.scores(form(X[rows]), 1)
        assert_allclose(scores, found.scorer.scores(X[rows], 1), atol=1e-12)


def test_held_out_errors_choose_between_kernel_and_line():
    assert isinstance(fit_ridge(*make_rings(200)).scorer, KernelModel)
    words = np.random.default_rng(0).random((200, 60)) < 0.2
    assert isinstance(fit_ridge(words, words[:, :3]).scorer, LinearModel)


def test_past_its_limit_the_kernel_takes_whole_groups(monkeypatch):
    monkeypatch.setattr(auto, "_KERNEL_ROWS", 301)
    X, Y = make_rings(400)
    chance = np.random.default_rng(1).random((400, 1)) < 0.5
    groups = np.arange(800) // 2
    labels = np.c_[Y, chance][groups]
    scored = fit_ridge(X[groups], labels, groups=groups)
    assert scored.scorer.points.shape[1] == 300
    *rings, noise = roc_auc_score(labels, scored.scores, average=None)
    assert min(rings) > 0.9
    assert noise < 0.6


@pytest.mark.parametrize(
    "change",
    [
        sparse.csr_array,
        lambda X: X * [1e30, 1, 1e-30],
        lambda X: X + 1e4,
        lambda X: np.where(np.arange(X.size).reshape(X.shape) % 50, X, np.nan),
        lambda X: np.where(np.arange(X.size).reshape(X.shape) % 50, X, -3e38),
        lambda X: np.c_[X, np.ones(len(X)), np.full(len(X), np.nan)],
    ],
    ids=["sparse", "scales", "offset", "NaN", "outliers", "constants"],
)
def test_it_takes_what_a_forest_takes(change, tmp_path):
    X, Y = make_rings(500)
    X = change(X)
    ridge = fit_ridge(X[:300], Y[:300]).scorer
    assert roc_auc_score(Y[300:], ridge.scores(X[300:], 1)) > 0.93
    model = small("auto").fit(X[:300], Y[:300])
    assert (model.predict(X[300:]) == Y[300:]).mean() > 0.88
    assert_kept(model, X[300:310], tmp_path / "model")


@pytest.mark.parametrize("learner", ["auto", "linear"])
@pytest.mark.parametrize(("n", "width"), [(1, 5), (2, 5), (20, 5), (20, 0)])
def test_next_to_no_data_gives_a_sound_model(n, width, learner):
    X, Y, X_test = make_problem(n=n)
    X[:, width:] = 1
    gaps = Y.astype(float)
    gaps[1:, 0] = gaps[:, 1] = np.nan
    for labels in (Y, gaps):
        assert_sound(small(learner).fit(X, labels), X_test)
    assert small(learner).fit(X, Y[:, :1]).predict(X_test).shape == (20, 1)


def test_unknown_cells_and_rows_of_no_weight_do_not_mislead_the_kernel():
    X, Y = make_rings(600)
    given = np.where(np.arange(600)[:, None] < [300, 600], Y, 2)
    given[400:, 1] ^= 1
    weights = np.where(np.arange(600) < 400, 1.5, 1e-300)
    X_test, truth = make_rings(200, seed=1)
    scores = fit_ridge(X, given, weights).scorer.scores(X_test, 1)
    assert ((scores > 0.5) == truth).mean(axis=0).min() > 0.88


def test_past_the_limit_of_coefficients_the_forest_stands_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(auto, "MAX_COEFFICIENTS", 5)
    X, Y = make_rings(400)
    model = small("auto").fit(X[:300], Y[:300])
    assert (model.predict(X[300:]) == Y[300:]).mean() > 0.85
    assert_kept(model, X[300:], tmp_path / "model")


def test_noise_is_found():
    X, chances, Y = generate(1000, 0.2)
    model = small("auto", noise="auto").fit(X, Y)
    assert model.noise_ == pytest.approx(0.2, abs=0.04)
    assert abs(model.predict_marginals(X) - chances).mean() < 0.08


@pytest.mark.parametrize("name", ["coefficients", "bounds", "factors", "points"])
def test_damaged_arrays_are_refused(name):
    stored = Stored(*fit_ridge(*make_rings(100)).scorer.to_arrays(), 3, 2, 2)
    KernelModel.from_arrays(stored)
    array = stored.arrays[f"labels/{name}"]
    for damaged in (array[1:], array[None], array.astype(np.int8), array * np.nan):
        arrays = stored.arrays | {f"labels/{name}": damaged}
        with pytest.raises(ValueError, match="must"):
            KernelModel.from_arrays(replace(stored, arrays=arrays))

"""Who grows the random forests, on which workers, and how a fit is watched and stopped."""

import _thread
import threading
import tracemalloc
from contextlib import nullcontext

import joblib
import numpy as np
import pytest
from learning import make_problem, marginals, small
from numpy.testing import assert_allclose, assert_array_equal
from same_trees import HAS_SAME_TREES, forbid_scikit_learn
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from fastorder import OrderRanker, baselines
from fastorder._learners.pairwise import costs
from fastorder._learners.random_forest import learner as forest

X, Y, X_TEST = make_problem(4, n=90)


class Plain(RandomForestClassifier):
    """A subclass is fitted by scikit-learn."""


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", baselines.__all__)
def test_the_baselines_grow_the_same_forests_natively(name, form, monkeypatch):
    def fit(estimator):
        model = getattr(baselines, name)(estimator(3), random_state=6)
        wanted = {"n_jobs": 1, "n_chains": 2}
        model.set_params(**{key: wanted[key] for key in wanted.keys() & model.get_params()})
        return marginals(model.fit(form(X), Y), X_TEST)

    expected = fit(Plain)
    forbid_scikit_learn(monkeypatch)
    assert_allclose(fit(RandomForestClassifier), expected, rtol=0, atol=1e-12)


same_trees = pytest.mark.skipif(not HAS_SAME_TREES, reason="older versions weigh rows otherwise")


@same_trees
@pytest.mark.filterwarnings("error", "ignore:Some inputs do not have OOB")
@pytest.mark.parametrize(
    "params",
    [
        {"verbose": 1},
        {"ccp_alpha": 0, "min_weight_fraction_leaf": 0, "min_impurity_decrease": 0},
        {"ccp_alpha": np.float32(0), "criterion": np.str_("gini"), "n_jobs": 1},
        {"oob_score": True},
        {"warm_start": True},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3, 1: 0.5}},
        {"class_weight": {0: 0}},
        {"class_weight": {0: 3}, "bootstrap": False},
        {"max_samples": 0.5},
        {"max_samples": 20, "class_weight": "balanced"},
        {"min_impurity_decrease": 0.02},
    ],
    ids=str,
)
def test_what_leaves_the_trees_within_reach_is_grown_natively(params, monkeypatch):
    expected = small(Plain(3, **params)).fit(X, Y).predict_pair_proba(X_TEST)
    forbid_scikit_learn(monkeypatch)
    for model in (
        small(RandomForestClassifier(3, **params)),
        small(estimator_params={"n_estimators": 3, **params}),
    ):
        assert_allclose(model.fit(X, Y).predict_pair_proba(X_TEST), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("params", "weights", "cause"),
    [
        ({"criterion": "entropy"}, None, "criterion='entropy'"),
        ({"class_weight": "balanced_subsample"}, None, "class_weight='balanced_subsample'"),
        ({"class_weight": "balanced", "bootstrap": False}, None, "class_weight.*bootstrap=False"),
        ({"max_leaf_nodes": 4}, None, "max_leaf_nodes=4"),
        ({"min_weight_fraction_leaf": 0.1}, None, "min_weight_fraction_leaf=0.1"),
        ({"ccp_alpha": 0.02, "max_leaf_nodes": 4}, None, "ccp_alpha=0.02 and max_leaf_nodes=4"),
        ({"bootstrap": False}, np.linspace(0.1, 3, len(X)), "fractional sample_weight"),
        ({"bootstrap": False}, np.linspace(1, 1e9, len(X)).round(), "total weight"),
    ],
)
def test_anything_else_goes_to_scikit_learn_with_one_warning(params, weights, cause, monkeypatch):
    def fit(kind):
        # A partial order fits forests twice: for the pairs, and for the labels.
        model = small(kind(2, **params), order="partial")
        return model.fit(X, Y[:, :2], weights).predict_pair_proba(X_TEST)

    monkeypatch.setattr(forest, "_grow_piece", None)
    with pytest.warns(UserWarning, match=cause) as caught:
        ours = fit(RandomForestClassifier)
    assert [warning.filename for warning in caught] == [__file__]
    assert_allclose(ours, fit(Plain), rtol=0, atol=1e-12)


@pytest.mark.parametrize("options", [{"noise": "auto"}, {"noise": 0.1}, {"per": "label"}], ids=str)
def test_a_calibrated_fit_warns_once_too(options):
    model = small(estimator_params={"n_estimators": 4, "criterion": "entropy"}, **options)
    with pytest.warns(UserWarning, match="criterion") as caught:
        model.fit(X, Y)
    assert len(caught) == 1


def test_a_class_weight_of_nothing_but_zeros_is_refused():
    with pytest.raises(ValueError, match="class_weight gives no weight"):
        small(estimator_params={"class_weight": dict.fromkeys(range(4), 0)}).fit(X, Y)


@same_trees
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("params", [{}, {"class_weight": "balanced"}], ids=str)
@pytest.mark.parametrize("case", ["per label", "unknown", "unknown per label", "ranks"])
def test_every_use_of_the_forests_grows_scikit_learn_s_natively(case, params, monkeypatch):
    gaps = np.where(np.random.default_rng(0).random(Y.shape) < 0.2, np.nan, 0)
    params = {"n_estimators": 12, **params}

    def fit():
        if case == "ranks":
            ranker = OrderRanker("forest", estimator_params=params, n_jobs=1, random_state=6)
            return ranker.fit(X, Y + Y[::-1] + gaps).predict_pair_proba(X_TEST)
        model = small(estimator_params=params, per="label" if "label" in case else "pair")
        return model.fit(X, Y + gaps if "unknown" in case else Y).predict_pair_proba(X_TEST)

    with monkeypatch.context() as patch:
        patch.setattr(forest.ForestLearner, "_grows_natively", lambda *arguments: False)
        expected = fit()
    forbid_scikit_learn(monkeypatch)
    assert_allclose(fit(), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "params",
    [
        {"n_estimators": 0},
        {"n_estimators": 2.0},
        {"max_features": "auto"},
        {"max_features": 1.5},
        {"max_depth": 0},
        {"min_samples_leaf": 1.0},
        {"min_samples_split": 1},
        {"bootstrap": "yes"},
        {"class_weight": "even"},
        {"max_samples": 0},
        {"min_impurity_decrease": -1},
        {"verbose": -1},
    ],
    ids=str,
)
def test_a_wrong_value_is_named(params):
    with pytest.raises(ValueError, match=f"The '{next(iter(params))}' parameter"):
        small(estimator_params=params).fit(X, Y)


@pytest.mark.parametrize("features", [X, X > 0, sparse.csr_array(X * (X > 1.3))], ids=type)
def test_threads_and_pieces_change_no_byte(features, monkeypatch):
    def fit(n_jobs):
        model = small(estimator_params={"n_estimators": 9, "max_depth": 4}, n_jobs=n_jobs)
        return model.fit(features, Y)._fitted.model.to_arrays()[1]

    expected = fit(1)
    found = [fit(3)]
    monkeypatch.setattr(forest, "_BLOCK_TARGETS", 4)
    monkeypatch.setattr(forest, "_PIECE_ROWS", 1000)
    monkeypatch.setattr("fastorder._learners.random_forest.columns._BLOCK_CELLS", 100)
    for arrays in [*found, fit(1), fit(2)]:
        for name, array in expected.items():
            assert arrays[name].tobytes() == array.tobytes()


def test_the_trees_grow_on_a_cluster_s_workers(monkeypatch):
    distributed = pytest.importorskip("distributed")
    forbid_scikit_learn(monkeypatch)
    expected = small().fit(X, Y).predict_pair_proba(X_TEST)
    list_paths, workers = forest.usable_paths, []

    def note_worker():
        workers.append(distributed.get_worker().address)
        return list_paths()

    monkeypatch.setattr(forest, "usable_paths", note_worker)
    options = {"processes": False, "n_workers": 2, "host": "127.0.0.1", "protocol": "tcp"}
    with (
        distributed.Client(
            **options, dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False}
        ),
        joblib.parallel_config(backend="dask"),
    ):
        model = small(n_jobs=-1).fit(X, Y)
    assert len(workers) > 1
    assert_array_equal(model.predict_pair_proba(X_TEST), expected)


@pytest.mark.parametrize("n_labels", [2, 4, 9])
def test_progress_moves_before_the_first_forest_is_whole(n_labels, monkeypatch):
    monkeypatch.setattr(forest, "_PIECE_ROWS", 1)
    steps, totals = [], []

    def progress(title, total, unit, verbose):
        totals.append(total)
        return nullcontext(steps.append)

    monkeypatch.setattr(costs, "progress", progress)
    small(verbose=1).fit(*make_problem(n_labels)[:2])
    assert np.count_nonzero(steps) >= 4
    assert totals == [sum(steps)]


@pytest.mark.parametrize("values", ["ones", "numbers", "nan"])
def test_sparse_features_are_never_dense_whole(values):
    random = np.random.default_rng(0)
    features = sparse.random(2000, 4000, 0.004, "csr", np.float32, random)
    features.data[:: 9 if values == "nan" else 1] = {"ones": 1, "nan": np.nan}.get(
        values, features.data
    )
    labels = random.random((2000, 2)) < 0.1
    model = small(estimator_params={"n_estimators": 1})
    tracemalloc.start()
    try:
        model.fit(features, labels)
        assert tracemalloc.get_traced_memory()[1] < 2000 * 4000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "make",
    [
        lambda: np.arange(100_000)[:, None],
        lambda: sparse.eye(100_000, format="csr"),
        lambda: np.tri(3000, dtype=np.float32),
    ],
    ids=["dense", "sparse", "two-valued"],
)
def test_ctrl_c_stops_the_trees_that_are_growing(make, n_jobs, monkeypatch):
    # With labels that alternate, each split parts a single row from the rest.
    features, results = make(), []
    labels = np.arange(features.shape[0])[:, None] % 2
    grow, timer = forest._grow_piece, threading.Timer(0.02, _thread.interrupt_main)
    first = threading.Lock()

    def interrupted(*arguments):
        if first.acquire(blocking=False):
            timer.start()
        results.append(grow(*arguments))

    monkeypatch.setattr(forest, "_grow_piece", interrupted)
    params = {"n_estimators": 2000, "max_features": None, "bootstrap": False}
    with pytest.raises(KeyboardInterrupt):
        small(estimator_params=params, n_jobs=n_jobs).fit(features, labels)
    assert results
    assert all(result is None for result in results)
    assert not [thread for thread in threading.enumerate() if "fastorder" in thread.name]

"""The warning of a long fit and the refusal of a huge one, on a made-up clock and memory."""

import itertools
import re
import sys
import threading
import warnings
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from learning import make_problem, small
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from fastorder import OrderClassifier
from fastorder._learners.base import Holdout
from fastorder._learners.pairwise import costs
from fastorder._learners.pairwise.learner import SeparateLearner
from fastorder._learners.random_forest import learner as forest
from fastorder._utils.memory import find_memory_limit, measure_bytes
from fastorder._utils.progress import silence

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def clock(monkeypatch):
    """Each piece of work on one thread takes `clock.seconds`. `clock.pieces` counts them."""
    clock = SimpleNamespace(seconds=0, pieces=0)
    readings = itertools.count(1)

    def read():
        reading = next(readings)
        clock.pieces = reading // 2
        return reading * clock.seconds

    monkeypatch.setattr(costs, "time", SimpleNamespace(perf_counter=read))
    return clock


def limit_memory(monkeypatch, n_bytes):
    monkeypatch.setattr(costs, "_SMALL_BYTES", 0)
    monkeypatch.setattr(costs, "find_memory_limit", lambda: n_bytes)


def test_a_long_fit_is_announced_at_once_with_its_time_and_a_faster_learner(clock):
    clock.seconds = 20
    message = r'each pair, 45 in all, will take about 15 minutes and 1 MB.*"joint-forest"'
    with pytest.raises(UserWarning, match=message):
        OrderClassifier(GaussianNB(), n_jobs=1).fit(*make_problem(10)[:2])
    assert clock.pieces == 1


@pytest.mark.parametrize("learner", ["forest", "extra-trees", "lightgbm"])
@pytest.mark.parametrize("options", [{"order": "partial"}, {"per": "label"}, {"calibrate": True}])
def test_each_learner_warns_once_and_only_of_a_long_fit(clock, learner, options):
    X, Y, _ = make_problem(3)
    model = small(learner, n_jobs=1, **options)
    expected = model.fit(X, Y).predict_marginals(X)
    clock.seconds = 100
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(record=True) as seen:
        patch.setattr(forest, "_PIECE_ROWS", 1)
        warnings.simplefilter("always")
        model.fit(X, Y)
    assert ["will take about" in str(warning.message) for warning in seen] == [True]
    assert seen[0].filename == __file__
    np.testing.assert_array_equal(model.predict_marginals(X), expected)


def test_the_folds_of_a_calibration_count(clock):
    """Five labels take 25 seconds, and five times that with their folds."""
    clock.seconds = 5
    X, Y, _ = make_problem(5)
    learner = SeparateLearner(GaussianNB(), n_jobs=1)
    Y = sparse.csc_array(Y, dtype=np.uint8)
    learner.fit(X, Y, None, "labels")
    with pytest.raises(UserWarning, match=r'each label, 5 in all, .* 2 minutes.*"linear"'):
        learner.fit_held_out(X, Y, None, Holdout(np.random.RandomState(0), n_folds=5))
    assert clock.pieces == 5 + 1


def test_workers_share_the_time():
    pairs = [(0, 1)] * 100
    for n_workers, outcome in ((4, nullcontext()), (2, pytest.warns(match="100 seconds"))):
        with outcome, costs.Tracker(costs.Forecast(), pairs, n_workers, verbose=0) as tracker:
            tracker.add_size(1, 1, 1)
            tracker.add_work(1, 2.0)


def test_a_slow_first_call_is_no_reason_to_warn():
    with costs.Tracker(costs.Forecast(), [(0, 1)] * 5000, 1, verbose=0) as tracker:
        tracker.add_size(1, 1, 1)
        for seconds in [0.5] + [0.001] * 4999:
            tracker.add_work(1, seconds)


@pytest.mark.parametrize(
    ("seconds", "is_terminal", "setting", "has_bar"),
    [
        (20, True, nullcontext, True),
        (20, False, nullcontext, False),
        (20, True, silence, False),
        (1, True, nullcontext, False),
    ],
)
def test_a_long_fit_shows_progress_on_a_terminal(
    clock, capsys, monkeypatch, seconds, is_terminal, setting, has_bar
):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread shows a bar")
    clock.seconds = seconds
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with setting(), warnings.catch_warnings(action="ignore"):
        OrderClassifier(GaussianNB(), n_jobs=1).fit(*make_problem(5)[:2])
    assert ("9/9" in capsys.readouterr().err) == has_bar


@pytest.mark.parametrize("learner", ["forest", "extra-trees"])
def test_a_model_is_refused_early_if_it_is_too_large_and_only_then(clock, monkeypatch, learner):
    random = np.random.default_rng(0)
    X, Y = random.random((100, 3)), random.random((100, 12)) < 0.5
    monkeypatch.setattr(forest, "_PIECE_ROWS", 1)
    model = small(learner, estimator_params={"n_estimators": 3}, n_jobs=1)
    n_bytes = model.fit(X, Y)._fitted.model.pairs.forests.splits.nbytes
    n_pieces = clock.pieces
    limit_memory(monkeypatch, 1.3 * n_bytes)
    model.fit(X, Y)
    limit_memory(monkeypatch, 0.8 * n_bytes)
    with pytest.raises(MemoryError, match=r'66 in all, would take about .*"joint-forest"'):
        model.fit(X, Y)
    # Threads work a few pieces ahead.
    assert clock.pieces - 2 * n_pieces <= 8 < n_pieces


def test_the_first_pairs_do_not_stand_for_all(monkeypatch):
    """Only the 39 pairs of label 0, which come first, need any splits."""
    random = np.random.default_rng(0)
    X, Y = random.random((2000, 1)), np.zeros((2000, 40), bool)
    Y[:, 0] = random.random(2000) < 0.5
    model = small(estimator_params={"n_estimators": 1})
    limit_memory(monkeypatch, 4 * model.fit(X, Y)._fitted.model.pairs.forests.splits.nbytes)
    model.fit(X, Y)


class Hoarder(DummyClassifier):
    """Keeps a table of 80 kB: the training rows, or a copy of them."""

    def __init__(self, copies=False):
        super().__init__()
        self.copies = copies

    def fit(self, X, y):
        self.table_ = X.copy() if self.copies else X
        return super().fit(X, y)


def test_any_classifier_is_measured_without_what_its_models_share(monkeypatch):
    X, Y = np.zeros((100, 100)), np.random.default_rng(0).random((100, 6)) < 0.5
    limit_memory(monkeypatch, 10**6)
    OrderClassifier(Hoarder(), n_jobs=1).fit(X, Y)
    with pytest.raises(MemoryError, match=re.escape("15 in all, would take about 1 MB")):
        OrderClassifier(Hoarder(copies=True), n_jobs=1).fit(X, Y)


def test_what_cannot_be_pickled_is_measured_as_far_as_it_can():
    assert 8000 <= measure_bytes([np.ones(1000), lambda: 0], beside=LogisticRegression()) < 9000


@pytest.mark.parametrize("n_models", [1, 2, 32, 33, 500])
def test_models_come_back_in_order(n_models):
    order = costs.put_sample_first(n_models)
    assert list(costs.restore_order(order, order)) == list(range(n_models))


def test_the_limit_of_a_container_or_of_the_address_space_counts(monkeypatch, tmp_path):
    resource = pytest.importorskip("resource")
    paths = [tmp_path / name for name in ("unlimited", "missing", "limited")]
    paths[0].write_text("max\n")
    paths[2].write_text("5000\n")
    monkeypatch.setattr("fastorder._utils.memory._CONTAINER_LIMITS", paths)
    assert find_memory_limit() == 5000
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (4000, resource.RLIM_INFINITY))
    assert find_memory_limit() == 4000

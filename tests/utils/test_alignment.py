"""Arrays at odd addresses. Under `make sanitize`, a kernel that reads one ends the run."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from learning import NAMED, make_problem, small
from numpy.testing import assert_array_equal
from scipy import sparse

from fastorder import baselines
from fastorder._learners.random_forest.columns import make_rank_table
from fastorder._utils.alignment import align

X, Y, X_TEST = make_problem(4)
WEIGHTS = 1.0 + np.arange(len(X)) % 3  # whole, or scikit-learn would grow the forests


def misalign(value):
    buffers = []
    message = pickle.dumps(value, 5, buffer_callback=buffers.append)
    odd = [memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers]
    return pickle.loads(message, buffers=odd)


def test_only_misplaced_arrays_are_copied():
    table = make_rank_table(X.astype(np.float32), 1)
    assert align(table) is table
    odd = misalign(table)
    even = align(odd)
    assert not odd.highest.flags.aligned
    assert even.highest.flags.aligned
    assert even.by_row.starts.flags.aligned
    assert even.traits is odd.traits
    assert_array_equal(even.highest, table.highest)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("learner", NAMED)
def test_input(learner, form):
    train, test = (form(part.astype(np.float32)) for part in (X, X_TEST))
    model = small(learner)
    if learner != "lightgbm":
        model.set_params(estimator__bootstrap=False)  # so that the kernels read the weights
    expected = model.fit(train, Y, WEIGHTS).predict_pair_proba(test)
    model.fit(*misalign((train, Y, WEIGHTS)))
    assert_array_equal(model.predict_pair_proba(misalign(test)), expected)


@pytest.mark.parametrize(
    "model",
    [
        *(small(learner) for learner in NAMED),
        small("joint-forest", noise="auto", rule="f1"),
        small(noise="auto"),
        baselines.ChainEnsemble(estimator_params={"n_estimators": 2}, n_jobs=1),
    ],
)
def test_unpickled_model(model):
    model.fit(X, Y)
    assert_array_equal(misalign(model).predict(X_TEST), model.predict(X_TEST))


@pytest.mark.parametrize("learner", ["forest", "joint-forest"])
def test_messages_to_and_from_workers(learner):
    class Remote(joblib.ParallelBackendBase):
        supports_retrieve_callback = True

        def effective_n_jobs(self, n_jobs):
            return 2

        def submit(self, batch, callback=None):
            future = pool.submit(lambda: misalign(misalign(batch)()))
            future.add_done_callback(callback)
            return future

        def retrieve_result_callback(self, future):
            return future.result()

    model = small(learner, n_jobs=2)
    expected = model.fit(np.tile(X, (100, 1)), np.tile(Y, (100, 1))).predict_pair_proba(X_TEST)
    with ThreadPoolExecutor(1) as pool, joblib.parallel_config(Remote(nesting_level=0)):
        model.fit(np.tile(X, (100, 1)), np.tile(Y, (100, 1)))
    assert_array_equal(model.predict_pair_proba(X_TEST), expected)

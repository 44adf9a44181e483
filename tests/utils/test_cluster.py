"""Fitting and predicting on a real Dask cluster of two worker processes."""

import joblib
import numpy as np
import pandas as pd
import pytest
from learning import make_problem, small
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.dummy import DummyClassifier

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    # Left on, this drops a worker's copy of X whenever that worker is idle for a moment.
    keep_copies = {"distributed.scheduler.active-memory-manager.start": False}
    with (
        dask.config.set(keep_copies),
        distributed.LocalCluster(**options, dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("name", ["forest", "joint-forest"])
def test_a_cluster_gives_the_same_model(client, name):
    X, Y, X_test = make_problem(5, n=300)
    with joblib.parallel_config(backend="dask"):
        model = small(name, n_jobs=-1).fit(X, Y)
    expected = small(name).fit(X, Y).predict_pair_proba(X_test)
    assert_array_equal(model.predict_pair_proba(X_test), expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_both_workers_fit_and_each_gets_x_once(client, form):
    class Witness(DummyClassifier):
        def fit(self, X, y):
            # Holding on to each X keeps a second copy from taking the first one's id.
            vars(distributed.get_worker()).setdefault("seen", []).append(X)
            return super().fit(X, y)

    X, Y, _ = make_problem(12, n=3000)
    with joblib.parallel_config(backend="dask"):
        small(Witness(), n_jobs=-1).fit(form(X), Y)
    copies = client.run(lambda dask_worker: len(set(map(id, vars(dask_worker).pop("seen")))))
    assert list(copies.values()) == [1, 1]


def test_a_table_is_predicted_partition_by_partition(client, tmp_path):
    frames = pytest.importorskip("dask.dataframe")
    X, Y, _ = make_problem(4, n=300)
    table = pd.DataFrame(X).add_prefix("x")
    model = small("joint-forest").fit(table, Y)

    def predict(partition, model):
        distributed.get_worker()  # fails anywhere else
        return pd.DataFrame(model.predict(partition), partition.index).add_prefix("y")

    empty = pd.DataFrame(Y[:0]).add_prefix("y")
    rows = frames.from_pandas(table, npartitions=5)
    rows.map_partitions(predict, dask.delayed(model), meta=empty).to_parquet(tmp_path)
    assert len(list(tmp_path.iterdir())) == 5
    assert_array_equal(pd.read_parquet(tmp_path).sort_index(), model.predict(table))

"""Every way of walking packed trees, against a walk in plain NumPy."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from fastorder._ext.trees.split import SPLIT32, SPLIT64
from fastorder._learners.packed import trees, walkers
from fastorder._learners.packed.forests import ForestModels
from fastorder._learners.packed.trees import Forest, Forests, make_splits

each_precision = pytest.mark.parametrize("precision", [np.float32, np.float64])
each_format = pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix])

EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-40, -1e-40, 3e38, np.inf, -np.inf, np.nan]


@pytest.fixture(params=["rows", "rows-avx2", "sets", "sets-avx2"])
def way(request, monkeypatch):
    """Force one way of walking, however few the rows."""
    if request.param.endswith("avx2") and not walkers.HAS_AVX2:
        pytest.skip("needs AVX2")
    monkeypatch.setattr(walkers, "HAS_AVX2", request.param.endswith("avx2"))
    monkeypatch.setattr(walkers, "SINGLE_ROWS", walkers.BLOCK_ROWS)
    monkeypatch.setattr(
        trees,
        "make_walker",
        lambda X, rows, precision, as_sets: walkers.make_walker(
            X, rows, precision, request.param.startswith("sets")
        ),
    )


def make_features(rng, n, precision):
    """Columns of each kind that the sets of rows tell apart."""
    some = rng.random((4, n)) < 0.3
    columns = [
        np.zeros(n),
        np.ones(n),
        np.full(n, np.nan),
        some[0],
        -1.0 * some[1],
        rng.poisson(0.7, n),
        rng.normal(size=n),
        -rng.random(n),
        rng.normal(size=n) * some[2],
        np.where(some[3], np.nan, rng.normal(size=n)),
        rng.choice(EDGES, n),
        np.exp(rng.normal(size=n) * 9),
        1 + rng.integers(3, size=n) * np.finfo(precision).eps,
    ]
    return np.column_stack(columns).astype(precision)


def make_forest(rng, X, n_splits, n_trees, n_leaves, width):
    """Any layout that `Forests` accepts: trees may share splits, and parents children."""
    features = rng.integers(X.shape[1], size=n_splits)
    thresholds = X[rng.integers(len(X), size=n_splits), features]
    odd = rng.random(n_splits) < 0.2
    thresholds[odd] = rng.choice(EDGES, odd.sum())

    def draw_nodes(after):
        nodes = after + rng.integers(1, 12, len(after))
        ends = (nodes >= n_splits) | (rng.random(len(after)) < 0.1)
        return np.where(ends, ~rng.integers(n_leaves, size=len(after)), nodes).astype(np.int32)

    left, right = draw_nodes(np.arange(n_splits)), draw_nodes(np.arange(n_splits))
    splits = make_splits(features, rng.integers(2, size=n_splits), left, right, thresholds)
    return Forest(splits, draw_nodes(np.full(n_trees, -1)), rng.normal(size=(n_leaves, width)))


def walk_plainly(forest, X):
    nodes = np.tile(forest.roots, (len(X), 1))
    while (inner := nodes >= 0).any():
        split = forest.splits[nodes[inner]]
        value = X[inner.nonzero()[0], split["test"] // 2]
        left = (value <= split["threshold"]) | (np.isnan(value) & (split["test"] % 2 == 0))
        nodes[inner] = np.where(left, split["left"], split["right"])
    return ~nodes


def sum_plainly(forests, X):
    sums = [sum(forest.values[walk_plainly(forest, X).T]) for forest in forests]
    return np.stack(sums, axis=1)


def test_the_dtypes_are_those_of_saved_models():
    fields = [("test", "i4"), ("left", "i4"), ("right", "i4")]
    assert np.dtype([*fields, ("threshold", "f4")]) == SPLIT32
    assert np.dtype([*fields, ("threshold", "f8")]) == SPLIT64


@each_format
@each_precision
@pytest.mark.parametrize(
    ("n", "width"), [(1, 4), (2, 1), (63, 2), (65, 5), (257, 3), (513, 4), (1024, 1), (1025, 2)]
)
def test_sums_are_those_of_a_plain_walk_to_the_bit(way, convert, precision, n, width):
    rng = np.random.default_rng(n)
    X = make_features(rng, n, precision)
    sizes = [(60, 19, 3), (0, 2, 1), (200, 1, 300), (1, 7, 6), (30, 8, 40)]
    forests = [make_forest(rng, X, *size, width) for size in sizes]
    sums = Forests.join(forests, X.shape[1]).sum_values(convert(X), 1)
    assert_array_equal(sums, sum_plainly(forests, X))


@each_format
@each_precision
@pytest.mark.parametrize("seed", range(3))
def test_leaves_are_those_of_a_plain_walk(way, convert, precision, seed):
    rng = np.random.default_rng(seed)
    X = make_features(rng, rng.integers(1, 700), precision)
    forest = make_forest(rng, X, 150, 21, 1000, 0)
    leaves = Forests.join([forest], X.shape[1]).find_leaves(convert(X), 1)
    assert_array_equal(leaves, walk_plainly(forest, X))


def test_every_row_may_reach_a_leaf_of_its_own(way):
    """This fills the workspace of the sets."""
    n = walkers.BLOCK_ROWS
    X = np.arange(n, dtype=np.float32)[:, None]
    node = np.arange(2 * n - 1)
    level = np.log2(node + 1).astype(int)
    middle = (node + 1.5 - 2**level) * n / 2**level - 0.5
    children = 2 * node + 1, 2 * node + 2
    left, right = (np.where(c < len(node), c, ~(c - len(node) + 4)) for c in children)
    splits = make_splits(0 * node, node, left, right, middle.astype(np.float32))
    forest = Forest(splits, np.zeros(33, np.int32), np.empty((2 * n + 4, 0)))
    leaves = Forests.join([forest], 1).find_leaves(X, 1)
    assert len(np.unique(leaves)) == n
    assert_array_equal(leaves, walk_plainly(forest, X))


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_probabilities_are_scikit_learns_to_the_bit(way, kind):
    rng = np.random.default_rng(0)
    X = make_features(rng, 400, np.float32)[:, [0, 3, 4, 5, 6, 7, 8]]
    fitted = kind(20, min_samples_leaf=2, random_state=0).fit(X[:200], rng.integers(3, size=200))
    models = ForestModels.join([ForestModels.keep(fitted, np.arange(3), 3)], X.shape[1], 3)
    assert_array_equal(models.predict(X, 1)[:, 0], fitted.predict_proba(X))


@each_format
def test_neither_blocks_nor_threads_change_a_bit(monkeypatch, convert):
    rng = np.random.default_rng(0)
    X = make_features(rng, 1100, np.float32)
    forests = [make_forest(rng, X, 40, 30, 9, 4) for _ in range(5)]
    packed, expected = Forests.join(forests, X.shape[1]), sum_plainly(forests, X)
    for n in (0, 1, 9, 1100):
        assert_array_equal(packed.sum_values(convert(X[:n]), 3), expected[:n])
    monkeypatch.setattr(trees, "_PIECE_WALKS", 1)
    for n_cells in (1, 900):
        monkeypatch.setattr(walkers, "_BLOCK_CELLS", n_cells)
        assert_array_equal(packed.sum_values(convert(X[:150]), 2), expected[:150])


def test_sets_are_chosen_where_many_rows_meet_the_same_splits():
    def favours_sets(n_trees, n_splits, depth, n_rows):
        workload = walkers.Workload(n_trees, n_splits, depth, n_features=40)
        return workload.favours_sets(n_rows, 40 * n_rows, False)

    assert favours_sets(1000, 100, 12, n_rows=512)
    assert not favours_sets(1000, 100, 12, n_rows=10)
    assert not favours_sets(1000, 1e6, 20, n_rows=512)
    assert not favours_sets(2, 100, 12, n_rows=512)


@pytest.mark.parametrize("n_features", [5000, 2**21, 2**30])
def test_sparse_rows_take_no_memory_for_their_empty_columns(way, n_features):
    rng = np.random.default_rng(0)
    X = make_features(rng, 300, np.float32)
    forest = make_forest(rng, X, 80, 10, 30, 2)
    expected = sum_plainly([forest], X)
    columns = np.linspace(0, n_features - 1, X.shape[1]).astype(np.int32)
    tests = forest.splits["test"]
    tests[:] = 2 * columns[tests // 2] + tests % 2
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array(
        (narrow.data, columns[narrow.indices], narrow.indptr), (len(X), n_features)
    )
    tracemalloc.start()
    try:
        sums = Forests.join([forest], n_features).sum_values(wide, 1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(sums, expected)
    assert peak < 2**22


def test_any_layout_of_x_gives_the_same_and_is_left_alone(way):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, (40, 6))
    forest = make_forest(rng, X.astype(np.float32), 50, 10, 9, 2)
    packed, expected = Forests.join([forest], 6), sum_plainly([forest], X)
    # Every cell twice, as halves and out of order, with the zeros stored.
    columns, starts = np.tile(np.arange(6), 80), np.arange(41) * 12
    twice = sparse.csr_array((np.hstack([X, X]).ravel() / 2, columns, starts))
    frozen = X.astype(np.float32)
    frozen.flags.writeable = False
    for layout in (X, frozen, np.asfortranarray(frozen), sparse.csc_array(X), twice):
        assert_array_equal(packed.sum_values(layout, 1), expected)
    assert twice.nnz == 480


@pytest.mark.parametrize("index", [-1, 3])
def test_a_sparse_index_outside_the_shape_is_refused(way, index):
    X = sparse.csr_array(np.eye(3))
    X.indices[1] = index
    with pytest.raises(ValueError, match="index outside its shape"):
        Forests.join([Forest.constant([1], np.float32)], 3).sum_values(X, 1)


def test_predicting_adds_nothing_to_a_pickle(way):
    rng = np.random.default_rng(0)
    X = make_features(rng, 100, np.float32)
    packed = Forests.join([make_forest(rng, X, 50, 10, 9, 2)], X.shape[1])
    before = pickle.dumps(packed)
    packed.sum_values(X, 1)
    assert pickle.dumps(packed) == before

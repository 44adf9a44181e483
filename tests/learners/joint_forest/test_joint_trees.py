"""The joint forest's trees, against splits found by trying every threshold."""

import _thread
import threading
import time

import numpy as np
import pytest
from learning import make_problem, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from fastorder._ext.trees.joint_forest.grow import Grower
from fastorder._ext.trees.joint_forest.levels import MOST_LEVELS
from fastorder._learners.joint_forest import columns as joint_columns
from fastorder._learners.joint_forest import growth as joint_growth
from fastorder._learners.joint_forest.columns import make_columns
from fastorder._learners.joint_forest.growth import JointSettings, grow_trees
from fastorder._learners.joint_forest.guides import Guide
from fastorder._learners.joint_forest.tree import find_importances
from fastorder._learners.packed.trees import Forest, Forests

GO_ON = np.zeros(1, np.uint8)


def make_features(random, n):
    """Columns of every kind: full or sparse, signed, tied, constant, extreme and with NaN.

    None has more values than a histogram has bins, so every threshold is tried.
    """
    numbers = random.normal(size=31)
    kinds = [
        random.choice(numbers, n),
        random.integers(-2, 3, n),
        np.ones(n),
        -np.ones(n),
        1 + random.integers(3, size=n) * 2.0**-23,
        random.choice([-3e38, -1e-45, -0.0, 1e-45, 3e38], n),
        np.where(random.random(n) < 0.3, np.nan, random.choice(numbers, n)),
        np.where(random.random(n) < 0.5, np.nan, 1),
        np.full(n, np.nan),
    ]
    columns = [np.where(random.random(n) < s, kind, 0) for kind in kinds for s in (0, 0.2, 0.6, 1)]
    return np.float32(columns).T[:, random.permutation(len(columns))[: random.integers(1, 12)]]


def grow(X, targets, weights=None, max_features=None, min_leaf=1, max_depth=10**9, seed=0):
    settings = targets.shape[1], max_features or X.shape[1], min_leaf, max_depth
    grower = Grower(make_columns(X, 1), *settings, GO_ON)
    return grower.grow(
        np.float32(targets), np.ones(len(targets)) if weights is None else weights, seed
    )


def walk(splits, X, rows):
    """Each node with its rows and its depth, and for a split which of those go left."""
    waiting = [(0 if len(splits) else ~0, rows, 0)]
    while waiting:
        node, rows, depth = waiting.pop()
        left = None
        if node >= 0:
            test, *children, threshold = splits[node].item()
            assert all(child < 0 or child > node for child in children)
            x = X[rows, test // 2]
            left = np.where(np.isnan(x), test % 2 == 0, x <= threshold)
            waiting += [(children[0], rows[left], depth + 1), (children[1], rows[~left], depth + 1)]
        yield node, rows, depth, left


def error(targets, weights):
    return weights @ ((targets - weights @ targets / weights.sum()) ** 2).sum(axis=1)


def split_error(targets, weights, left):
    return error(targets[left], weights[left]) + error(targets[~left], weights[~left])


def least_error(X, targets, weights, min_leaf):
    """The least squared error of any split, or infinity."""
    sides = [
        np.where(np.isnan(x), nan_left, x <= value)
        for x in X.T
        for value in np.unique(x[~np.isnan(x)])
        for nan_left in {False, np.isnan(x).any()}
    ]
    allowed = (left for left in sides if min_leaf <= left.sum() <= len(left) - min_leaf)
    return min((split_error(targets, weights, left) for left in allowed), default=np.inf)


@pytest.mark.parametrize("seed", range(80))
def test_every_split_is_the_best_and_every_leaf_is_final(seed):
    random = np.random.default_rng(seed)
    n = random.integers(1, 70)
    X = make_features(random, n)
    targets = np.float32(random.normal(size=(8, random.choice([1, 5, 16, 17, 40]))))
    targets = np.float64(targets[random.integers(8, size=n)])
    weights = random.integers(4, size=n) * random.choice([1, random.random(), 1e-200, 1e200])
    weights[0] = weights.max() or 1
    min_leaf, max_depth = random.choice([1, 1, 2, 5]), random.choice([3, 100, 100])
    some = seed % 2 and random.integers(1, X.shape[1] + 1)
    splits, sizes, members, _ = grow(
        X, targets, weights.astype(float), some, min_leaf, max_depth, seed
    )

    leaves = np.split(members, np.cumsum(sizes)[:-1])
    weights = weights / weights.max()
    assert len(leaves) == len(splits) + 1
    for node, rows, depth, left in walk(splits, X, np.flatnonzero(weights)):
        own = targets[rows], weights[rows]
        is_final = depth == max_depth or (own[0] == own[0][0]).all()
        if node < 0:
            assert_array_equal(np.sort(leaves[~node]), rows)
            # Drawing goes on past constant features, but not past those without an allowed split.
            if not (is_final or (some and min_leaf > 1)):
                assert least_error(X[rows], *own, min_leaf) == np.inf
            continue
        assert not is_final
        assert min_leaf <= left.sum() <= len(rows) - min_leaf
        rivals = X[rows][:, [splits[node]["test"] // 2]] if some else X[rows]
        assert split_error(*own, left) <= least_error(rivals, *own, min_leaf) + 1e-5 * error(*own)


@pytest.mark.parametrize("seed", range(60))
def test_random_cuts_send_each_row_to_its_leaf_and_go_on_while_they_can(seed):
    random = np.random.default_rng(seed)
    X = make_features(random, n := random.integers(1, 70))
    targets, min_leaf = np.float32(random.normal(size=(n, 3))), random.choice([1, 1, 3])
    grower = Grower(make_columns(X, 1), 3, 2, min_leaf, n, GO_ON, random_cuts=True)
    splits, sizes, members, decreases = grower.grow(targets, ones := np.ones(n), seed)
    leaves = np.split(members, np.cumsum(sizes)[:-1])
    for node, rows, _, left in walk(splits, X, np.arange(n)):
        own = targets[rows], ones[rows]
        if node < 0:
            assert_array_equal(np.sort(leaves[~node]), rows)
            assert min_leaf > 1 or least_error(X[rows], *own, 1) == np.inf
        else:
            assert min_leaf <= left.sum() <= len(rows) - min_leaf
            assert_allclose(decreases[node], error(*own) - split_error(*own, left), atol=1e-3)


@pytest.mark.parametrize("values", [[2, 3, 10], [0] * 9 + [-3, 5], [0] * 9 + [7, 8]], ids=str)
def test_random_thresholds_are_even_over_the_range(values):
    X = np.float32(values)[:, None]
    grower = Grower(make_columns(X, 1), 1, 1, 1, 1, GO_ON, random_cuts=True)
    seeds = np.random.default_rng(0).integers(2**63, size=500)
    drawn = [grower.grow(X, np.ones(len(X)), seed)[0]["threshold"][0] for seed in seeds]
    assert_allclose(np.sort(drawn), np.linspace(min(values), max(values), 500), atol=0.6)


def test_a_threshold_is_halfway_and_an_unseen_nan_follows_the_majority():
    for values, threshold, nan_left in [
        ([1, 1, 1, 1, 4], 2.5, True),
        ([0, 0, 0, 0, 4], 2, True),
        ([0, 0, 0, 0, -4], -2, False),
    ]:
        (split,) = grow(np.float32(values)[:, None], np.eye(5)[:, 4:])[0]
        assert (split["threshold"], split["test"] == 0) == (threshold, nan_left)


@pytest.mark.parametrize("n_absent", [0, 90])
def test_candidates_are_drawn_evenly_from_all_features(n_absent):
    """Feature k splits better than all before it, so the root takes the last one drawn."""
    target = np.arange(40) < 20
    X = np.zeros((40, 10 + n_absent), np.float32)
    for k in range(10):
        X[: 7 + k, k] = 1  # the last four are dense
    n_drawn = X.shape[1] * 3 // 10
    grower = Grower(make_columns(X, 1), 1, n_drawn, 1, 1, GO_ON)
    targets = np.float32(target[:, None])
    roots = [
        grower.grow(targets, np.ones(40), seed * 7919**3)[0]["test"][0] // 2 for seed in range(4000)
    ]

    expected, none_later = np.zeros(10), 1.0
    for n_later in range(10):
        chance = min(n_drawn / (X.shape[1] - n_later), 1)
        expected[9 - n_later] = none_later * chance
        none_later *= 1 - chance
    expected += none_later / 10
    assert_allclose(np.bincount(roots, minlength=10) / 4000, expected, atol=0.025)


@pytest.mark.parametrize("seed", range(10))
def test_a_column_with_many_values_is_split_at_the_best_end_of_a_bin(seed):
    """However skewed the values are, each of the 32 bins has 8 of the 256."""
    random = np.random.default_rng(seed)
    ranks = random.permutation(256)
    x = np.float32(1.3) ** np.float32(ranks)
    x[ranks == 0] = -3e38
    targets, ones = random.normal(size=(256, 20)), np.ones(256)
    (split,), _, _, (decrease,) = grow(x[:, None], targets, max_depth=1)
    least = least_error(ranks[:, None] // 8, targets, ones, 1)
    assert split_error(targets, ones, x <= split["threshold"]) == pytest.approx(least)
    assert decrease == pytest.approx(error(targets, ones) - least, rel=1e-4)


def test_bins_narrow_until_neighbouring_values_are_parted():
    x = np.float32(np.random.default_rng(0).permutation(MOST_LEVELS))
    targets = np.column_stack([x > 7001, x > MOST_LEVELS - 4, x > MOST_LEVELS - 2])
    splits = grow(x[:, None], targets)[0]
    assert {7001.5, MOST_LEVELS - 3.5, MOST_LEVELS - 1.5} <= set(splits["threshold"].tolist())
    assert len(splits) < 15


@pytest.mark.parametrize("random_cuts", [False, True])
def test_values_that_share_a_level_stay_together_and_reach_their_leaf(random_cuts):
    n = 3 * MOST_LEVELS
    x = np.float32(np.random.default_rng(0).permutation(n) + 1)[:, None]
    grower = Grower(make_columns(x, 1), 1, 1, 1, n, GO_ON, random_cuts=random_cuts)
    splits, sizes, members, _ = grower.grow(x, np.ones(n), 0)
    assert_array_equal(sizes, np.full(MOST_LEVELS, 3))
    tree = Forest(splits, np.zeros(1, np.int32), np.empty((len(sizes), 0)))
    reached = Forests.join([tree], 1).find_leaves(x[members], 1)
    assert_array_equal(reached[:, 0], np.arange(n) // 3)


@pytest.mark.parametrize("random_cuts", [False, True])
def test_the_portable_code_grows_the_same_trees(random_cuts):
    random = np.random.default_rng(0)
    X = np.float32(random.normal(size=(500, 70)))
    X[random.random(X.shape) < 0.05] = np.nan
    targets, columns = np.float32(random.normal(size=(500, 20))), make_columns(X, 1)
    growers = (Grower(columns, 20, 50, 1, 99, GO_ON, random_cuts, flag) for flag in (False, True))
    fast, portable = (grower.grow(targets, np.ones(500), 0) for grower in growers)
    for first, second in zip(fast, portable, strict=True):
        assert_array_equal(first, second)


def test_the_best_of_many_dense_columns_is_found():
    """Columns are read in groups, and the one that decides may be in any."""
    X = np.float32(np.random.default_rng(0).integers(1, 20, (200, 100)))
    for feature in (0, 31, 32, 99):
        (split,) = grow(X, X[:, [feature]] > 9, seed=feature)[0]
        assert (split["test"] // 2, split["threshold"]) == (feature, 9.5)


def test_a_very_deep_tree_on_very_wide_rows():
    n, n_features = 20_000, 2**21
    X = sparse.csr_array(
        (np.ones(n, np.float32), np.arange(n) * 100, np.arange(n + 1)), (n, n_features)
    )
    splits, sizes, *_ = grow(X, np.arange(n)[:, None], max_features=10)
    assert_array_equal(sizes, np.ones(n))
    assert (splits["left"] >= 0).sum() == n - 2


def test_weights_of_wildly_mixed_sizes_still_give_pure_leaves():
    X, Y, _ = make_problem(3)
    X = X + np.arange(60)[:, None]
    model = small("joint-forest", estimator_params={"bootstrap": False, "n_estimators": 2})
    model.fit(X, Y, np.logspace(-300, 300, 60))
    assert_allclose(model.predict_marginals(X), Y, atol=1e-12)


@pytest.mark.filterwarnings("ignore:invalid value")  # scikit-learn sums the extreme columns
@pytest.mark.parametrize("seed", range(5))
def test_trees_depend_neither_on_the_format_nor_on_threads(seed, monkeypatch):
    random = np.random.default_rng(seed)
    X, Y = make_features(random, 200), random.random((200, 30)) < 0.2
    expected = small("joint-forest").fit(X, Y)._fitted.model
    monkeypatch.setattr(joint_columns, "_PIECE_VALUES", 100)
    monkeypatch.setattr(joint_growth, "_TASK_ROWS", 1)
    with_zeros = sparse.csr_array(np.ones_like(X))
    with_zeros.data[:] = X.ravel()
    for form in (np.asfortranarray(X), sparse.csc_array(X), with_zeros):
        found = small("joint-forest", n_jobs=2).fit(form, Y)._fitted.model
        for name, array in expected.to_arrays()[1].items():
            assert_array_equal(found.to_arrays()[1][name], array)


@pytest.fixture
def calls(monkeypatch):
    """The settings and the targets of every tree that is grown."""
    seen = []

    class Witness:
        def __init__(self, *settings, **options):
            self.settings, self.grower = settings, Grower(*settings, **options)

        def grow(self, targets, *others):
            seen.append((self.settings[2:5], targets))
            return self.grower.grow(targets, *others)

    monkeypatch.setattr(joint_growth, "Grower", Witness)
    return seen


def test_each_tree_splits_on_its_own_narrow_projection(calls):
    X, Y, _ = make_problem(40)
    small("joint-forest").set_params(estimator__n_components=3).fit(X, Y)
    (_, first), (_, second) = calls[:2]
    assert first.shape == second.shape == (60, 3)
    assert not np.allclose(first, second)
    assert_allclose(Y @ np.linalg.lstsq(Y, first)[0], first, atol=1e-4)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, (7, 1, 60)),
        ({"max_features": "log2", "min_samples_leaf": 0.11, "max_depth": 3}, (5, 7, 3)),
        ({"max_features": 0.25, "min_samples_leaf": np.int8(4)}, (12, 4, 60)),
        ({"max_features": 1e-9}, (1, 1, 60)),
        ({"max_features": 1.0}, (50, 1, 60)),
        ({"max_features": None}, (50, 1, 60)),
        (dict.fromkeys(["max_features", "min_samples_leaf", "max_depth"], 10**30), (50, 60, 60)),
    ],
)
def test_settings_are_read_as_scikit_learn_reads_them(calls, params, expected):
    X, Y, _ = make_problem()
    small("joint-forest", estimator_params={"n_estimators": 1, **params}).fit(np.tile(X, 10), Y)
    assert calls[0][0] == expected


@pytest.mark.parametrize("n_labels", [3, 30])
def test_rows_without_any_label_give_a_single_leaf(n_labels):
    model = small("joint-forest").fit(make_problem()[0], np.zeros((60, n_labels)))
    assert len(model._fitted.model.forests.splits) == 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_abandons_the_trees_that_are_growing(n_jobs, monkeypatch):
    """The first tree presses Ctrl-C, and no tree may be finished after that."""
    pressed, abandoned = threading.Lock(), threading.Event()

    class Interrupted:
        def __init__(self, *settings, **options):
            self.stop, self.grower = settings[-1], Grower(*settings, **options)

        def grow(self, *arguments):
            if pressed.acquire(blocking=False):
                _thread.interrupt_main()
            for _ in range(6000):
                if self.stop[0]:
                    break
                time.sleep(0.01)
            try:
                return self.grower.grow(*arguments)
            except InterruptedError:
                abandoned.set()
                raise

    monkeypatch.setattr(joint_growth, "Grower", Interrupted)
    monkeypatch.setattr(joint_growth, "_TASK_ROWS", 1)
    with pytest.raises(KeyboardInterrupt):
        small("joint-forest", n_jobs=n_jobs).fit(*make_problem()[:2])
    assert abandoned.wait(60)


def test_an_unknown_cell_guides_the_splits_as_its_labels_frequency():
    Y = sparse.csc_array(np.uint8([[1, 0, 2], [2, 2, 2], [0, 1, 2], [0, 1, 2]]))
    targets = Guide.of(Y, np.array([2.0, 9, 1, 1])).draw_targets(None, 3)
    assert_array_equal(targets, [[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0, 1, 0]])


def test_importances_are_scikit_learns():
    random = np.random.default_rng(0)
    X = np.float32(random.choice(random.normal(size=32), (300, 4)))
    Y = X[:, :3] * [3, 1, 0.3] + random.normal(size=(300, 3)) > 0
    params = {"max_features": None, "max_depth": 3}
    settings = JointSettings(2, bootstrap=False, **params)
    trees = grow_trees(settings, X, Guide.of(Y, None), None, 1, 0)
    expected = DecisionTreeRegressor(**params).fit(X, Y).feature_importances_
    assert_allclose(find_importances(trees).find_mean(4, 1), expected, atol=1e-5)

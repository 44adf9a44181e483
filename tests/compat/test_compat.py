"""The backend against the real preorder4mlc."""

import logging
import math
import os
import pickle
import runpy
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, permutations, product
from multiprocessing import get_context
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import LokyBackend, get_active_backend

import fastorder
from fastorder import compat
from fastorder._variants import VARIANTS
from fastorder.compat import _search
from fastorder.compat._reference import run_original, time_original

pytest.importorskip("preorder4mlc")

from preorder4mlc import inference_models, searching_algorithms
from preorder4mlc.base_classifiers import BaseClassifiers
from preorder4mlc.config import AlgorithmType, DatasetConfig, TrainingConfig
from preorder4mlc.constants import BaseLearnerName, TargetMetric
from preorder4mlc.estimator import Estimator
from preorder4mlc.evaluation_metric import EvaluationMetric
from preorder4mlc.inference_models import PredictBOPOs, PreferenceOrder
from preorder4mlc.searching_algorithms import Search_BOParOs, Search_BOPreOs
from preorder4mlc.training_orchestrator import TrainingOrchestrator
from preorder4mlc.utils.results_manager import ExperimentResults

each_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
PREFERENCE = {"preorder": PreferenceOrder.PRE_ORDER, "partial": PreferenceOrder.PARTIAL_ORDER}

# The original's solvers read these variables and fail on this value; our search ignores it. So in
# any process that inherits TRAP, a call of the original solver raises.
TRAP = {"PREORDER_SOLVER": "highs", "HIGHS_NODE_LIMIT": "original solver called"}
SETTINGS = "PREORDER_SOLVER", "PREORDER_SEARCH_N_JOBS", "GLPK_TIME_LIMIT", "HIGHS_TIME_LIMIT"
TOY = DatasetConfig("toy", "toy_features.npy", 3)


@pytest.fixture(autouse=True)
def _clean_slate(monkeypatch):
    for name in SETTINGS:
        monkeypatch.delenv(name, raising=False)
    yield
    compat.uninstall()


@pytest.fixture
def trap(monkeypatch):
    for name, value in TRAP.items():
        monkeypatch.setenv(name, value)


def trap_springs():
    return pytest.raises(ValueError, match="original solver called")


def random_proba(n, n_labels, seed=0):
    return np.random.default_rng(seed).dirichlet([0.6] * 4, (n, n_labels * (n_labels - 1) // 2))


def to_square(proba, n_states):
    """Our `(n, pairs, 4)` in the original's layout, `(K, K, n, states)`."""
    n_labels = math.ceil(math.sqrt(2 * proba.shape[1]))
    square = np.zeros((n_labels, n_labels, len(proba), 4))
    square[np.triu_indices(n_labels, 1)] = proba.swapaxes(0, 1)
    square[..., n_states - 1] = square[..., n_states - 1 :].sum(axis=-1)
    return square[..., :n_states]


def search_ours(square, variant):
    arguments = square, len(square), square.shape[2], variant.target, variant.height
    if variant.order == "preorder":
        return compat.Search_BOPreOs(*arguments).PRE_ORDER()
    return compat.Search_BOParOs(*arguments).PARTIAL_ORDER()


def flat_scores(square, variant):
    pairs = combinations(range(len(square)), 2)
    proba = np.concatenate([square[i, j] for i, j in pairs], axis=1)
    return proba if variant.target == "hamming" else np.log(np.clip(proba, 1e-12, 1))


def all_orders(n_labels, variant):
    """Every feasible order, one-hot, by the definition."""
    states = np.array(list(product(range(variant.n_states), repeat=n_labels * (n_labels - 1) // 2)))
    arc = {}
    for pair, (i, j) in enumerate(combinations(range(n_labels), 2)):
        arc[i, j], arc[j, i] = np.isin(states[:, pair], (0, 3)), np.isin(states[:, pair], (1, 3))
    feasible = np.ones(len(states), bool)
    for i, k, j in permutations(range(n_labels), 3):
        feasible &= ~(arc[i, k] & arc[k, j]) | (arc[i, j] & (variant.height is None))
    return np.eye(variant.n_states)[states[feasible]].reshape(feasible.sum(), -1)


def describe(value):
    """The types within a result, with shapes and dtypes."""
    if isinstance(value, np.ndarray):
        return type(value), value.dtype, value.shape, value.flags.writeable
    if isinstance(value, dict):
        return type(value), describe(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value), [describe(item) for item in value]
    return type(value)


def assert_same(ours, theirs, instances=slice(None)):
    assert describe(ours) == describe(theirs)
    assert list(ours[2].items()) == list(theirs[2].items())
    for part in 0, 1, 3:
        np.testing.assert_array_equal(
            np.array(ours[part])[instances], np.round(theirs[part])[instances]
        )


def run_python(*arguments, cwd, **variables):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
    )


class TestSearch:
    @each_variant
    @pytest.mark.parametrize(("solver", "n_labels"), [("glpk", 3), ("glpk", 7), ("highs", 5)])
    def test_equals_the_original_without_ties(self, variant, solver, n_labels):
        square = to_square(random_proba(6, n_labels), variant.n_states)
        assert_same(search_ours(square, variant), run_original(square, variant, solver)[1])

    @each_variant
    def test_equals_the_original_with_ties_wherever_the_optimum_is_unique(self, variant):
        votes = np.random.default_rng(1).multinomial(5, [0.25] * 4, (60, 6))
        square = to_square(votes / 5, variant.n_states)
        ours, theirs = search_ours(square, variant), run_original(square, variant, "glpk")[1]
        scores = flat_scores(square, variant)
        second, best = np.sort(scores @ all_orders(4, variant).T)[:, -2:].T
        for result in ours, theirs:
            np.testing.assert_allclose((scores * result[1]).sum(axis=1), best, rtol=0, atol=1e-6)
        unique = best - second > 1e-5
        assert 0 < unique.sum() < len(unique)
        assert_same(ours, theirs, unique)

    @each_variant
    def test_equals_the_original_on_real_data(self, shared, variant):
        proba = np.load(shared / "corpora" / "yeast-forest.npz")["proba"][:4]
        square = to_square(proba, variant.n_states)
        objective = (flat_scores(square, variant) * search_ours(square, variant)[1]).sum(axis=1)
        np.testing.assert_allclose(objective, time_original(proba, variant, "glpk")[1], atol=1e-6)

    @each_variant
    def test_takes_numbers_that_are_not_distributions(self, variant):
        square = np.random.default_rng(2).uniform(0, 1, (4, 4, 5, variant.n_states))
        square[0, 1, :, 0] = -1e-11
        square[3, 0] = np.nan
        assert_same(search_ours(square, variant), run_original(square, variant, "glpk")[1])

    @pytest.mark.parametrize("height", [None, 0, False, 2, 2.0, np.int64(2)])
    @pytest.mark.parametrize("target", TargetMetric)
    def test_reads_arguments_as_the_original_does(self, target, height):
        square = to_square(random_proba(5, 5), 4)
        arguments = {
            "pairwise_probabilistic_predictions": square,
            "n_labels": np.int64(4),
            "n_instances": 3,
            "height": height,
        }
        theirs = Search_BOPreOs(**arguments, target_metric=target).PRE_ORDER()
        for ours in target, target.value, target.value.lower():
            assert_same(compat.Search_BOPreOs(**arguments, target_metric=ours).PRE_ORDER(), theirs)
        np.testing.assert_array_equal(square, to_square(random_proba(5, 5), 4))

    @each_variant
    def test_smallest_sizes(self, variant):
        empty = np.zeros((3, 3, 0, variant.n_states))
        assert_same(search_ours(empty, variant), run_original(empty, variant, "glpk")[1])
        two = to_square(random_proba(5, 2), variant.n_states)
        assert_same(search_ours(two, variant), run_original(two, variant, "highs")[1])
        labels, orders, columns, partial = search_ours(two[:1, :1, :1], variant)
        assert (labels, orders[0].shape, columns, partial) == ([[1]], (0,), {}, [[-1]])

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ((np.ones((3, 3, 2, 3)), 3, 2, "Hamming", None), "needs 4 states"),
            ((np.ones((2, 3, 4)), 3, 2, "Hamming", None), r"shape \(K, K, n, 4 or 3\)"),
            (({"0_1_0_0": 1.0}, 2, 1, "Hamming", None), "got dict"),
            ((np.ones((3, 3, 2, 4)), 4, 2, "Hamming", None), "n_labels must be .* 1 to 3"),
            ((np.ones((3, 3, 2, 4)), 3, -1, "Hamming", None), "n_instances must be .* 0 to 2"),
            ((np.ones((3, 3, 2, 4)), 3, 2, "F1", None), "target_metric must be"),
            ((np.ones((3, 3, 2, 4)), 3, 2, "Subset", 3), "height must be"),
            ((np.full((3, 3, 2, 4), np.nan), 3, 2, "Subset", 2), "(?i)nan"),
        ],
    )
    def test_bad_arguments(self, arguments, message):
        with pytest.raises(ValueError, match=message):
            compat.Search_BOPreOs(*arguments).PRE_ORDER()

    def test_convert_proba(self):
        square = np.random.default_rng(3).dirichlet([1] * 4, (3, 3, 2))
        square[0, 1, 0] = [1, 0, -3e-11, 3e-11]
        converted = compat.convert_proba(square)
        expected = np.stack([square[0, 1], square[0, 2], square[1, 2]], axis=1).clip(0)
        np.testing.assert_array_equal(converted, expected)
        assert square[0, 1, 0, 2] < 0
        labels = search_ours(square, VARIANTS["PR-H"])[0]
        assert fastorder.solve(converted).to_labels("paper").tolist() == labels
        assert compat.convert_proba(-square)[0, 0, 0] == -1


class TestSettings:
    @pytest.mark.parametrize(
        ("variables", "time_limit", "n_jobs"),
        [
            ({}, None, 1),
            ({"PREORDER_SEARCH_N_JOBS": "-1", "HIGHS_TIME_LIMIT": ""}, None, -1),
            ({"HIGHS_TIME_LIMIT": "2.5"}, 2.5, 1),
            ({"GLPK_TIME_LIMIT": "3", "PREORDER_SOLVER": "highs"}, 3, 1),
            ({"GLPK_TIME_LIMIT": "3", "HIGHS_TIME_LIMIT": "4"}, 3, 1),
            ({"GLPK_TIME_LIMIT": "3", "HIGHS_TIME_LIMIT": "4", "PREORDER_SOLVER": "HiGHS"}, 4, 1),
            ({"HIGHS_TIME_LIMIT": "inf"}, None, 1),
        ],
    )
    def test_reach_the_solver(self, monkeypatch, variables, time_limit, n_jobs):
        calls = []

        def spy(scores, **options):
            calls.append(options)
            return fastorder.solve_scores(scores, **options)

        monkeypatch.setattr(_search, "solve_scores", spy)
        with mock.patch.dict(os.environ, variables):
            search_ours(to_square(random_proba(1, 3), 4), VARIANTS["PR-H"])
        assert calls == [{"height": None, "time_limit": time_limit, "n_jobs": n_jobs}]

    @pytest.mark.parametrize("name", ["PREORDER_SEARCH_N_JOBS", "GLPK_TIME_LIMIT"])
    @pytest.mark.parametrize("value", ["0", "nan", "5s"])
    def test_bad_values_matter_only_to_the_backend(self, monkeypatch, name, value):
        monkeypatch.setenv(name, value)
        proba = random_proba(1, 3)
        with pytest.raises(ValueError, match=f"{name} must be .* got '{value}'"):
            search_ours(to_square(proba, 4), VARIANTS["PR-H"])
        assert fastorder.solve(proba).optimal.all()

    def test_time_limit_returns_a_real_order_and_warns(self, monkeypatch):
        monkeypatch.setenv("GLPK_TIME_LIMIT", "0.05")
        with pytest.warns(fastorder.TimeLimitWarning):
            _, (order,), _, _ = search_ours(to_square(random_proba(1, 40), 4), VARIANTS["PR-H"])
        program = fastorder.build_program(40)
        rows = program.matrix @ order
        assert ((program.lower <= rows) & (rows <= program.upper)).all()


def with_outputs(order, outputs):
    """A model whose pair classifiers saw these classes and return these probabilities."""
    model = PredictBOPOs("RF", PREFERENCE[order])
    model.pairwise_classifier = {
        key: SimpleNamespace(classes_=classes.copy, predict_proba=lambda X, proba=proba: proba)
        for key, (classes, proba) in outputs.items()
    }
    return model


@pytest.mark.parametrize(("order", "n_states"), [("preorder", 4), ("partial", 3)])
def test_predict_proba_gives_the_same_bits(order, n_states):
    rng = np.random.default_rng(4)
    outputs = {}
    for i, j in combinations(range(7), 2):
        classes = np.sort(rng.permutation(n_states)[: 1 + len(outputs) % n_states])
        votes = rng.multinomial(3, np.ones(len(classes)) / len(classes), 40) / 3
        extreme = rng.dirichlet([0.02] * len(classes), 39)
        proba = np.vstack([votes, extreme, np.zeros(len(classes))])
        outputs[f"{i}_{j}"] = classes, proba.astype(np.float32 if j == 6 else np.float64)
    outputs["0_1"] = np.array([2.0]), np.tile([1 - 1e-15, 1e-15], (80, 1))  # LightGBM, one class
    model, X = with_outputs(order, outputs), np.zeros((80, 1))
    with parallel_config("sequential"):
        theirs = model.predict_proba(X, 7)
        with compat.backend():
            ours = model.predict_proba(X, n_labels=7)
    assert theirs.min() < 0
    assert describe(ours) == describe(theirs)
    assert ours.tobytes() == theirs.tobytes()
    assert compat.convert_proba(ours).min() == 0


def snapshot():
    owners = Search_BOPreOs, Search_BOParOs, PredictBOPOs, LokyBackend, searching_algorithms
    attributes = [dict(vars(owner)) for owner in (*owners, BaseClassifiers, Estimator)]
    return attributes, dict(os.environ), type(get_active_backend()[0])


class TestInstall:
    @each_variant
    def test_every_route_in_this_process(self, trap, variant):
        square = to_square(random_proba(4, 4), variant.n_states)
        arguments = square, 4, 4, TargetMetric(variant.target.capitalize()), variant.height
        model = PredictBOPOs("RF", PREFERENCE[variant.order])
        search_class = Search_BOPreOs if variant.order == "preorder" else Search_BOParOs
        search, name = search_class(*arguments), model.preference_order.name
        bound_earlier = model.predict_preference_orders
        routes = [
            lambda: getattr(search, name)(),
            lambda: getattr(search_class, name)(search),
            lambda: model.predict_preference_orders(*arguments),
            lambda: PredictBOPOs.predict_preference_orders(model, *arguments),
            lambda: bound_earlier(*arguments),
        ]
        with compat.backend():
            theirs = run_original(square, variant, "glpk")[1]
            for route in routes:
                assert_same(route(), theirs)
        for route in routes:
            with trap_springs():
                route()

    def test_twice_and_undone(self):
        before = snapshot()
        compat.install()
        installed = snapshot()
        compat.install()
        assert snapshot() == installed
        compat.uninstall()
        compat.uninstall()
        assert snapshot() == before != installed

    def test_joblibs_class_and_the_users_configuration_are_kept(self):
        before = dict(vars(LokyBackend))
        with parallel_config("loky", n_jobs=3, initializer=os.getpid):
            compat.install()
            active, n_jobs = get_active_backend()
            assert (n_jobs, active.backend_kwargs) == (3, {"initializer": os.getpid})
        assert dict(vars(LokyBackend)) == before
        assert get_active_backend()[0].backend_kwargs == {}

    def test_context_manager_restores_either_state(self):
        before = snapshot()
        with pytest.raises(KeyError), compat.backend():
            raise KeyError
        assert snapshot() == before
        compat.install()
        installed = snapshot()
        with compat.backend():
            compat.install()
        assert snapshot() == installed

    @pytest.mark.parametrize(
        ("owner", "name", "value", "message"),
        [
            (Search_BOParOs, "PARTIAL_ORDER", None, "it has no Search_BOParOs.PARTIAL_ORDER"),
            (PredictBOPOs, "predict_proba", lambda self, X: X, r"has \(self X\), not \(self X n_"),
            (PredictBOPOs, "predict_proba", lambda self, X, n_labels: {}, "a dict, as in 1.0.0"),
        ],
    )
    def test_another_interface_is_refused(self, monkeypatch, owner, name, value, message):
        monkeypatch.setattr(owner, name, value)
        before = snapshot()
        with pytest.raises(ImportError, match=f"{message}.*preorder4mlc==1.0.2"):
            compat.install()
        assert snapshot() == before

    def test_the_first_version_is_refused(self, monkeypatch, tmp_path):
        (record := tmp_path / "preorder4mlc-1.0.0.dist-info").mkdir()
        (record / "METADATA").write_text("Name: preorder4mlc\nVersion: 1.0.0\n")
        module = tmp_path / "preorder4mlc" / "inference_models.py"
        monkeypatch.setattr(inference_models, "__file__", str(module))
        before = snapshot()
        with pytest.raises(ImportError, match=r"it is version 1\.0\.0"):
            compat.install()
        assert snapshot() == before

    def test_without_the_package(self, tmp_path):
        source = """
            import sys
            sys.modules["preorder4mlc"] = None
            from fastorder import compat
            proba = [[[[0, 0, 0]], [[0.1, 0.8, 0.1]]], [[[0, 0, 0]], [[0, 0, 0]]]]
            print(compat.Search_BOParOs(proba, 2, 1, "Subset", 2).PARTIAL_ORDER()[0])
            compat.install()
        """
        run = run_python("-c", textwrap.dedent(source), cwd=tmp_path)
        assert run.stdout == "[[0, 1]]\n"
        assert "ImportError: this needs preorder4mlc" in run.stderr


@pytest.fixture
def orchestrator(tmp_path):
    """Set up to run two folds on three labels."""
    rng = np.random.default_rng(5)
    X = rng.normal(size=(60, 3))
    np.save(tmp_path / "toy_features.npy", X)
    np.save(tmp_path / "toy_labels.npy", X + rng.normal(size=X.shape) > 0)
    config = TrainingConfig(
        data_path=f"{tmp_path}{os.sep}",
        results_dir=str(tmp_path),
        noisy_rates=[0.0],
        base_learners=[BaseLearnerName.LightGBM],
        total_repeat_times=1,
        number_folds=2,
        algorithms=[AlgorithmType.BOPOS],
    )
    orchestrator = TrainingOrchestrator(config)
    orchestrator.setup(TOY)
    return orchestrator


class TestWorkers:
    @pytest.fixture(autouse=True)
    def _trapped_workers(self, trap, monkeypatch):
        """Two loky workers on any machine. Their own initializer keeps them from other tests."""
        monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 2)
        with parallel_config("loky", initializer=os.getpid):
            yield

    def test_orchestrator(self, orchestrator, tmp_path, monkeypatch):
        with compat.backend():
            orchestrator.train(TOY)
        ours = ExperimentResults.load_results(tmp_path, "toy", 0.0)
        for name in TRAP:
            monkeypatch.delenv(name)
        with parallel_config("sequential"):
            theirs = orchestrator.process_training_data(0, 0.0, "toy", AlgorithmType.BOPOS)
        saved = (tmp_path / "dataset_toy_noisy_0.0.pkl").read_bytes()
        assert b"fastorder" not in saved
        assert describe(pickle.loads(saved)) == describe(theirs)
        np.testing.assert_equal(pickle.loads(saved), theirs)

        metrics = EvaluationMetric()
        assert len(ours) == 2 * len(VARIANTS)
        for row in ours.itertuples():
            accuracy = getattr(
                metrics, f"hamming_accuracy_{PreferenceOrder(row.preference_order).name}"
            )
            assert accuracy(row.Y_test, row.indices_vector, row.Y_BOPOs) > 0.3
            assert metrics.f1(row.Y_predicted, row.Y_test) > 0.4
            assert metrics.arec(np.array(row.partial_abstention), row.Y_test) > 0.5

    def test_own_tasks_follow_install_and_uninstall(self):
        square = to_square(random_proba(3, 4), 4)
        theirs = run_original(square, VARIANTS["PR-S"], "glpk")[1]

        def run_tasks():
            def task():
                try:
                    search = Search_BOPreOs(square, 4, 3, TargetMetric.Subset, None)
                    return os.getpid(), search.PRE_ORDER()
                except ValueError as error:
                    return os.getpid(), str(error)

            pids, results = zip(*Parallel(2)(delayed(task)() for _ in range(6)), strict=True)
            assert os.getpid() not in pids
            return results

        with compat.backend():
            for result in run_tasks():
                assert_same(result, theirs)
            with mock.patch.dict(os.environ, HIGHS_TIME_LIMIT="set after the workers started"):
                assert all("HIGHS_TIME_LIMIT must be" in result for result in run_tasks())
        assert all("original solver called" in result for result in run_tasks())

    def test_orchestrator_without_the_backend_springs_the_trap(self, orchestrator):
        with trap_springs() as caught:
            orchestrator.train(TOY)
        assert "RemoteTraceback" in type(caught.value.__cause__).__name__

    def test_methods_sent_to_other_pools(self):
        square = to_square(random_proba(3, 4), 4)
        arguments = square, 4, 3, TargetMetric.Hamming, None
        model = PredictBOPOs("RF")
        model.pairwise_classifier = {"0_1": lambda: "cannot be pickled, and need not be"}
        with compat.backend(), ProcessPoolExecutor(1, get_context("spawn")) as pool:
            futures = [
                pool.submit(model.predict_preference_orders, *arguments),
                pool.submit(Search_BOPreOs(*arguments).PRE_ORDER),
            ]
        for future in futures:
            assert_same(future.result(), run_original(square, VARIANTS["PR-H"], "glpk")[1])


def test_saved_objects_load_without_fastorder(orchestrator, tmp_path):
    X, Y, _ = orchestrator.experiment_dataset.datasets[0]
    with compat.backend(), parallel_config("sequential"):
        model = PredictBOPOs("LightGBM")
        model.fit(X, Y)
        arguments = model.predict_proba(X[:4], 3), 3, 4, TargetMetric.Hamming, None
        result = model.predict_preference_orders(*arguments)
        (tmp_path / "saved").write_bytes(pickle.dumps((model, Search_BOPreOs(*arguments), result)))
    source = """
        import pickle, sys
        sys.modules["fastorder"] = None
        model, search, result = pickle.load(open("saved", "rb"))
        print(search.PRE_ORDER()[0], result[0])
    """
    run = run_python("-c", textwrap.dedent(source), cwd=tmp_path)
    assert run.stdout == f"{result[0]} {result[0]}\n", run.stderr


class TestScriptRunner:
    def test_runs_an_unchanged_script(self, tmp_path):
        folder = tmp_path / "scripts"
        folder.mkdir()
        (folder / "sibling.py").write_text("STATUS = 7")
        source = """
            import sys
            import numpy as np
            from preorder4mlc.constants import TargetMetric
            from preorder4mlc.searching_algorithms import Search_BOPreOs
            from sibling import STATUS

            proba = np.tile([0.1, 0.7, 0.1, 0.1], (3, 3, 1, 1))
            labels = Search_BOPreOs(proba, 3, 1, TargetMetric.Hamming, None).PRE_ORDER()[0]
            print(__name__, sys.argv[1:], labels)
            sys.exit(STATUS)
        """
        (folder / "run.py").write_text(textwrap.dedent(source))
        arguments = ["--help", "--", "-x", "a b", "*"]
        run = run_python(
            "-m", "fastorder.compat", folder / "run.py", *arguments, cwd=tmp_path, **TRAP
        )
        assert (run.stdout, run.returncode) == (f"__main__ {arguments} [[0, 1, 1]]\n", 7)

    @pytest.mark.parametrize(
        ("argument", "status", "message"),
        [
            ("--help", 0, "SCRIPT"),
            ("absent.py", 2, "'absent.py' does not exist"),
            (__file__, None, "Error: this needs preorder4mlc"),
        ],
        ids=["help", "no script", "no package"],
    )
    def test_messages(self, monkeypatch, capsys, argument, status, message):
        monkeypatch.setitem(sys.modules, "preorder4mlc.searching_algorithms", None)
        monkeypatch.setattr(sys, "argv", ["fastorder.compat", argument])
        monkeypatch.setattr(sys, "path", sys.path[:])
        with pytest.raises(SystemExit) as caught:
            runpy.run_module("fastorder.compat", run_name="__main__")
        if status is None:  # Python prints this text, and exits with 1
            assert caught.value.code.startswith(message)
        else:
            assert caught.value.code == status
            assert message in "".join(capsys.readouterr())


class TestTimeOriginal:
    @pytest.mark.parametrize("solver", ["glpk", "highs"])
    @pytest.mark.parametrize("with_encoder", [True, False])
    def test_runs_the_original_and_leaves_nothing(self, trap, monkeypatch, solver, with_encoder):
        variant, proba = VARIANTS["PA-S"], random_proba(3, 4)
        solvers = []
        solve_milp = searching_algorithms.solve_milp

        def spy(*program):
            solvers.append(os.environ["PREORDER_SOLVER"])
            return solve_milp(*program)

        monkeypatch.setattr(searching_algorithms, "solve_milp", spy)
        monkeypatch.setattr(searching_algorithms, "_SEARCH_N_JOBS", 2)
        compat.install()
        before = snapshot(), logging.root.level, logging.root.handlers[:]
        seconds, objective = time_original(proba, variant, solver, with_encoder=with_encoder)
        assert (snapshot(), logging.root.level, logging.root.handlers) == before
        assert solvers == [solver] * 3
        assert seconds > 0
        merged = np.dstack([proba[..., :2], proba[..., 2:].sum(axis=2)]).reshape(3, -1)
        np.testing.assert_allclose(objective, (np.log(merged) @ all_orders(4, variant).T).max(1))

"""The solver on generated instances. Each benchmark checks its result."""

import functools
import time

import numpy as np
import pytest

import fastorder
from fastorder._ext.search.screen import HAS_AVX2
from fastorder._scaling.generator import generate_proba
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages
from fastorder._variants import VARIANTS

generate = functools.cache(generate_proba)


def least_seconds(call, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@pytest.mark.benchmark(group="build_program, K = 53")
@pytest.mark.parametrize("name", ["PR-H", "PR-H-2", "PA-H", "PA-H-2"])
def test_build_program(benchmark, report, name):
    variant = VARIANTS[name]
    options = {"order": variant.order, "height": variant.height}
    program = benchmark.pedantic(fastorder.build_program, [53], options, rounds=20, warmup_rounds=1)
    assert program.matrix.shape == (1378 + 140_556, 1378 * variant.n_states)

    module = pytest.importorskip("preorder4mlc.searching_algorithms")
    preorder = variant.order == "preorder"
    search_class = module.Search_BOPreOs if preorder else module.Search_BOParOs
    search = search_class(None, 53, 1, module.TargetMetric.Hamming, variant.height)
    encode = getattr(search, f"_encode_parameters_{'PRE' if preorder else 'PARTIAL'}_ORDER")
    pairs = zip(*np.triu_indices(53, 1), strict=True)
    keys = [f"{i}_{j}_{state}" for i, j in pairs for state in range(variant.n_states)]
    columns = {key: column for column, key in enumerate(keys)}
    ours, theirs = benchmark.stats["min"], least_seconds(lambda: encode(columns), 3)
    report(f"build_program {name}", ms=ours * 1e3, their_ms=theirs * 1e3, ratio=theirs / ours)


@pytest.mark.benchmark(group="the screen, on instances without conflict")
@pytest.mark.parametrize("use_avx2", [False, True][: 1 + HAS_AVX2])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("n_labels", "n"), [(53, 3000), (1000, 8)])
def test_screen(benchmark, report, n_labels, n, dtype, use_avx2):
    rng = np.random.default_rng(0)
    Y = rng.permuted(np.tile(np.arange(n_labels) < n_labels**0.5 / 2, (n, 1)), axis=1)
    states = fastorder.Orders.from_labels(Y).states
    proba = (0.05 + 0.8 * np.eye(4, dtype=dtype))[states]
    instances = Instances.from_proba(proba, VARIANTS["PR-H"])
    options = {"stages": ["screen"], "use_avx2": use_avx2}
    results = benchmark.pedantic(run_stages, [instances, Limits()], options, rounds=10)
    assert results.stage.all()
    assert np.array_equal(results.states, states)
    ours, read = benchmark.stats["min"], least_seconds(proba.sum, 10)
    title = f"screen K={n_labels} {dtype} {'avx2' if use_avx2 else 'portable'}"
    report(title, ns_per_pair=ours * 1e9 / states.size, times_plain_read=ours / read)


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize(
    ("n_labels", "n", "noise"),
    [(14, 300, 0), (53, 300, 0), (53, 30, 0.3), (200, 30, 0), (1000, 3, 0)],
)
def test_variant(benchmark, name, n_labels, n, noise):
    benchmark.group = f"solve, one thread: {n} instances, K = {n_labels}, noise {noise}"
    proba = generate(n, n_labels, noise)
    options = {"n_jobs": 1, **vars(VARIANTS[name])}
    orders = benchmark.pedantic(fastorder.solve, [proba], options, rounds=3)
    assert orders.optimal.all()
    instances = Instances.from_proba(proba[:2], VARIANTS[name])
    reference = run_stages(instances, Limits(), stages=["highs"])
    np.testing.assert_allclose(orders.objective[:2], reference.objective, rtol=0, atol=1e-6)


@pytest.mark.benchmark(group="solve: one instance alone, K = 53")
def test_one_instance(benchmark):
    assert benchmark(fastorder.solve, generate(1, 53, 0)[0]).optimal.all()


@pytest.mark.benchmark(group="decoding: 3,000 orders, K = 53")
@pytest.mark.parametrize("method", ["to_labels", "to_partial_labels", "to_matrix"])
def test_decoding(benchmark, method):
    Y = np.random.default_rng(0).permuted(np.tile(np.arange(53) < 4, (3000, 1)), axis=1)
    decoded = benchmark.pedantic(getattr(fastorder.Orders.from_labels(Y), method), rounds=10)
    assert np.array_equal(decoded.any(axis=2) if method == "to_matrix" else decoded, Y)


@pytest.mark.benchmark(group="threads: K = 53")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("noise", "copies"), [(0, 30), (0.3, 2)])
def test_threads(benchmark, noise, copies, n_jobs):
    proba = generate(100, 53, noise)
    batch = np.tile(proba, (copies, 1, 1))
    orders = benchmark.pedantic(fastorder.solve, [batch], {"n_jobs": n_jobs}, rounds=5)
    assert np.array_equal(orders.states, np.tile(fastorder.solve(proba).states, (copies, 1)))

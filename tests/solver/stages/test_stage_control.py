"""Time limits, threads, forks and Ctrl-C, in each stage that takes part."""

import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle import VARIANTS, random_proba, scores_of

import fastorder
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
from fastorder._solver.staged import run_stages

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        *(("PR-H", stage) for stage in ("simplex", "ascent", "highs")),
        *(("PR-H-2", stage) for stage in ("height-2", "simplex", "highs")),
    ],
)
def test_the_bound_is_valid_wherever_a_search_is_cut_off(name, stage):
    variant = VARIANTS[name]
    proba = random_proba(2, 3, 22 if variant.height else 12)
    optimum = fastorder.solve(proba, time_limit=None, **vars(variant)).objective
    unproven = 0
    for time_limit in (1e-9, 3e-4, 3e-3, 0.03):
        cut = run_stages(
            Instances.from_proba(proba, variant), Limits(time_limit), stages=[stage]
        ).to_orders()
        assert (cut.objective <= optimum + 1e-7).all()
        assert (cut.bound >= optimum - 1e-9).all()
        unproven += (~cut.optimal).sum()
    assert unproven


@pytest.mark.parametrize("name", ["PR-H", "PA-H", "PR-H-2", "PA-H-2"])
def test_local_search_alone_gets_most_of_the_way_from_the_empty_order(name):
    variant = VARIANTS[name]
    proba = random_proba(3, 20, 10)
    empty = scores_of(proba, variant)[..., 2].sum()
    optimum = fastorder.solve(proba, **vars(variant)).objective.sum()
    found = run_stages(Instances.from_proba(proba, variant), Limits(), stages=[]).objective.sum()
    assert found - empty > 0.7 * (optimum - empty)


def solve_on_every_path(seed):
    proba = random_proba(seed, 3, 6)
    highs = run_stages(Instances.from_proba(proba, VARIANTS["PR-H"]), Limits(), 2, stages=["highs"])
    orders = [fastorder.solve(proba), fastorder.solve(proba, method="milp"), highs]
    return [each.states.tolist() for each in orders]


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(solve_on_every_path, range(8))) == [
            solve_on_every_path(seed) for seed in range(8)
        ]


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_after_a_fork():
    expected = solve_on_every_path(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(solve_on_every_path, [0]).get(timeout=120) == expected


ENDLESS = """
import signal, threading, numpy as np, fastorder
from fastorder._solver.staged import run_stages
from fastorder._solver.budget import Limits
from fastorder._solver.instances import Instances
signal.signal(signal.SIGINT, signal.default_int_handler)
scores = np.random.default_rng(0).random((4, 90 * 89 // 2, 4))
fastorder.solve_scores(scores[:1, :1], method="milp")
try:
    print(flush=True)
    {call}
except KeyboardInterrupt:
    print("stopped", fastorder.solve([[1, 0, 0, 0]]).states)
"""


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "fastorder.solve_scores(scores, time_limit=None)",
        "fastorder.solve_scores(scores, time_limit=None, n_jobs=1)",
        "fastorder.solve_scores(scores[0], time_limit=None, height=2)",
        "fastorder.solve_scores(scores, time_limit=None, method='milp')",
        "run_stages(Instances.from_scores(scores, None), Limits(), stages=['highs'])",
    ],
)
def test_ctrl_c_ends_a_search_that_would_never_end(call):
    command = [sys.executable, "-c", ENDLESS.format(call=call)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "stopped [[0]]\n"
            assert process.returncode == 0
        finally:
            process.kill()

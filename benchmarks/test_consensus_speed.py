"""`consensus` on generated votes, on one thread, and beside corankco's exact method.

In Mallows's model, each swap of neighbours away from the true ranking makes a vote less likely by
the factor `dispersion`. At 1 the votes are pure noise.
"""

import time

import numpy as np
import pytest

from fastorder import consensus, metrics

N_VOTERS = 100


def draw_votes(n_items, dispersion, seed=0):
    """Insert the items one by one, each passing a geometric number of those before it."""
    random, ranks = np.random.default_rng(seed), np.zeros((N_VOTERS, n_items), int)
    for item in range(n_items):
        chances = dispersion ** np.arange(item + 1)
        ranks[:, item] = item - random.choice(item + 1, N_VOTERS, p=chances / chances.sum())
        ranks[:, :item] += ranks[:, :item] >= ranks[:, [item]]
    return ranks[:, random.permutation(n_items)]


@pytest.mark.parametrize("dispersion", [0.8, 0.9, 0.95])
@pytest.mark.parametrize("n_items", [50, 200])
def test_the_slowest_of_ten_elections(benchmark, report, n_items, dispersion):
    elections, seconds = [draw_votes(n_items, dispersion, seed) for seed in range(10)], []

    def merge():
        for votes in elections:
            start = time.perf_counter()
            assert consensus(votes, n_jobs=1).optimal.all()
            seconds.append(time.perf_counter() - start)

    benchmark.pedantic(merge)
    title = f"{n_items} items, dispersion {dispersion}"
    report(title, median_ms=1e3 * np.median(seconds), slowest_ms=1e3 * max(seconds))


@pytest.mark.parametrize("is_weighted", [False, True], ids=["equal", "weighted"])
def test_many_voters(benchmark, report, is_weighted):
    random = np.random.default_rng(0)
    votes = random.permutation(1000) + random.normal(scale=100, size=(10_000, 1000))
    weights = random.random(len(votes)) if is_weighted else None
    merged = benchmark.pedantic(consensus, [votes, weights], {"n_jobs": 1}, rounds=3)
    assert merged.optimal.all()
    title = f"10,000 voters, 1,000 items{', each of another weight' * is_weighted}"
    report(title, seconds=benchmark.stats["min"])


@pytest.mark.long
@pytest.mark.parametrize("dispersion", [0.8, 0.95])
def test_beside_corankco(benchmark, report, dispersion):
    corankco = pytest.importorskip("corankco")
    from corankco.algorithms.exact.exactalgorithmpulp import ExactAlgorithmPulp

    def solve_theirs(votes):
        data = corankco.Dataset.from_raw_list([[{int(i)} for i in row] for row in votes.argsort()])
        # Kemeny's distance, in which a tie is half a swap.
        scheme = corankco.ScoringScheme.get_induced_measure_scoring_scheme_p(0.5)
        start = time.perf_counter()
        found = ExactAlgorithmPulp().compute_consensus_rankings(data, scheme, True)
        seconds, ranks = time.perf_counter() - start, np.empty(votes.shape)
        for rank, items in enumerate(found.consensus_rankings[0]):
            ranks[:, [item.value for item in items]] = rank
        return metrics.tau_x(votes, ranks), seconds

    solve_theirs(draw_votes(4, dispersion))  # it compiles its kernels at first
    votes = draw_votes(50, dispersion)
    merged = benchmark.pedantic(consensus, [votes], {"n_jobs": 1}, rounds=20)
    optimum, theirs = solve_theirs(votes)
    assert merged.optimal.all()
    assert merged.objective[0] == pytest.approx(optimum, abs=1e-12)
    ours = benchmark.stats["mean"]
    report(f"dispersion {dispersion}", ms=1e3 * ours, corankco_seconds=theirs, gain=theirs / ours)
